/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_HOLD_AGENT_H
#define FPMODE_AGENTS_HOLD_AGENT_H

#include "mode/plan.h"
#include "supervisor/agent.h"

/* The agent for plan->held. @plan must outlive it. */
int hold_agent_create(struct agent **agent, const struct plan *plan,
		      struct error *error);

#endif
