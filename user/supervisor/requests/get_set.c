// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads and changes the threads of a process that is stopped for a moment. */
#include <pthread.h>

#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

#define PAUSE_MAX_US 200000 /* the pauses then add up to a second */

static bool is_alive(const struct task *task)
{
	return !task->queued || WIFSTOPPED(task->status);
}

struct service {
	const struct live_request *request;
	thread_list *threads;
	struct unwinder *unwinder;
};

/* These give the number of threads that they served. */
static int change_thread(struct service *service, struct task *task)
{
	const struct register_change *change = &service->request->change;
	struct thread_state awake = { .pid = task->process->pid,
				      .tid = task->tid };

	register_change_merge(&task->policy, change);
	register_change_merge(&task->in_force, change);
	register_change_merge(&task->pending, change);
	if (!task_is_stopped(task))
		return 1;
	if (!arch_was_asleep(task) && array_append(service->threads, awake))
		return -ENOMEM;
	/* The new thread has a copy of the registers from before. */
	if (is_spawn_stop(task->status))
		register_change_merge(&task->child_missed, change);
	if (stop_event(task->status) != PTRACE_EVENT_EXEC &&
	    !task_settle(task, service->unwinder))
		call_agents(task, changed, change);
	return 1;
}

static int read_thread(struct service *service, struct task *task)
{
	struct thread_state state = {
		.pid = task->process->pid,
		.tid = task->tid,
		.dormant = !task->process->selected &&
			   register_change_is_empty(&task->in_force),
		.policy = task->policy,
	};

	if (!task_is_stopped(task) || task_settle(task, service->unwinder) ||
	    task_get_fp(task, &state.registers))
		return 0;
	call_agents(task, shown, &state.registers);
	if (service->request->past_handlers)
		frames_read_outermost(task, service->unwinder,
				      &state.registers);
	if (task->supervisor->options.plan)
		state.arithmetic = task->supervisor->options.plan->arithmetic;
	/* It has yet to be given its mode. */
	if (stop_event(task->status) == PTRACE_EVENT_EXEC)
		fp_state_apply(&state.registers, &task->policy);
	return array_append(service->threads, state) ?: 1;
}

/* Every thread that @request names and that can stop has its stop in the queue. */
int live_serve(struct process *process, const struct live_request *request,
	       thread_list *threads, struct error *error)
{
	struct unwinder unwinder CLEANUP(unwinder_free) = {};
	struct service service = { request, threads, &unwinder };
	bool reading = register_change_is_empty(&request->change);
	bool asleep = false, stays;
	struct task *task;
	int served = 0;

	if (HOST_ARCH == ARCH_ARM64 && process->compat)
		return error_set(
			error, -ENOEXEC,
			"only the module can reach a 32-bit Arm program");
	for_each_thread(task, process) {
		int ret;

		if ((request->tid && task->tid != request->tid) ||
		    !is_alive(task))
			continue;
		task_adopt(task);
		asleep |= !task_is_stopped(task) && task_is_alive(task);
		ret = (reading ? read_thread : change_thread)(&service, task);
		if (ret < 0)
			return error_no_memory(error);
		served += ret;
	}
	/* A supervisor stays, and makes the change when the thread wakes. */
	stays = LIST_FIRST(&process->tasks)->supervisor->root;
	if (asleep && (reading ? !served : !stays))
		return error_set(
			error, -EAGAIN,
			"a thread in uninterruptible sleep was not reached; try again, or load the module");
	if (!served)
		return error_set(error, -ESRCH, "no such %s",
				 request->tid ? "thread" : "process");
	return 0;
}

struct visit {
	const struct live_request *request;
	thread_list *threads;
	struct error *error;
	int result;
};

/* We are about to leave, so nobody would catch such a handler's return. */
static pid_t find_doubtful_thread(const struct process *process)
{
	const struct task *task;

	for_each_thread(task, process)
		if (frames_may_undo_policy(task))
			return task->tid;
	return 0;
}

static pid_t visit_once(struct visit *visit)
{
	static const struct supervisor_options no_options;
	const struct live_request *request = visit->request;
	struct supervisor *supervisor;
	struct process *process;
	pid_t doubtful = 0;

	visit->result = supervisor_create(&supervisor, &no_options);
	if (visit->result)
		return 0;
	process = process_seize(supervisor, request, &visit->result,
				visit->error);
	if (process)
		visit->result = live_serve(process, request, visit->threads,
					   visit->error);
	if (process && !visit->result)
		doubtful = find_doubtful_thread(process);
	supervisor_detach(supervisor);
	supervisor_destroy(supervisor);
	return doubtful;
}

/* Most handlers are soon over, and most threads soon somewhere else. */
static void *visit_process(void *argument)
{
	struct visit *visit = argument;
	size_t first = visit->threads->count;
	pid_t doubtful = visit_once(visit);

	for (unsigned int pause_us = 100; doubtful && pause_us < PAUSE_MAX_US;
	     pause_us += pause_us / 4) {
		usleep(pause_us);
		visit->threads->count = first;
		doubtful = visit_once(visit);
	}
	if (doubtful)
		visit->result = error_set(
			visit->error, -EAGAIN,
			"thread %d may be in a signal handler, whose return would undo the change, and its code has no unwind tables to tell; try again, load the module, or start the program with 'fpmode run'",
			doubtful);
	return NULL;
}

/*
 * A tracer is a thread. One of our own sees none of the caller's children, and
 * its end frees even a task that could not be stopped.
 */
int live_attach(const struct live_request *request, thread_list *threads,
		struct error *error)
{
	struct visit visit = { request, threads, error, 0 };
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int ret;

	error_format(error, "out of memory");
	sigfillset(&all);
	pthread_attr_init(&attributes);
	ret = pthread_attr_setsigmask_np(&attributes, &all);
	if (!ret)
		ret = pthread_create(&thread, &attributes, visit_process,
				     &visit);
	pthread_attr_destroy(&attributes);
	if (ret)
		return error_set(error, -ret, "cannot start a thread: %s",
				 strerror(ret));
	pthread_join(thread, NULL);
	return visit.result;
}

int thread_list_write(const thread_list *threads, int file, struct error *error)
{
	size_t size = threads->count * sizeof(*threads->items);

	if (write(file, threads->items, size) != (ssize_t)size)
		return error_set(error, last_error(),
				 "cannot pass the threads on: %m");
	return 0;
}

int thread_list_read(thread_list *threads, int file)
{
	struct thread_state state;

	for (off_t at = 0;
	     pread(file, &state, sizeof(state), at) == sizeof(state);
	     at += sizeof(state))
		if (array_append(threads, state))
			return -ENOMEM;
	return 0;
}
