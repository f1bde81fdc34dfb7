// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * HotSpot enters Java code through a stub that it generates, which loads its
 * own MXCSR and so turns our traps off. A breakpoint there turns them on again.
 */
#include "agents/trace/tracer.h"
#include "supervisor/space/reloads.h"

/* Starting a JVM takes most of the burst. */
static const struct rate stub_hits = { 4096, 2 * MILLISECOND };

static const struct breakpoint_ops stub_ops;

static int after_stub(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);

	if (!rate_limit_take(&space_of(agent, task)->jvm_hits, stub_hits, 1)) {
		breakpoint_clear(task, address, &stub_ops);
		thread->tracer->log->masked |= thread->armed;
	}
	return traps_arm(thread);
}

static const struct breakpoint_ops stub_ops = { .after = after_stub };

/* It is the first code that a JVM makes. */
static uint64_t find_stub(const struct task *task)
{
	reload_list reloads CLEANUP_ARRAY = {};

	reloads_find(&reloads, task->tid, false);
	return reloads.count ? reloads.items->instruction : 0;
}

void jvm_follow(struct traced_thread *thread)
{
	struct traced_space *space =
		space_of(thread_agent(thread), thread->task);

	if (!space->has_jvm || !thread->tracer->trapped ||
	    thread->task->process->compat)
		return;
	space->jvm_stub = space->jvm_stub ?: find_stub(thread->task);
	if (space->jvm_stub && rate_limit_left(&space->jvm_hits, stub_hits))
		breakpoint_set(thread->task, space->jvm_stub,
			       thread_agent(thread), &stub_ops);
}
