// SPDX-License-Identifier: LGPL-2.1-or-later
/* Classify a task's stop, then act on it. */
#include <sys/syscall.h>

#include "supervisor/core/core.h"
#include "supervisor/debug/death.h"
#include "supervisor/debug/debugger.h"

enum stop {
	STOP_DEATH,
	STOP_EXITING,
	STOP_EXEC,
	STOP_SPAWN,
	STOP_SYSCALL,
	STOP_SIGNAL, /* about to be delivered */
	STOP_JOB_CONTROL,
	STOP_INTERRUPT, /* also a new task's first stop, and after SIGCONT */
};

static enum stop classify(int status)
{
	int event = stop_event(status), signal = WSTOPSIG(status);

	if (!WIFSTOPPED(status))
		return STOP_DEATH;
	if (is_spawn_stop(status))
		return STOP_SPAWN;
	if (event == PTRACE_EVENT_EXIT)
		return STOP_EXITING;
	if (event == PTRACE_EVENT_EXEC)
		return STOP_EXEC;
	if (event == PTRACE_EVENT_STOP)
		return signal == SIGTRAP ? STOP_INTERRUPT : STOP_JOB_CONTROL;
	return signal == SYSCALL_STOP ? STOP_SYSCALL : STOP_SIGNAL;
}

void task_resume(struct task *task, int signal)
{
	bool syscalls;

	/* A hook has left another stop to be served. */
	if (task->queued || (task->process->is_dying && !signal) ||
	    (task->debugged && debugger_keeps(task)))
		return;
	syscalls = task->syscall_tracers || task->deadline_ns ||
		   task->in_sigaction || task->returns.count ||
		   task->is_stepped;
	/* A signal that an agent caused must not outlast the agent. */
	if (task->supervisor->detaching && !task->delivering &&
	    !task->stop_again &&
	    !(task->process->space && remote_has_signal_waiting(task, false))) {
		task->held = true;
		task->parting_signal = signal;
		return;
	}
	task->resumed_at = task->supervisor->clock;
	if (task->interrupters || task->delivering || task->stop_again)
		trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);
	task_release(task, syscalls ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

/*
 * Finish what was waiting for the task's next stop. After a signal that stop
 * comes before the first instruction of the handler, if there is one: x86 has
 * then reset the registers, and a siglongjmp() would keep them so.
 */
int task_settle(struct task *task, struct unwinder *unwinder)
{
	struct user_regs_struct regs;
	int signal = task->delivering, ret = 0;

	task->delivering = 0;
	if (signal && !task_get_registers(task, &regs) &&
	    REGS_SP(&regs) != task->interrupted_sp) {
		task->deadline_ns = 0;
		frames_enter_handler(task);
		dispositions_note_handler(task, signal);
		if (HOST_ARCH == ARCH_X86)
			task_change_fp(task, &task->in_force);
		ret = call_agents(task, handler, signal);
	}
	if (!register_change_is_empty(&task->pending)) {
		task_change_fp(task, &task->pending);
		frames_change(task, unwinder, &task->pending);
		task->pending = (struct register_change){ 0 };
	}
	return ret;
}

/* A hook took @task for dead. If it is not, it must not stay stopped for ever. */
static void confirm_death(struct task *task)
{
	if (!task->queued && !task_was_killed(task) &&
	    !collect_stop(task->supervisor, task->tid, WNOHANG))
		task_kill(task, "lost access to it");
}

/* The signal to deliver, which may be zero; or -ESRCH. */
static int ask_about_signal(struct task *task, const siginfo_t *info)
{
	int verdict = debuggers_take_signal(task, info);

	if (!verdict && task_space(task))
		verdict = breakpoints_serve(task, info);
	verdict = verdict ?: call_agents(task, signal, info);
	verdict = verdict ?: dispositions_prepare_delivery(task, info);
	verdict = verdict ?: debugger_stop_for_signal(task, info);
	verdict = verdict ?: death_prepare(task, info);
	if (verdict == SIGNAL_DELIVER)
		return info->si_signo;
	return verdict == SIGNAL_CONSUMED ? 0 : verdict;
}

static void serve_signal(struct task *task)
{
	struct user_regs_struct regs;
	siginfo_t info;
	int signal;

	if (trace_request(PTRACE_GETSIGINFO, task->tid, 0, (uintptr_t)&info) ||
	    serve_nesting(task, &info))
		return;
	dispositions_uncover_trap(task, &info);
	signal = ask_about_signal(task, &info);
	if (signal < 0) {
		confirm_death(task);
		return;
	}
	if (!signal) {
		restart_interrupted_call(task);
	} else if (!task_get_registers(task, &regs)) {
		task->delivering = signal;
		task->interrupted_sp = REGS_SP(&regs);
	}
	task_resume(task, signal);
}

static int serve_interrupt(struct task *task)
{
	unsigned int interrupters = task->interrupters;

	task->interrupters = 0;
	restart_interrupted_call(task);
	return call_some_agents(task, interrupters, interrupted);
}

static int serve_syscall(struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };
	int ret;

	trace_request(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info),
		      (uintptr_t)&info);
	/* A call that has begun, sigreturn above all, would undo our leaving. */
	task->stop_again = task->supervisor->detaching;
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		frames_serve_call(task, info.entry.nr, info.stack_pointer);
	ret = call_some_agents(task, task->syscall_tracers, syscall);
	if (ret || info.op != PTRACE_SYSCALL_INFO_EXIT)
		return ret;
	restart_note_result(task, info.exit.rval);
	if (!task->in_sigaction || task_call_number(task) != SYS_rt_sigaction)
		return 0;
	task->in_sigaction = false;
	return dispositions_read(task);
}

