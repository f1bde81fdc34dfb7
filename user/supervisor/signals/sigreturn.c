// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Catches a handler's return, which proves its frame live. A task stops at each
 * system call for as long as it has a return that is awaited.
 */
#include "supervisor/arch/arch.h"

struct awaited_return {
	struct signal_frame frame;
	struct register_change change;
};

static struct awaited_return *find_return(const struct task *task,
					  uint64_t context)
{
	array_for_each(each, &task->returns)
		if (each->frame.context == context)
			return each;
	return NULL;
}

/* Give the change that was to be made at @context, and no longer await it. */
static struct register_change take_return(struct task *task, uint64_t context)
{
	struct awaited_return *taken = find_return(task, context);
	struct register_change change = { 0 };

	if (!taken)
		return change;
	change = taken->change;
	array_remove(&task->returns, taken);
	return change;
}

void frames_change_on_return(struct task *task,
			     const struct signal_frame *frame,
			     const struct register_change *change)
{
	struct awaited_return awaited = { *frame,
					  take_return(task, frame->context) };

	register_change_merge(&awaited.change, change);
	if (array_append(&task->returns, awaited))
		task_notice(
			task, NOTICE_ESCAPE,
			"out of memory, so a signal handler of thread %d may return to an old mode",
			task->tid);
}

void frames_amend_returns(struct task *task,
			  const struct register_change *change)
{
	array_for_each(each, &task->returns)
		register_change_merge(&each->change, change);
}

int frames_inherit(struct task *child, const struct task *parent)
{
	if (!parent->returns.count)
		return 0;
	return array_copy(&child->returns, &parent->returns);
}

static bool read_new_frame(const struct task *task, struct signal_frame *frame)
{
	return arch_read_frame(task, arch_context_at_handler(task), frame);
}

/*
 * Once one return is awaited, so are those of the handlers within it: they tell
 * which stack the task is on.
 */
void frames_enter_handler(struct task *task)
{
	static const struct register_change nothing;
	struct signal_frame frame;

	if (!task->returns.count || !read_new_frame(task, &frame))
		return;
	take_return(task, frame.context);
	frames_change_on_return(task, &frame, &nothing);
}

void frames_change_until_return(struct task *task,
				const struct register_change *change)
{
	struct register_change undo;
	struct signal_frame frame;
	struct fp_state changed;

	if (!read_new_frame(task, &frame) || fp_state_has(&frame.state, change))
		return;
	changed = frame.state;
	fp_state_apply(&changed, change);
	undo = fp_state_difference(&changed, &frame.state);
	arch_change_frame(task, &frame, change);
	frames_change_on_return(task, &frame, &undo);
}

/* By longjmp() or an exception; or it was no live frame to begin with. */
static bool is_abandoned(const struct task *task,
			 const struct signal_frame *frame, uint64_t sp)
{
	struct signal_frame now;

	return sp > frame->context ||
	       (is_on_signal_stack(frame, frame->context) &&
		!is_on_signal_stack(frame, sp)) ||
	       !arch_read_frame(task, frame->context, &now);
}

void frames_serve_call(struct task *task, uint64_t number, uint64_t sp)
{
	uint64_t context = arch_context_of_sigreturn(task, number, sp);
	struct register_change change = take_return(task, context);
	struct signal_frame frame;

	if (context && arch_read_frame(task, context, &frame)) {
		arch_change_frame(task, &frame, &change);
		sp = frame.interrupted_sp;
	}
	while (task->returns.count &&
	       is_abandoned(task,
			    &task->returns.items[task->returns.count - 1].frame,
			    sp))
		task->returns.count--;
}

bool frames_may_undo_policy(const struct task *task)
{
	array_for_each(each, &task->returns) {
		struct register_change due = each->change;
		struct signal_frame now;

		for_each_register(r)
			due.mask[r] &= task->in_force.mask[r];
		if (arch_read_frame(task, each->frame.context, &now) &&
		    !fp_state_has(&now.state, &due))
			return true;
	}
	return false;
}
