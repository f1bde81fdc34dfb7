// SPDX-License-Identifier: LGPL-2.1-or-later
/* No debugger attaches on AArch64, so none of these is ever asked to do anything. */
#include "supervisor/debug/death.h"
#include "supervisor/debug/session.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

const char *const debugger_obstacle =
	"debug knows only x86's registers; load the module, and give gdb 'set exec-wrapper fpmode run MODE'";

/* NOLINTBEGIN(misc-unused-parameters) */
void registers_describe(const struct task *task, struct packet *xml)
{
}

int registers_list(struct debugged *thread, struct packet *answer)
{
	return -EOPNOTSUPP;
}

void registers_list_frame(struct debugged *thread, struct packet *answer)
{
}

int register_store(struct debugged *thread, uint64_t number, const char *hex)
{
	return -EOPNOTSUPP;
}

void registers_commit(struct debugged *thread)
{
}

void registers_free(struct debugged *thread)
{
}

int registers_tell_precise(struct debugged *thread, struct packet *text)
{
	return -EOPNOTSUPP;
}

int registers_make_original(struct task *task)
{
	return 0;
}

uint64_t trap_culprit(const struct task *task, uint64_t pc)
{
	return pc;
}

uint64_t thread_local_block(const struct task *task, uint64_t module)
{
	return 0;
}

bool is_at_system_call(const struct task *task,
		       const struct user_regs_struct *regs)
{
	return false;
}

bool is_amid_system_call(const struct user_regs_struct *regs)
{
	return false;
}

int watchpoint_set(struct debugger *debugger, struct watchpoint whole)
{
	return -EOPNOTSUPP;
}

void watchpoint_clear(struct debugger *debugger, struct watchpoint whole)
{
}

void watchpoints_load(struct debugged *thread, bool on)
{
}

uint64_t watchpoint_hit(struct debugged *thread)
{
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