static void serve_job_control(struct task *task)
{
	task->stop_again = false;
	if (task->supervisor->detaching) {
		task->held = true;
		task->parting_signal = 0;
	} else if (!task->queued && task_release(task, PTRACE_LISTEN, 0)) {
		/* A hook has run it since; it will report the stop anew. */
		trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);
		task_resume(task, 0);
	}
}

/* A leader may leave before its threads, and another thread's exec ends it too. */
static bool ends_process(const struct task *task)
{
	long status = task_event_message(task);

	return (status > 0 && WIFSIGNALED(status)) || !task->process->staying ||
	       task_call_number(task) == SYS_exit_group;
}

static bool is_all_over(const struct supervisor *supervisor)
{
	const struct task *task;

	LIST_FOREACH(task, &supervisor->tasks, link)
		if (!task->process->ending &&
		    (task_has_agents(task) ||
		     task->process->pid == supervisor->root))
			return false;
	return true;
}

static void serve_ending(struct task *task)
{
	struct supervisor *supervisor = task->supervisor;

	task->process->ending = true;
	call_agents(task, ending);
	if (task_space(task))
		journal_audit(task);
	if (supervisor->has_inner_run)
		return;
	/* Now, because afterwards there is no standard error to say it on. */
	if (task->process->pid == supervisor->root &&
	    !supervisor->root_is_launcher && !supervisor->anything_selected)
		task_notice(
			task, NOTICE_ESCAPE,
			"no program matched --program, so none ran in the mode");
	for_each_agent(agent, supervisor)
		if (agent->ops->conclude && is_all_over(supervisor))
			agent->ops->conclude(agent, task);
}

static int serve_exiting(struct task *task)
{
	task->process->staying -= !task->exiting;
	task->exiting = true;
	call_agents(task, exiting);
	if (!task->process->ending && ends_process(task))
		serve_ending(task);
	task_release(task, PTRACE_CONT, 0);
	return STOP_DETACHED;
}

void serve_stop(struct task *task)
{
	struct unwinder unwinder CLEANUP(unwinder_free) = {};
	enum stop stop = classify(task->status);
	int ret = 0;

	/* gdb has been told of the signal, and `continue` must not hang. */
	if (stop == STOP_JOB_CONTROL && task->debugged)
		stop = STOP_INTERRUPT;
	if (stop != STOP_DEATH)
		task_adopt(task);
	task_dequeue(task);
	if (stop != STOP_DEATH && stop != STOP_EXEC && stop != STOP_EXITING &&
	    (task_settle(task, &unwinder) || task->queued)) {
		confirm_death(task);
		return;
	}

	switch (stop) {
	case STOP_DEATH:
		task_destroy(task);
		return;
	case STOP_SIGNAL:
		serve_signal(task);
		return;
	case STOP_JOB_CONTROL:
		serve_job_control(task);
		return;
	case STOP_EXITING:
		ret = serve_exiting(task);
		break;
	case STOP_EXEC:
		ret = serve_exec(task);
		if (ret != STOP_DETACHED && task->debugged)
			debugger_note_exec(task);
		break;
	case STOP_SPAWN:
		ret = serve_spawn(task);
		break;
	case STOP_SYSCALL:
		ret = serve_syscall(task);
		break;
	case STOP_INTERRUPT:
		ret = serve_interrupt(task);
		break;
	}
	if (ret == -ESRCH)
		confirm_death(task);
	else if (ret != STOP_DETACHED)
		task_resume(task, 0);
}
