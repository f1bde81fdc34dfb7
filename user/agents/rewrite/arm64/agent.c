// SPDX-License-Identifier: LGPL-2.1-or-later
/* AArch64 code is not rewritten, so there is no such agent. */
#include "agents/rewrite/agent.h"

static int refuse(struct error *error)
{
	return error_set(error, -EOPNOTSUPP,
			 "only x86-64 code can be rewritten");
}

int rewrite_agent_create(struct agent **agent, const struct plan *plan,
			 const struct rewrite_options *options,
			 struct error *error)
{
	(void)agent, (void)plan, (void)options;
	return refuse(error);
}

int rewrite_agent_check(struct agent *agent, const char *path,
			struct error *error)
{
	(void)agent, (void)path;
	return refuse(error);
}
