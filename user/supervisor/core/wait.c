// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Collects the stops of tasks from the kernel. Asking for one task is quick, but
 * asking for any takes time in proportion to their number. So with many tasks the
 * likely ones are asked first, and a search of all waits for its turn.
 */
#include <sched.h>

#include "supervisor/core/core.h"

#define FEW_TASKS 64
/* A search rests this long for each task: a few times what it costs. */
#define REST_NS_PER_TASK 200
/* After so many stops in one search, it is quicker to ask each task. */
#define SEARCH_STOPS_MAX 16
#define SWEEP_REST_FACTOR 8
#define LEADER_POLLS 64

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

void stops_expect(struct supervisor *supervisor, pid_t tid)
{
	supervisor->expected[supervisor->next_expected++ % EXPECTED_MAX] = tid;
}

static void collect_if_running(struct task *task)
{
	if (task && !task->queued)
		collect_stop(task->supervisor, task->tid, WNOHANG);
}

/* All at once, or the kernel's first tasks would starve the rest. */
static int search_all(struct supervisor *supervisor)
{
	uint64_t rest_ns = 0;
	struct task *task;
	int ret, found = 0;

	if (supervisor->task_count > FEW_TASKS)
		rest_ns = supervisor->task_count * REST_NS_PER_TASK;
	while ((ret = collect_stop(supervisor, -1, WNOHANG)) > 0) {
		if (!rest_ns || ++found < SEARCH_STOPS_MAX)
			continue;
		LIST_FOREACH(task, &supervisor->tasks, link)
			collect_if_running(task);
		rest_ns *= SWEEP_REST_FACTOR;
		break;
	}
	supervisor->needs_search = ret > 0;
	supervisor->next_search_ns = rest_ns ? monotonic_ns() + rest_ns : 0;
	return MIN(ret, 0);
}

int stops_collect(struct supervisor *supervisor)
{
	if (!supervisor->next_search_ns ||
	    monotonic_ns() >= supervisor->next_search_ns)
		return search_all(supervisor);
	/* Signals merge, so the one SIGCHLD may have stood for any number. */
	supervisor->needs_search = true;
	for (size_t i = 0; i < EXPECTED_MAX; i++)
		collect_if_running(
			task_find(supervisor, supervisor->expected[i]));
	return 0;
}

uint64_t stops_time_to_search(const struct supervisor *supervisor)
{
	uint64_t now;

	if (!supervisor->needs_search)
		return 0;
	now = monotonic_ns();
	return MAX(supervisor->next_search_ns, now + 1) - now;
}

/*
 * A leader's death is reported only once its threads have been reaped, so their
 * stops are collected meanwhile. While one of those waits in the queue to exit,
 * that report cannot come at all.
 */
static int await_leader(struct task *task)
{
	struct supervisor *supervisor = task->supervisor;

	for (int i = 0;
	     supervisor->task_count > FEW_TASKS && i < LEADER_POLLS &&
	     !collect_stop(supervisor, task->tid, WNOHANG);
	     i++)
		sched_yield();
	while (!task->queued) {
		int ret = collect_stop(supervisor, -1,
				       has_exiting_thread(task) ? WNOHANG : 0);

		if (ret < 0 || (!ret && !task_is_alive(task)))
			return -ESRCH;
		if (!ret)
			usleep(50);
	}
	return 0;
}

/* Wait until @task has a status. -ESRCH unless that is a stop. */
int task_await(struct task *task)
{
	int ret = 0;

	if (!task->queued && task->tid == task->process->pid)
		ret = await_leader(task);
	else if (!task->queued)
		ret = collect_stop(task->supervisor, task->tid, 0);
	return ret >= 0 && WIFSTOPPED(task->status) ? 0 : -ESRCH;
}
