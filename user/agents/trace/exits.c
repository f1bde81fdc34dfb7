// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * What makes a thread rest is a loop, and what it does next may be rare. So the
 * ways out of the loops that it is in get breakpoints, which end the rest.
 */
#include "agents/trace/tracer.h"
#include "binary/loops.h"

#define EXITS_MAX 32
#define EXITS_PER_FRAME 8
#define FRAMES_MAX 6
/* Unwinding is dear, so a thread is taken to be in the same loops this long. */
#define SAME_LOOPS_NS (100 * MILLISECOND)
#define BACKOFF_MAX 255

/* Hits and unwindings have a budget too, or short loops would never rest. */
static const struct rate exit_rate = { 32, 50 * MILLISECOND };

struct loop_exit {
	uint64_t address;
	/* An inner loop's is hit after every rest, so it is set less often. */
	unsigned int backoff, to_skip;
	bool set;
};

struct loop_exits {
	uint64_t generation; /* of the objects that the addresses are in */
	uint64_t found_ns;
	unsigned int count;
	struct loop_exit all[EXITS_MAX];
};

static const struct breakpoint_ops exit_ops;

static struct loop_exit *find_exit(struct loop_exits *exits, uint64_t address)
{
	for (unsigned int i = 0; exits && i < exits->count; i++)
		if (exits->all[i].address == address)
			return &exits->all[i];
	return NULL;
}

static int at_exit(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct loop_exit *exit = find_exit(thread->exits, address);

	breakpoint_clear(task, address, &exit_ops);
	thread->tracer->exits.spent++;
	if (exit) {
		/* Unless this keeps happening, it has gone on to other work. */
		if (!exit->backoff)
			thread->exits->found_ns = 0;
		exit->backoff = exit->to_skip =
			MIN(4 * exit->backoff + 3, BACKOFF_MAX);
		exit->set = false;
	}
	thread->resting = thread->streak = 0;
	interceptor_wake(agent, task, true);
	return traps_arm(thread);
}

static const struct breakpoint_ops exit_ops = { .before = at_exit };

static void add_exit(struct loop_exits *exits, struct loop_exits *earlier,
		     uint64_t address)
{
	const struct loop_exit *known = find_exit(earlier, address);
	struct loop_exit new = { .address = address };

	if (exits->count < EXITS_MAX && !find_exit(exits, address))
		exits->all[exits->count++] = known ? *known : new;
}

/* The loop may be in the function itself, or in any that leads to it. */
static void find_exits(struct traced_thread *thread, uint64_t pc)
{
	struct loop_exits exits = {
		.generation = task_space(thread->task)->generation,
		.found_ns = monotonic_ns()
	};
	uint64_t frames[FRAMES_MAX], linked[EXITS_PER_FRAME];
	unsigned int count = trace_unwind(thread, pc, frames, FRAMES_MAX);

	for (unsigned int i = 0; i < count; i++) {
		const struct object *object =
			task_object_at(thread->task, frames[i]);
		int found = -ENOENT;

		if (object)
			found = loops_find_exits(functions_of(thread, object),
						 frames[i] - object->bias,
						 linked, EXITS_PER_FRAME);
		/* Past code without tables, a frame is only a guess. */
		if (found < 0)
			break;
		if (i)
			add_exit(&exits, thread->exits, frames[i]);
		for (int n = 0; n < found; n++)
			add_exit(&exits, thread->exits,
				 object->bias + linked[n]);
	}
	*thread->exits = exits;
}

static void set_exit(struct traced_thread *thread, struct loop_exit *exit)
{
	if (exit->to_skip) {
		exit->to_skip--;
		return;
	}
	if (exit->set)
		exit->backoff = 0;
	exit->set = true;
	breakpoint_set(thread->task, exit->address, thread_agent(thread),
		       &exit_ops);
}

void exits_set(struct traced_thread *thread, uint64_t pc)
{
	struct tracer *tracer = thread->tracer;
	struct loop_exits *exits;

	if (HOST_ARCH != ARCH_X86 || tracer->is_beside_rewriter ||
	    !rate_limit_left(&tracer->exits, exit_rate))
		return;
	exits = thread->exits = thread->exits ?: calloc(1, sizeof(*exits));
	if (!exits)
		return;
	if (exits->generation != task_space(thread->task)->generation ||
	    monotonic_ns() - exits->found_ns > SAME_LOOPS_NS) {
		find_exits(thread, pc);
		tracer->exits.spent++;
	}
	for (unsigned int i = 0; i < exits->count; i++)
		set_exit(thread, &exits->all[i]);
}
