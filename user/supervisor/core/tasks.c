// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tasks that the supervisor knows, and the queue of their stops. */
#include <search.h>

#include "base/proc.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"

struct task *task_find(const struct supervisor *supervisor, pid_t tid)
{
	struct task **node =
		tfind(&tid, &supervisor->tasks_by_tid, compare_tids);

	return node ? *node : NULL;
}

/* The new task is unclaimed until it joins a process. */
struct task *task_create(struct supervisor *supervisor, pid_t tid)
{
	struct task *task = record_create(supervisor, DATA_OF_TASK,
					  sizeof(*task),
					  offsetof(struct task, data));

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
	supervisor->task_count++;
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
	process->staying++;
	LIST_INSERT_HEAD(&process->tasks, task, thread_link);
	LIST_REMOVE(task, link);
	LIST_INSERT_HEAD(&supervisor->tasks, task, link);
	if (task->queued)
		TAILQ_INSERT_TAIL(&supervisor->stops, task, queue_link);
}

static void forget_task(struct task *task)
{
	for_each_agent(agent, task->supervisor) {
		if (agent->ops->forget_task)
			agent->ops->forget_task(agent, task);
		memset(task->data[agent->slot], 0,
		       agent->ops->data_size[DATA_OF_TASK]);
	}
	task->syscall_tracers = task->interrupters = 0;
	task->process->staying += task->exiting;
	task->in_sigaction = task->exiting = false;
	task->delivering = 0;
	task->mask_record = 0;
	task->trap.code = 0;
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
	process->selected = process->first = false;
	process->ending = process->is_dying = false;
}

static void leave_process(struct task *task)
{
	struct process *process = task->process;

	if (LIST_FIRST(&process->tasks) != task ||
	    LIST_NEXT(task, thread_link)) {
		forget_task(task);
		LIST_REMOVE(task, thread_link);
		process->staying--;
		return;
	}
	process_forget_image(task);
	free(process->executable);
	free(process);
}

void task_destroy(struct task *task)
{
	task_dequeue(task);
	if (task->debugged)
		debugger_forget(task);
	if (task->process)
		leave_process(task);
	task_forget_registers(task);
	tdelete(task, &task->supervisor->tasks_by_tid, compare_tids);
	LIST_REMOVE(task, link);
	task->supervisor->task_count--;
	free(task);
}

/* A later status replaces an unserved one: the task has been killed since. */
void task_queue(struct task *task, int status)
{
	if (!task->queued && task->process)
		TAILQ_INSERT_TAIL(&task->supervisor->stops, task, queue_link);
	task_forget_registers(task);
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
