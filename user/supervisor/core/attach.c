// SPDX-License-Identifier: LGPL-2.1-or-later
/* Taking hold of running processes, and letting go of them. */
#include <sys/stat.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"

#define PATIENCE_NS 250000000 /* with a thread in uninterruptible sleep */

static bool is_dead(char state)
{
	return state == 'Z' || state == 'X';
}

/* For a task that has reported nothing: a dead leader may not have. */
bool task_is_alive(const struct task *task)
{
	return !is_dead(proc_state(task->tid));
}

/* Whether @task, which has been interrupted, is worth waiting for any longer. */
static bool will_stop(struct task *task, uint64_t waited_ns)
{
	int ret = collect_stop(task->supervisor, task->tid, WNOHANG);
	char state;

	/* It has executed a program, and goes by the leader's tid now. */
	if (ret < 0)
		return false;
	if (ret || waited_ns < 1000000)
		return !ret;
	/* A leader's death is not reported while it has threads. */
	state = proc_state(task->tid);
	if (is_dead(state))
		return task->tid != task->process->pid;
	/* After vfork() it waits for its child, which may be waiting for us. */
	return state != 'D' || (waited_ns < PATIENCE_NS &&
				stop_event(task->status) != PTRACE_EVENT_VFORK);
}

static bool is_to_stop(const struct task *task, const struct task *except,
		       pid_t only)
{
	return task != except && (!only || task->tid == only) &&
	       !task_is_stopped(task);
}

/*
 * Stop each thread but @except, or @only one, and leave its stop in the queue.
 * Those that sleep uninterruptibly, as in vfork(), will stop before they run
 * again.
 *
 * Each is asked for by tid and without blocking: waiting for any takes time in
 * proportion to their number, and a library may not use SIGCHLD.
 */
void process_stop(struct process *process, const struct task *except,
		  pid_t only)
{
	uint64_t start = monotonic_ns(), waited = 0;
	struct task *task;
	bool waiting = true;

	for_each_thread(task, process)
		if (is_to_stop(task, except, only))
			task_request_stop(task);
	while (waiting) {
		waiting = false;
		for_each_thread(task, process)
			if (is_to_stop(task, except, only))
				waiting |= will_stop(task, waited);
		waited = monotonic_ns() - start;
		if (waiting)
			usleep(MIN(waited / 8000, 10000));
	}
}

static int explain_refusal(pid_t pid, pid_t tid, int code, struct error *error)
{
	struct proc_status status;

	if (proc_status(tid, &status))
		return error_set(error, -ESRCH, "no such process");
	if (status.tracer)
		return error_set(
			error, -EBUSY,
			"process %d is tracing it already; only the module can reach a traced process",
			status.tracer);
	if (pid == getpid())
		return error_set(error, -EINVAL,
				 "a process cannot trace itself");
	return error_set(
		error, code,
		"not permitted: it takes the right to debug the process (the same user, and see kernel.yama.ptrace_scope)");
}

/* Seize the threads that are new, and tell whether there were any. */
static int seize_threads(struct supervisor *supervisor, struct process *process,
			 pid_t only, struct error *error)
{
	pid_list tids CLEANUP_ARRAY = {};
	int ret = proc_threads(process->pid, &tids), found = 0;

	array_for_each(tid, &tids) {
		struct task *task;

		if (ret || (only && *tid != only) ||
		    task_find(supervisor, *tid))
			continue;
		ret = trace_request(PTRACE_SEIZE, *tid, 0, 0);
		if (ret && is_dead(proc_state(*tid))) {
			/* A thread that exits can cut the listing short. */
			found |= *tid != process->pid && ret == -ESRCH;
			ret = 0;
			continue;
		}
		if (ret) {
			ret = explain_refusal(process->pid, *tid, ret, error);
			continue;
		}
		task = task_create(supervisor, *tid);
		if (task)
			task_join(task, process);
		else
			ret = error_no_memory(error);
		found = true;
	}
	return ret ?: found;
}

/* The links to a folder are its subfolders and two: quicker than a listing. */
static bool has_every_thread(const struct process *process)
{
	char path[PROC_PATH_MAX];
	const struct task *task;
	struct stat folder;
	nlink_t stopped = 0;

	for_each_thread(task, process)
		stopped += task->queued && WIFSTOPPED(task->status);
	return !stat(proc_path(path, process->pid, "task"), &folder) &&
	       folder.st_nlink == stopped + 2;
}

/* The threads that @request names. Until all are stopped, a new one can appear. */
struct process *process_seize(struct supervisor *supervisor,
			      const struct live_request *request, int *code,
			      struct error *error)
{
	struct process *process = process_create(request->pid, "");
	struct task *task;

	*code = -ENOMEM;
	if (!process)
		return NULL;
	do {
		*code = seize_threads(supervisor, process, request->tid, error);
		idle_test_renew(request->idle);
		idle_test_finish(request->idle);
		process_stop(process, NULL, 0);
	} while (*code > 0 && !request->tid && !has_every_thread(process));
	*code = MIN(*code, 0);

