// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tasks that the supervisor knows, and the queue of their stops. */
#include <search.h>

#include "base/proc.h"
#include "supervisor/core/core.h"

struct task *task_find(const struct supervisor *supervisor, pid_t tid)
{
	struct task **node =
		tfind(&tid, &supervisor->tasks_by_tid, compare_tids);

	return node ? *node : NULL;
}

/* The new task is unclaimed until it joins a process. */
struct task *task_create(struct supervisor *supervisor, pid_t tid)
{
	struct task *task = calloc(1, sizeof(*task));

	if (!task)
		return NULL;
	task->tid = tid;
	task->supervisor = supervisor;
	task->slept_in.number = -1;
	if (!tsearch(task, &supervisor->tasks_by_tid, compare_tids)) {
		free(task);
		return NULL;
	}
	LIST_INSERT_HEAD(&supervisor->unclaimed, task, link);
	return task;
}

/* It lasts as long as it has tasks. */
struct process *process_create(pid_t pid, const char *executable)
{
	struct process *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->pid = pid;
	process->memory_fd = process->maps_fd = -1;
	process->executable = strdup(executable);
	if (!process->executable) {
		free(process);
		return NULL;
	}
	return process;
}

void task_join(struct task *task, struct process *process)
{
	struct supervisor *supervisor = task->supervisor;

	task->process = process;
	LIST_INSERT_HEAD(&process->tasks, task, thread_link);
	LIST_REMOVE(task, link);
	LIST_INSERT_HEAD(&supervisor->tasks, task, link);
	if (task->queued)
		TAILQ_INSERT_TAIL(&supervisor->stops, task, queue_link);
}

static void forget_task(struct task *task)
{
	for_each_agent(agent, task->supervisor) {
		if (task->data[agent->slot] && agent->ops->forget_task)
			agent->ops->forget_task(agent, task);
		task->data[agent->slot] = NULL;
	}
	task->syscall_tracers = task->interrupters = 0;
	task->in_sigaction = task->exiting = false;
	task->delivering = 0;
	task->mask_record = 0;
	task->deadline_ns = 0;
	array_free(&task->returns);
}

/* Drop all that belongs to the program that @task, the last, was running. */
void process_forget_image(struct task *task)
{
	struct process *process = task->process;

	forget_task(task);
	space_leave(task);
	process_close_files(process);
	memset(process->auxv, 0, sizeof(process->auxv));
	process->selected = process->first = process->ending = false;
}

static void leave_process(struct task *task)
{
	struct process *process = task->process;

	if (LIST_FIRST(&process->tasks) != task ||
	    LIST_NEXT(task, thread_link)) {
		forget_task(task);
		LIST_REMOVE(task, thread_link);
		return;
	}
	process_forget_image(task);
	free(process->executable);
	free(process);
}

void task_destroy(struct task *task)
{
	task_dequeue(task);
	if (task->process)
		leave_process(task);
	tdelete(task, &task->supervisor->tasks_by_tid, compare_tids);
	LIST_REMOVE(task, link);
	free(task);
}

/* A later status replaces an unserved one: the task has been killed since. */
void task_queue(struct task *task, int status)
{
	if (!task->queued && task->process)
		TAILQ_INSERT_TAIL(&task->supervisor->stops, task, queue_link);
	task->queued = true;
	task->held = false;
	task->status = status;
}

void task_dequeue(struct task *task)
{
	if (task->queued && task->process)
		TAILQ_REMOVE(&task->supervisor->stops, task, queue_link);
	task->queued = false;
}

static pid_t reap(struct supervisor *supervisor, pid_t which, int *status,
		  int flags)
{
	struct task *parent = NULL;
	siginfo_t next = { 0 };
	pid_t tid;

	flags |= __WALL | __WNOTHREAD;
	if (HOST_ARCH == ARCH_ARM64 && supervisor->root &&
	    !waitid(which < 0 ? P_ALL : P_PID, MAX(which, 0), &next,
		    flags | WEXITED | WNOWAIT)) {
		if (!next.si_pid)
			return 0;
		if (next.si_code != CLD_TRAPPED) {
			which = next.si_pid;
			parent = restart_expect_sigchld(supervisor, which);
		}
	}
	tid = TEMP_FAILURE_RETRY(waitpid(which, status, flags));
	if (parent)
		trace_request(PTRACE_INTERRUPT, parent->tid, 0, 0);
	return tid;
}

/* Queue one result of waitpid(), and give its tid; zero if there was none. */
int collect_stop(struct supervisor *supervisor, pid_t which, int flags)
{
	struct task *task;
	int status;
	pid_t tid = reap(supervisor, which, &status, flags);

	if (tid <= 0)
		return tid ? last_error() : 0;
	if (tid == supervisor->root && !WIFSTOPPED(status))
		supervisor->root_status = status;

	task = task_find(supervisor, tid);
	/* Killed with its parent, which may never tell of it and waits for it. */
	if (stop_event(status) == PTRACE_EVENT_EXIT &&
	    !(task && task->process)) {
		if (task)
			task_destroy(task);
		trace_request(PTRACE_CONT, tid, 0, 0);
		return tid;
	}
	if (!task && WIFSTOPPED(status))
		task = task_create(supervisor, tid);
	if (task)
		task_queue(task, status);
	else if (WIFSTOPPED(status))
		trace_request(PTRACE_DETACH, tid, 0, 0);
	return tid;
}

static bool has_exiting_thread(const struct task *leader)
{
	const struct task *task;

	TAILQ_FOREACH(task, &leader->supervisor->stops, queue_link)
		if (task->process == leader->process &&
		    stop_event(task->status) == PTRACE_EVENT_EXIT)
			return true;
	return false;
}

/*
 * Wait until @task has a status. Every other is collected meanwhile, since a
 * leader's death is reported only once its threads have been reaped. While one
 * of those waits in the queue to exit, that report cannot come at all.
 */
int task_await(struct task *task)
{
	while (!task->queued) {
		bool may_be_silent = task->tid == task->process->pid &&
				     has_exiting_thread(task);
		int ret = collect_stop(task->supervisor, -1,
				       may_be_silent ? WNOHANG : 0);

		if (ret < 0 || (!ret && !task_is_alive(task)))
			return -ESRCH;
		if (!ret)
			usleep(50);
	}
	return WIFSTOPPED(task->status) ? 0 : -ESRCH;
}
