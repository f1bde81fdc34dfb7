// SPDX-License-Identifier: LGPL-2.1-or-later
/* An x86 thread's system calls, its own variables, its watchpoints and traps. */
#include "supervisor/arch/x86/fxsave.h"
#include "supervisor/debug/death.h"
#include "supervisor/debug/session.h"

/* The kernel's results for a call that it will make again: ERESTARTSYS and on. */
#define RESTART_FIRST 512
#define RESTART_LAST 516

/* glibc's table of a thread's blocks. Its length precedes it. */
#define TABLE_OFFSET 8
#define TABLE_ENTRY_SIZE 16

#define DEBUG_STATUS 6
#define DEBUG_CONTROL 7
#define WATCHED_MAX 8

bool is_amid_system_call(const struct user_regs_struct *regs)
{
	return (int)regs->orig_rax >= 0 && (int)regs->rax <= -RESTART_FIRST &&
	       (int)regs->rax >= -RESTART_LAST;
}

bool is_at_system_call(const struct task *task,
		       const struct user_regs_struct *regs)
{
	/* syscall, sysenter and int $0x80. */
	static const uint16_t calls[] = { 0x050f, 0x340f, 0x80cd };
	uint16_t code = 0;

	task_read(task, regs->rip, &code, sizeof(code));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (code == calls[i])
			return true;
	return is_amid_system_call(regs);
}

uint64_t thread_local_block(const struct task *task, uint64_t module)
{
	struct user_regs_struct regs;
	uint64_t table, length, block;

	if (task->process->compat || task_get_registers(task, &regs) ||
	    task_read_word(task, regs.fs_base + TABLE_OFFSET, &table) ||
	    task_read_word(task, table - TABLE_ENTRY_SIZE, &length) ||
	    !module || module > length ||
	    task_read_word(task, table + module * TABLE_ENTRY_SIZE, &block))
		return 0;
	/* The thread has not yet used it. */
	return block == UINT64_MAX ? 0 : block;
}

/* A register watches 1, 2, 4 or 8 aligned bytes. */
static struct watchpoint take_piece(struct watchpoint *whole)
{
	struct watchpoint piece = *whole;

	for (piece.size = WATCHED_MAX;
	     piece.size > whole->size || piece.address % piece.size;)
		piece.size /= 2;
	whole->address += piece.size;
	whole->size -= piece.size;
	return piece;
}

int watchpoint_set(struct debugger *debugger, struct watchpoint whole)
{
	struct watchpoint all[WATCHPOINTS_MAX];

	memcpy(all, debugger->watchpoints, sizeof(all));
	for (size_t i = 0; whole.size && i < WATCHPOINTS_MAX; i++)
		if (!all[i].pid)
			all[i] = take_piece(&whole);
	if (whole.size)
		return -ENOSPC;
	memcpy(debugger->watchpoints, all, sizeof(all));
	return 0;
}

void watchpoint_clear(struct debugger *debugger, struct watchpoint whole)
{
	while (whole.size) {
		struct watchpoint piece = take_piece(&whole);

		for (size_t i = 0; i < WATCHPOINTS_MAX; i++) {
			struct watchpoint *set = &debugger->watchpoints[i];

			if (set->pid == piece.pid && set->size == piece.size &&
			    set->address == piece.address &&
			    set->sees_reads == piece.sees_reads)
				set->pid = piece.pid = 0;
		}
	}
}

static int debug_register(const struct debugged *thread, int request,
			  size_t number, uintptr_t data)
{
	return trace_request(request, thread->task->tid,
			     offsetof(struct user, u_debugreg) +
				     number * sizeof(long),
			     data);
}

void watchpoints_load(struct debugged *thread, bool on)
{
	static const uint8_t lengths[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
	uint64_t control = 0;

	for (size_t i = 0; on && i < WATCHPOINTS_MAX; i++) {
		const struct watchpoint *set =
			&thread->debugger->watchpoints[i];
		uint64_t condition;

		if (set->pid != pid_of(thread) ||
		    debug_register(thread, PTRACE_POKEUSER, i, set->address))
			continue;
		condition = lengths[set->size] << 2 | (set->sees_reads ? 3 : 1);
		control |= 1U << 2 * i | condition << (16 + 4 * i);
	}
	if (control || thread->is_watching)
		debug_register(thread, PTRACE_POKEUSER, DEBUG_CONTROL, control);
	thread->is_watching = control;
}

uint64_t watchpoint_hit(struct debugged *thread)
{
	uint64_t status = 0;

	if (thread->is_watching)
		debug_register(thread, PTRACE_PEEKUSER, DEBUG_STATUS,
			       (uintptr_t)&status);
	status %= BIT(WATCHPOINTS_MAX);
	if (!status)
		return 0;
	debug_register(thread, PTRACE_POKEUSER, DEBUG_STATUS, 0);
	return thread->debugger->watchpoints[__builtin_ctzll(status)].address;
}

uint64_t trap_culprit(const struct task *task, uint64_t pc)
{
	struct fxsave fpu;

	if (fxsave_get(task, &fpu) || !(fpu.control.sw & X87_ERROR_SUMMARY))
		return pc;
	if (task->process->compat)
		fpu.control.instruction &= UINT32_MAX;
	return fpu.control.instruction ?: pc;
}