	if (*code == -ESRCH || (!*code && LIST_EMPTY(&process->tasks)))
		*code = error_set(error, -ESRCH, "no such %s",
				  request->tid && !*code ? "thread" :
							   "process");
	if (LIST_EMPTY(&process->tasks)) {
		free(process->executable);
		free(process);
		return NULL;
	}
	for_each_thread(task, process)
		if (task->queued && WIFSTOPPED(task->status)) {
			process->compat = arch_is_compat(task);
			break;
		}
	process->selected = true;
	return *code ? NULL : process;
}

/* It fails for a thread in uninterruptible sleep, and is repeated when that stops. */
int task_adopt(struct task *task)
{
	if (!task->is_unadopted ||
	    trace_request(PTRACE_SETOPTIONS, task->tid, 0,
			  trace_options(task->supervisor)))
		return -ESRCH;
	task->is_unadopted = false;
	/* It may be the first of its process to stop. */
	task->process->compat = arch_is_compat(task);
	restart_interrupted_call(task);
	return call_agents(task, adopt);
}

/* It has an address space of its own, or else that of @parent. */
static int adopt_process(struct supervisor *supervisor, pid_t pid,
			 struct task *parent, struct error *error)
{
	struct task *task, *thread;
	int ret;
	struct process *process = process_seize(
		supervisor, &(struct live_request){ .pid = pid }, &ret, error);

	if (!process)
		return ret;
	task = LIST_FIRST(&process->tasks);
	process_read_executable(process);
	dispositions_init(task);
	/* A child may have executed a program since it was looked at. */
	if (parent && !memory_compare(parent->tid, pid))
		ret = space_inherit(parent, task, true);
	else
		ret = space_create(task);
	for_each_thread(thread, process) {
		thread->is_unadopted = true;
		call_agents(thread, new_task);
		task_adopt(thread);
	}
	if (!ret && parent && task_owns_space(task))
		check_hook(task, NULL, space_refresh(task));
	return ret ? error_no_memory(error) : 0;
}

/* The child of a thread that sleeps in vfork() would die of our breakpoints. */
static int adopt_vfork_children(struct task *parent, struct error *error)
{
	pid_list pids CLEANUP_ARRAY = {};
	struct proc_status status;
	int ret = 0;

	proc_processes(&pids);
	array_for_each(pid, &pids) {
		if ((ret && ret != -ESRCH) || proc_status(*pid, &status) ||
		    status.parent != parent->process->pid)
			continue;
		if (memory_compare(getpid(), getpid()))
			return error_set(
				error, -EAGAIN,
				"a thread may be in vfork(), and kcmp() is not allowed here to find its child; try again");
		if (!memory_compare(parent->tid, *pid))
			ret = adopt_process(parent->supervisor, *pid, parent,
					    error);
	}
	return ret == -ESRCH ? 0 : ret;
}

int supervisor_adopt(struct supervisor *supervisor, pid_t pid,
		     struct error *error)
{
	struct task *task, *stopped = NULL, *asleep = NULL;
	struct proc_status status;
	int ret;

	if (!proc_status(pid, &status))
		pid = status.tgid;
	supervisor->root = supervisor->root ?: pid;
	supervisor->anything_selected = true;
	ret = adopt_process(supervisor, pid, NULL, error);
	LIST_FOREACH(task, &supervisor->tasks, link)
		if (!task->is_unadopted)
			stopped = task;
		else if (task_is_alive(task))
			asleep = task;
	if (!ret && asleep)
		ret = adopt_vfork_children(asleep, error);
	if (ret) {
		supervisor_detach(supervisor);
		return ret;
	}
	/* A leader that has exited shows no memory. */
	task = stopped ?: asleep ?: any_task(supervisor);
	check_hook(task, NULL, space_refresh(task));
	return 0;
}

void task_detach(struct task *task)
{
	if (frames_may_undo_policy(task))
		task_notice(
			task, NOTICE_ESCAPE,
			"thread %d may be in a signal handler that will return to the mode from before 'fpmode set'; run that again",
			task->tid);
	trace_request(PTRACE_DETACH, task->tid, 0,
		      task->held ? task->parting_signal : 0);
	task_destroy(task);
}

/* Serve what each task has to report, until all that can stop are held. */
static void hold_all(struct supervisor *supervisor)
{
	struct task *task;

	do {
		while ((task = TAILQ_FIRST(&supervisor->stops)))
			serve_stop(task);
		LIST_FOREACH(task, &supervisor->tasks, link)
			if (task == LIST_FIRST(&task->process->tasks))
				process_stop(task->process, NULL, 0);
	} while (!TAILQ_EMPTY(&supervisor->stops));
}

void supervisor_detach(struct supervisor *supervisor)
{
	struct task *task;

	debuggers_end(supervisor);
	supervisor->detaching = true;
	hold_all(supervisor);
	LIST_FOREACH(task, &supervisor->tasks, link)
		if (task->held)
			call_agents(task, detach);
	LIST_FOREACH(task, &supervisor->tasks, link)
		if (task_space(task))
			breakpoints_detach(task);
	/* Any that never stopped are let go by the kernel when this thread ends. */
	while ((task = any_task(supervisor)))
		task_detach(task);
	supervisor->detaching = false;
}
