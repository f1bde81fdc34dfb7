// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A handler returns to the registers saved in its signal frame, which would
 * undo a change made while it ran. Nothing records where the frames are.
 *
 * A search of the stack can tell that there is none, which is quick and usual.
 * It cannot tell that what it finds is live: the frame of a handler that has
 * long returned may lie intact in a function's variables. So a frame is written
 * to only if unwinding leads to it, or when the task returns through it.
 */
#include "supervisor/signals/frames.h"

#include <sys/uio.h>

#include "supervisor/arch/arch.h"

/* A stack in the heap has no end that shows. */
#define GLANCE_BYTES (1 << 20)
#define SEARCH_BYTES (8 << 20)
#define CHUNK 16384
#define STACKS_MAX 16
#define CALLS_MAX 1000000

typedef ARRAY(struct signal_frame) frame_list;

/* In the heap, the signal stack of another thread may lie just above. */
static bool may_be_live(const struct signal_frame *frame, uint64_t sp)
{
	return frame->context >= sp &&
	       (is_on_signal_stack(frame, sp) ||
		!is_on_signal_stack(frame, frame->context));
}

/* Unlike /proc/PID/mem, this call stops at the guard page of the next stack. */
static ssize_t read_stack(const struct task *task, uint64_t address,
			  void *buffer, size_t size)
{
	struct iovec local = { buffer, size },
		     remote = { (void *)address, size };
	ssize_t got = process_vm_readv(task->tid, &local, 1, &remote, 1, 0);

	/* It is refused for a program that has made itself undumpable. */
	if (got < 0 && errno != EFAULT)
		return task_read_some(task, address, buffer, size);
	return got;
}

/* Append what looks like a frame above @sp. True if the stack has ended. */
static bool search_stack(const struct task *task, uint64_t sp, size_t limit,
			 frame_list *found)
{
	const struct frame_mark *mark = &arch_frame_mark;
	uint64_t start = sp & -(uint64_t)mark->alignment;
	uint32_t words[CHUNK / 4];

	for (uint64_t at = start; at < sp + limit; at += CHUNK) {
		size_t wanted = MIN(CHUNK, sp + limit - at);
		ssize_t size = read_stack(task, at, words, wanted);

		for (ssize_t i = mark->offset % mark->alignment; i + 4 <= size;
		     i += mark->alignment) {
			struct signal_frame frame;

			if (words[i / 4] == mark->magic &&
			    arch_find_frame(task, at + i - mark->offset,
					    &frame) &&
			    may_be_live(&frame, sp))
				array_append(found, frame);
		}
		if (size != (ssize_t)wanted)
			return true;
	}
	return false;
}

static bool may_be_in_handler(const struct task *task,
			      const struct call_frame *call)
{
	/* C libraries put a thread's own data at the top of its stack. */
	uint64_t sp = call_frame_sp(call), to_top = call->thread_pointer - sp;
	frame_list found CLEANUP_ARRAY = {};
	bool ended = search_stack(task, sp, MIN(to_top, GLANCE_BYTES), &found);

	return found.count || (!ended && to_top > GLANCE_BYTES);
}

/*
 * Append the frames that are proved live, the innermost first. Gives zero, or
 * the stack pointer beyond which nothing is known.
 */
static uint64_t find_live_frames(const struct task *task,
				 struct unwinder *unwinder, frame_list *live)
{
	struct call_frame call;
	int ret = 1;

	if (arch_innermost_call(task, &call) || !may_be_in_handler(task, &call))
		return 0;
	for (int i = 0; ret > 0 && i < CALLS_MAX; i++) {
		uint64_t context = arch_context_at_return(task, &call);
		struct signal_frame frame;

		if (!context)
			ret = unwinder_step(unwinder, task, &call);
		else if (!arch_read_frame(task, context, &frame) ||
			 array_append(live, frame) ||
			 arch_interrupted_call_frame(task, &frame, &call))
			ret = -EFAULT;
	}
	return ret ? call_frame_sp(&call) : 0;
}

/* Above @sp, and on the stacks that handlers on a signal stack interrupted. */
static void find_doubtful_frames(const struct task *task, uint64_t sp,
				 frame_list *doubtful)
{
	unsigned int stacks = 1;

	search_stack(task, sp, SEARCH_BYTES, doubtful);
	for (size_t i = 0; i < doubtful->count && stacks < STACKS_MAX; i++) {
		const struct signal_frame *frame = &doubtful->items[i];

		if (frame->interrupted_sp > frame->context &&
		    frame->interrupted_sp - frame->fp_image < CHUNK)
			continue;
		stacks++;
		search_stack(task, frame->interrupted_sp, SEARCH_BYTES,
			     doubtful);
	}
}

void frames_change(struct task *task, struct unwinder *unwinder,
		   const struct register_change *change)
{
	frame_list live CLEANUP_ARRAY = {}, doubtful CLEANUP_ARRAY = {};
	uint64_t unknown = find_live_frames(task, unwinder, &live);
	bool matters = false;

	frames_amend_returns(task, change);
	array_for_each(frame, &live)
		arch_change_frame(task, frame, change);
	if (unknown)
		find_doubtful_frames(task, unknown, &doubtful);
	array_for_each(frame, &doubtful)
		matters |= !fp_state_has(&frame->state, change);
	while (matters && doubtful.count)
		frames_change_on_return(task, &doubtful.items[--doubtful.count],
					change);
	for (size_t i = live.count; matters && i-- > 0;)
		frames_change_on_return(task, &live.items[i], change);
}

/* To read, a guess will do, if the registers are as a handler starts with. */
void frames_read_outermost(const struct task *task, struct unwinder *unwinder,
			   struct fp_state *state)
{
	struct fp_state initial = fp_state_initial(HOST_ARCH);
	frame_list live CLEANUP_ARRAY = {}, doubtful CLEANUP_ARRAY = {};
	uint64_t unknown = find_live_frames(task, unwinder, &live);

	if (unknown && HOST_ARCH == ARCH_X86 &&
	    !memcmp(state->control, initial.control, sizeof(initial.control)))
		find_doubtful_frames(task, unknown, &doubtful);
	if (live.count)
		*state = live.items[live.count - 1].state;
	else if (doubtful.count)
		*state = doubtful.items[doubtful.count - 1].state;
}
