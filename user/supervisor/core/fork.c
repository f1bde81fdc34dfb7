// SPDX-License-Identifier: LGPL-2.1-or-later
/* New threads and processes. */
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"
#include "supervisor/space/reloads.h"

#define ORPHAN_WAIT_NS 200000000

static int inherit(struct task *child, const struct task *parent,
		   bool is_thread)
{
	struct process *process = parent->process;

	if (!is_thread) {
		process = process_create(child->tid, process->executable);
		if (!process)
			return -ENOMEM;
		process->creator = parent->tid;
		process->compat = parent->process->compat;
		process->selected = parent->process->selected;
		process->reloads = parent->process->reloads;
		process->dispositions = parent->process->dispositions;
		memcpy(process->auxv, parent->process->auxv,
		       sizeof(process->auxv));
	}
	child->deadline_ns = 0;
	child->policy = parent->policy;
	child->in_force = parent->in_force;
	child->pending = parent->child_missed;
	task_join(child, process);
	return is_thread ? 0 : frames_inherit(child, parent);
}

/* Zero if the two have the same memory, and negative if that cannot be told. */
long memory_compare(pid_t a, pid_t b)
{
	return syscall(SYS_kcmp, a, b, KCMP_VM, 0, 0);
}

/* Container profiles refuse kcmp(); the kind of event is then the best guide. */
static bool shares_memory(const struct task *parent, const struct task *child)
{
	long order = memory_compare(parent->tid, child->tid);

	if (order < 0)
		return stop_event(parent->status) == PTRACE_EVENT_VFORK;
	return !order;
}

static int inherit_space(struct task *parent, struct task *child, bool shared)
{
	int ret = process_open_files(child->process);

	if (ret == -EACCES)
		ret = open_undumpable_child(child);
	return ret ?: space_inherit(parent, child, shared);
}

/* Whatever becomes of the child, the parent goes on. */
static void show_to_agents(struct task *parent, struct task *child)
{
	bool is_thread = child->process == parent->process;
	bool shared = is_thread || shares_memory(parent, child);
	int ret = is_thread ? 0 : inherit_space(parent, child, shared);

	/* Workers tend to block signals, so this is the last chance to look. */
	if (is_thread && !child->process->dispositions.followed)
		dispositions_read(child);
	if (!ret) {
		call_agents(child, new_task);
		call_agents(parent, spawn, child, shared);
		return;
	}
	space_leave(child);
	if (ret != -ESRCH || !task_was_killed(child))
		task_kill(child, "its memory cannot be reached");
}

static struct task *find_child(struct supervisor *supervisor, pid_t tid)
{
	/* Failure means that it has died and been reaped already. */
	if (!task_find(supervisor, tid) &&
	    collect_stop(supervisor, tid, WNOHANG) == 0)
		return task_create(supervisor, tid);
	return task_find(supervisor, tid);
}

int serve_spawn(struct task *parent)
{
	long tid = task_event_message(parent);
	struct task *child;
	bool is_thread;
	int ret;

	if (tid < 0)
		return (int)tid;
	child = find_child(parent->supervisor, (pid_t)tid);
	if (!child || child->process)
		return 0;
	is_thread = !syscall(SYS_tgkill, parent->process->pid, tid, 0) ||
		    errno != ESRCH;
	if (is_thread)
		reloads_follow(parent);
	ret = inherit(child, parent, is_thread);
	parent->child_missed = (struct register_change){ 0 };
	if (ret) {
		kill(child->tid, SIGKILL);
		task_destroy(child);
	} else if (task_space(parent) && !task_await(child)) {
		show_to_agents(parent, child);
		if (parent->debugged)
			debugger_note_spawn(parent, child);
	}
	return 0;
}

/* Their stops stay in the queue, and then find the child claimed already. */
void task_settle_forks(struct task *task)
{
	struct task *sibling;

	task_stop_siblings(task);
	for_each_thread(sibling, task->process)
		if (sibling != task && sibling->queued &&
		    is_spawn_stop(sibling->status))
			serve_spawn(sibling);
}

/* The agents cannot set it up without its parent. */
static void take_in_orphan(struct task *orphan)
{
	struct supervisor *supervisor = orphan->supervisor;
	struct process *process = process_create(orphan->tid, "");

	if (!process || agents_are_essential(supervisor))
		kill(orphan->tid, SIGKILL);
	if (!process)
		return;
	if (supervisor->options.plan && supervisor->anything_selected)
		orphan->policy = orphan->in_force =
			supervisor->options.plan->registers;
	task_join(orphan, process);
	process->compat = arch_is_compat(orphan);
}

/* Whether any thread of @pid may be on its way to reporting a child. */
static bool may_be_forking(const struct supervisor *supervisor, pid_t pid)
{
	const struct task *leader = task_find(supervisor, pid), *task;

	if (!leader || !leader->process)
		return false;
	for_each_thread(task, leader->process) {
		struct proc_status status;

		if (!proc_status(task->tid, &status) &&
		    strchr("RDt", status.state))
			return true;
	}
	return false;
}

/*
 * A thread that is killed as it forks never reports its child, which would stay
 * stopped for ever. Gives the time until the next look, or zero if none is due.
 */
uint64_t rescue_unclaimed(struct supervisor *supervisor)
{
	struct task *next;

	for (struct task *child = LIST_FIRST(&supervisor->unclaimed); child;
	     child = next) {
		uint64_t now = monotonic_ns();
		struct proc_status status;

		next = LIST_NEXT(child, link);
		child->deadline_ns = child->deadline_ns ?: now + ORPHAN_WAIT_NS;
		if (now < child->deadline_ns)
			continue;
		child->deadline_ns = 0;
		if (!WIFSTOPPED(child->status) ||
		    proc_status(child->tid, &status))
			task_destroy(child);
		else if (status.tgid == child->tid &&
			 !may_be_forking(supervisor, status.parent))
			take_in_orphan(child);
	}
	return LIST_EMPTY(&supervisor->unclaimed) ? 0 : ORPHAN_WAIT_NS;
}
