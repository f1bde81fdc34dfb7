// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Steps and holds one thread. gdb knows only the original's instructions, so a
 * thread rests at a boundary: where one of them starts, and in the copy if that is
 * where it runs. The thread is never moved out of a copy, since that would round
 * what the copy keeps on the x87.
 */
#include "supervisor/debug/session.h"

/* Then the supervisor looks up: other threads have stopped, or gdb has spoken. */
#define STEPS_PER_TURN 256
/* No instruction's translation is longer. */
#define ALIGNING_STEPS_MAX 4096
/* glibc's own, for cancelling threads and for setuid(). */
#define LIBRARY_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))

void thread_set_event(struct debugged *thread, enum debug_event event,
		      uint64_t value)
{
	thread->event = event;
	thread->event_value = value;
	thread->event_time = ++thread->debugger->clock;
}

uint64_t thread_place(const struct debugged *thread, uint64_t pc)
{
	if (thread->place &&
	    task_next_start(thread->task, pc, thread->place - 1) ==
		    thread->place)
		return thread->place;
	return task_next_start(thread->task, pc, 0) ?:
		       task_original_address(thread->task, pc);
}

bool debugger_takes_hit(struct task *task)
{
	struct debugged *thread = task->debugged;
	struct user_regs_struct regs;
	uint64_t place;

	if (task_get_registers(task, &regs))
		return false;
	place = thread_place(thread, REGS_PC(&regs));
	while (place && !breakpoint_is_set(task, place, &debugger_breakpoint))
		place = task_next_start(task, REGS_PC(&regs), place);
	thread->place = place;
	if (place && !thread->event)
		thread_set_event(thread, DEBUG_BREAKPOINT, 0);
	return place;
}

/* A child that gdb does not follow has inherited it, or shares it after vfork(). */
static int at_strange_breakpoint(struct agent *agent __attribute__((unused)),
				 struct task *task, uint64_t address)
{
	if (!task->debugged && task_space(task)->references == 1)
		breakpoint_clear(task, address, &debugger_breakpoint);
	return 0;
}

const struct breakpoint_ops debugger_breakpoint = {
	.before = at_strange_breakpoint
};

static void check_watchpoints(struct debugged *thread)
{
	uint64_t address = watchpoint_hit(thread);

	if (address && thread->event <= DEBUG_BREAKPOINT)
		thread_set_event(thread, DEBUG_WATCHPOINT, address);
}

/* gdb hears the terminal's Ctrl-C too, and asks for the stop itself. */
static bool is_meant_for_gdb(const struct task *task, const siginfo_t *info)
{
	const struct debugger *debugger;

	LIST_FOREACH(debugger, &task->supervisor->debuggers, link)
		if (info->si_signo == SIGINT && info->si_code == SI_KERNEL &&
		    getpgid(task->tid) == debugger->terminal_group)
			return true;
	return false;
}

int debuggers_take_signal(struct task *task, const siginfo_t *info)
{
	if (is_meant_for_gdb(task, info))
		return SIGNAL_CONSUMED;
	if (!task->debugged || !task->debugged->is_watching ||
	    info->si_signo != SIGTRAP || info->si_code != TRAP_HWBKPT)
		return SIGNAL_DELIVER;
	return dispositions_repair(task, SIGTRAP) == -ESRCH ? -ESRCH :
							      SIGNAL_CONSUMED;
}

/* The signal is taken away, so that the thread is free to reach a boundary. */
int debugger_stop_for_signal(struct task *task, const siginfo_t *info)
{
	struct debugged *thread = task->debugged;

	if (!thread || thread->debugger->state == DEBUGGER_LAUNCHING)
		return SIGNAL_DELIVER;
	if (info->si_signo == thread->passing) {
		thread->passing = 0;
		thread->has_moved = true;
		return SIGNAL_DELIVER;
	}
	if ((thread->debugger->passed_signals | LIBRARY_SIGNALS) &
		    SIGNAL_BIT(info->si_signo) ||
	    thread->event > DEBUG_BREAKPOINT)
		return SIGNAL_DELIVER;
	thread->info = *info;
	thread->signal = info->si_signo;
	thread_set_event(thread, DEBUG_SIGNAL, 0);
	return SIGNAL_CONSUMED;
}

static bool is_stopped_for_signal(const struct task *task)
{
	return !stop_event(task->status) &&
	       WSTOPSIG(task->status) != SYSCALL_STOP;
}

void task_unhold(struct task *task, int signal, const siginfo_t *info)
{
	siginfo_t made = { .si_signo = signal, .si_code = SI_USER };
	bool was_held = task->held;

	task->held = false;
	/* The signal is served anew, since the agents have to see it. */
	if (signal && was_held && is_stopped_for_signal(task)) {
		trace_request(PTRACE_SETSIGINFO, task->tid, 0,
			      (uintptr_t)(info->si_signo == signal ? info :
								     &made));
		remote_defer_signal(task, signal);
		return;
	}
	if (signal)
		remote_send_signal(task, signal);
	if (was_held)
		task_resume(task, 0);
}

static bool holds_trap(const struct task *task, uint64_t pc, bool sees_ours)
{
	uint8_t code[TRAP_SIZE] = { 0 };

	task_read(task, pc, code, sizeof(code));
	if (!sees_ours)
		breakpoints_hide(task, pc, code, sizeof(code));
	return !memcmp(code, TRAP_INSTRUCTION, sizeof(code));
}

