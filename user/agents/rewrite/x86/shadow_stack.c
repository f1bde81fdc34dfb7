// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Where a patch covers a call, the copy pushes the original's return address, and
 * a shadow stack would take that for an attack. So a rewritten program is refused
 * one, and runs as it does on a processor that has none.
 */
#include "agents/rewrite/x86/rewriter.h"

/* From <asm/prctl.h> of Linux 6.6. */
#define ARCH_SHSTK_LOCK 0x5003
#define ARCH_SHSTK_STATUS 0x5005
#define ARCH_SHSTK_SHSTK 1

bool kernel_has_shadow_stacks(void)
{
	unsigned long features;

	return !syscall(SYS_arch_prctl, ARCH_SHSTK_STATUS, &features);
}

int shadow_stack_forbid(struct task *task)
{
	const struct system_call lock = { .number = SYS_arch_prctl,
					  .args = { ARCH_SHSTK_LOCK,
						    ARCH_SHSTK_SHSTK } };
	int ret = (int)remote_syscall(task, &lock);

	if (ret && ret != -ESRCH)
		return task_fail(task, ret, "cannot turn shadow stacks off: %s",
				 strerror(-ret));
	return ret;
}
