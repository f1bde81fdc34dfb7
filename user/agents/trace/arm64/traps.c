// SPDX-License-Identifier: LGPL-2.1-or-later
/* Most AArch64 processors cannot trap, and no AArch64 code is rewritten to count. */
#include "agents/trace/tracer.h"

uint32_t traps_wanted(const struct traced_thread *thread
		      __attribute__((unused)))
{
	return 0;
}

int traps_disarm(struct traced_thread *thread, struct fp_state *state)
{
	return task_get_fp(thread->task, state);
}

int traps_arm(struct traced_thread *thread __attribute__((unused)))
{
	return 0;
}

void traps_adopt(struct traced_thread *thread, const struct fp_state *before,
		 const struct fp_state *after, bool may_be_ours)
{
	(void)thread, (void)before, (void)after, (void)may_be_ours;
}

int trace_agent_rewrite_options(struct agent *agent,
				struct rewrite_options *options)
{
	(void)agent, (void)options;
	return 0;
}

int counters_harvest(struct traced_thread *thread, bool keep)
{
	(void)thread, (void)keep;
	return 0;
}
