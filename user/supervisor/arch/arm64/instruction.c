// SPDX-License-Identifier: LGPL-2.1-or-later
/* What an AArch64 instruction does, and how a task gets past a breakpoint on it. */
#include <stdio.h>

#include "isa/arm64.h"
#include "supervisor/arch/abi.h"

bool abi_is_movable(const struct task *task, struct instruction_bytes *code)
{
	uint32_t word;

	(void)task;
	memcpy(&word, code->bytes, sizeof(word));
	/* Among the branches are ret, hints and system register moves. */
	if (word == 0xd65f03c0 || (word & 0xffc00000) == 0xd5000000)
		return true;
	return (word & 0x1c000000) != 0x14000000 && /* a branch */
	       (word & 0x1f000000) != 0x10000000 && /* adr, adrp */
	       (word & 0x3b000000) != 0x18000000; /* the load of a literal */
}

void abi_name_operation(const struct task *task,
			const struct instruction_bytes *code, char *name,
			size_t size)
{
	struct arm64_instruction decoded;
	uint32_t word;

	(void)task;
	memcpy(&word, code->bytes, sizeof(word));
	arm64_decode(word, &decoded);
	snprintf(name, size, "%s",
		 operation_labels[decoded.operation ?: OPERATION_OTHER]);
}

bool abi_emulate(const struct task *task, const struct instruction_bytes *code,
		 struct user_regs_struct *regs)
{
	(void)task, (void)code, (void)regs;
	return false;
}
