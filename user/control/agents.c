// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Creates the agents that a plan needs. This is a file of its own so that the
 * launcher, which never calls it, links no decoder.
 */
#include "agents/hold/agent.h"
#include "control/launch.h"
#include "supervisor/debug/death.h"

int launch_add_agents(struct launch *launch, struct error *error)
{
	struct agent_list *list = &launch->agents;
	int ret = 0;

	if (plan_rewrites(&launch->plan)) {
		ret = rewrite_agent_create(&list->agents[list->count],
					   &launch->plan, &launch->rewrite,
					   error);
		list->count += !ret;
		if (!ret && launch->is_selected)
			ret = rewrite_agent_check(list->agents[list->count - 1],
						  launch->path, error);
	}
	if (!ret && plan_holds(&launch->plan)) {
		ret = hold_agent_create(&list->agents[list->count],
					&launch->plan, error);
		list->count += !ret;
	}
	return ret;
}

void launch_report_traps(struct launch *launch)
{
	launch->report_trap = trap_report;
}