/* The rewriter's traps and jumps only lead to where the instruction is. */
static bool is_patched(const struct task *task, uint64_t pc)
{
	const struct installed_copy *installed = task_copy_of(task, pc);
	const struct object *object = task_object_at(task, pc);
	const uint8_t *original = object ? binary_bytes(object_binary(object),
							pc - object->bias,
							TRAP_SIZE) :
					   NULL;

	if (installed && copy_entry_over(installed, pc))
		return true;
	return original && holds_trap(task, pc, false) &&
	       memcmp(original, TRAP_INSTRUCTION, TRAP_SIZE) != 0;
}

static bool is_at_boundary(const struct task *task,
			   const struct user_regs_struct *regs)
{
	uint64_t pc = REGS_PC(regs);

	if (!REGS_CAN_RUN(regs) || is_amid_system_call(regs))
		return false;
	if (task_region_at(task, pc))
		return task_next_start(task, pc, 0);
	return !is_patched(task, pc);
}

/* Otherwise it is simply let go, and its next stop comes at once. */
static bool can_be_stepped(const struct task *task,
			   const struct user_regs_struct *regs)
{
	return REGS_CAN_RUN(regs) && !is_at_system_call(task, regs) &&
	       !holds_trap(task, REGS_PC(regs), true);
}

/* Returns as remote_step() does. */
static int advance(struct debugged *thread)
{
	int ret = breakpoints_step(thread->task);

	thread->place = 0;
	check_watchpoints(thread);
	return ret;
}

static bool step_ends_at(const struct debugged *thread, uint64_t place)
{
	return place < thread->range_start || place >= thread->range_end ||
	       breakpoint_is_set(thread->task, place, &debugger_breakpoint);
}

/* It ends with an event, or else the thread has to run before it can go on. */
static void step(struct debugged *thread)
{
	struct task *task = thread->task;
	struct user_regs_struct regs;

	if (thread->passing && remote_has_signal_waiting(task, false))
		return;
	for (int steps = 0; steps < STEPS_PER_TURN; steps++) {
		uint64_t place;
		int ret;

		if (thread->event || task_get_registers(task, &regs))
			return;
		thread->has_moved |= is_amid_system_call(&regs);
		if (is_at_boundary(task, &regs)) {
			place = thread_place(thread, REGS_PC(&regs));
			if (thread->has_moved && step_ends_at(thread, place)) {
				thread_set_event(thread, DEBUG_STEPPED, 0);
				return;
			}
			thread->has_moved = true;
			/* An instruction that needs no code is passed in place. */
			thread->place =
				task_next_start(task, REGS_PC(&regs), place);
			if (thread->place)
				continue;
			thread->place = place;
		}
		if (!can_be_stepped(task, &regs))
			return;
		ret = advance(thread);
		if (ret > 0)
			remote_defer_signal(task, ret);
		if (ret)
			return;
	}
	task_request_stop(task);
}

/* An instruction that faults is left for later, when it will do so again. */
static void finish_instruction(struct debugged *thread)
{
	struct task *task = thread->task;
	struct user_regs_struct regs;

	for (int steps = 0; steps < ALIGNING_STEPS_MAX; steps++)
		if (task_get_registers(task, &regs) ||
		    !task_region_at(task, REGS_PC(&regs)) ||
		    is_at_boundary(task, &regs) ||
		    !can_be_stepped(task, &regs) || advance(thread))
			return;
}

static bool is_entering_call(const struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };

	trace_request(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info),
		      (uintptr_t)&info);
	return info.op == PTRACE_SYSCALL_INFO_ENTRY;
}

static bool must_stop(const struct debugged *thread)
{
	return thread->event || thread->pace == PACE_STOP ||
	       thread->debugger->state > DEBUGGER_RUNNING;
}

/* Inside a system call, or with a trap to report, its registers are not final. */
static bool let_settle(struct debugged *thread)
{
	struct task *task = thread->task;

	if (remote_has_fault_waiting(task))
		return true;
	if (is_stopped_for_signal(task) ||
	    stop_event(task->status) == PTRACE_EVENT_STOP)
		return false;
	thread->has_moved = true;
	if (must_stop(thread) || !is_entering_call(task))
		task_request_stop(task);
	return true;
}

static bool let_go(struct debugged *thread)
{
	struct task *task = thread->task;
	struct user_regs_struct regs;

	/* It still counts if the thread is about to hit a breakpoint there. */
	if (thread->place && (task_get_registers(task, &regs) ||
			      !breakpoint_is_planted(task, REGS_PC(&regs))))
		thread->place = 0;
	task->is_stepped = thread->pace == PACE_STEP;
	return task->queued;
}

static bool hold(struct debugged *thread)
{
	watchpoints_load(thread, false);
	thread->task->held = !thread->task->queued;
	return true;
}

bool debugger_keeps(struct task *task)
{
	struct debugged *thread = task->debugged;

	/* It will stop again before a handler's first instruction. */
	if (task->delivering)
		return false;
	check_watchpoints(thread);
	if (!thread->is_watching && !thread->in_vfork && !must_stop(thread))
		watchpoints_load(thread, true);
	if (!must_stop(thread) && thread->pace == PACE_CONTINUE &&
	    !thread->in_vfork)
		return let_go(thread);
	/* After vfork() it cannot settle before gdb has let the child go on. */
	if (thread->event == DEBUG_FORK || thread->event == DEBUG_VFORK)
		return hold(thread);
	if (let_settle(thread))
		return let_go(thread);
	if (thread->in_vfork)
		thread_set_event(thread, DEBUG_VFORK_DONE, 0);
	thread->in_vfork = false;
	if (!must_stop(thread))
		step(thread);
	if (!must_stop(thread) || task->queued)
		return let_go(thread);
	if (task_space(task))
		finish_instruction(thread);
	return hold(thread);
}
