// SPDX-License-Identifier: LGPL-2.1-or-later
/* No AArch64 code is rewritten, so it has no sites to watch. */
#include "agents/witness/agent.h"

int witness_agent_add(struct agent_list *list, struct witness_log *log,
		      struct error *error)
{
	(void)list, (void)log;
	return error_set(error, -EOPNOTSUPP, "only x86-64 code can be watched");
}
