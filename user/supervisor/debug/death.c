// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The kernel dumps core from the registers and the memory as they are, and no
 * debugger knows of the copies. So just before a signal ends a process, its threads
 * are put where the original code would have them, and that code is put back.
 */
#include "supervisor/debug/death.h"

#include "base/proc.h"
#include "supervisor/core/core.h"
#include "supervisor/space/reloads.h"
#include "supervisor/space/remote.h"

#define CORE_SIGNALS                                                      \
	(FAULT_SIGNALS | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGFPE) |       \
	 SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP) | \
	 SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ))

static bool will_dump_core(const struct task *task, int signal)
{
	struct proc_status status;

	/* The first process of a PID namespace is spared. */
	return CORE_SIGNALS & SIGNAL_BIT(signal) &&
	       !proc_status(task->tid, &status) && !status.is_init &&
	       !((status.caught_signals | status.ignored_signals |
		  status.blocked_signals) &
		 SIGNAL_BIT(signal));
}

static void restore_code(const struct task *task)
{
	uint8_t bytes[4096];

	array_for_each(entry, &task_space(task)->journal.entries)
		for (uint64_t at = entry->start;
		     at < entry->end && task_object_at(task, at);
		     at += sizeof(bytes)) {
			ssize_t size = task_read_original(task, at, bytes,
							  MIN(sizeof(bytes),
							      entry->end - at));

			if (size > 0)
				task_write(task, at, bytes, size);
		}
}

/* The other threads must never run again, and the signal ends them where they are. */
static void leave_copies(struct task *task)
{
	struct task *thread;

	task_settle_forks(task);
	for_each_thread(thread, task->process) {
		if (thread != task && thread->queued &&
		    WIFSTOPPED(thread->status) &&
		    stop_event(thread->status) != PTRACE_EVENT_EXIT &&
		    stop_event(thread->status) != PTRACE_EVENT_EXEC) {
			task_dequeue(thread);
			thread->held = true;
		}
		if (thread == task || thread->held)
			registers_make_original(thread);
	}
	task->process->is_dying = true;
	if (task_space(task)->references == 1)
		restore_code(task);
}

static void note_trap(struct task *task, const siginfo_t *info)
{
	struct user_regs_struct regs;
	uint64_t pc, culprit;

	/* A handler may print a backtrace, and then raise the signal again. */
	if (info->si_code == SI_TKILL)
		return;
	task->trap.code = 0;
	if (info->si_code < FPE_FLTDIV || info->si_code == SI_KERNEL ||
	    !change_enables_traps(&task->in_force) ||
	    task_get_registers(task, &regs))
		return;
	pc = REGS_PC(&regs);
	culprit = trap_culprit(task, pc);
	if (task_space(task)) {
		pc = task_original_address(task, pc);
		culprit = task_original_address(task, culprit);
	}
	task->trap = (struct fp_trap){ info->si_code, pc, culprit };
}

int death_prepare(struct task *task, const siginfo_t *info)
{
	const struct supervisor_options *options = &task->supervisor->options;
	bool has_copies = task_space(task) && task_space(task)->regions.count;
	bool tells = options->report_trap && info->si_signo == SIGFPE;

	if (tells)
		note_trap(task, info);
	tells &= task->trap.code != 0;
	if (!(tells || has_copies) || task->supervisor->detaching ||
	    !will_dump_core(task, info->si_signo))
		return SIGNAL_DELIVER;
	/* Another thread may be changing the signal's action. */
	task_stop_siblings(task);
	if (!will_dump_core(task, info->si_signo))
		return SIGNAL_DELIVER;
	if (has_copies)
		leave_copies(task);
	if (tells)
		options->report_trap(task);
	return SIGNAL_DELIVER;
}
