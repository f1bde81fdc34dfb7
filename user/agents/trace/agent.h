/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_TRACE_AGENT_H
#define FPMODE_AGENTS_TRACE_AGENT_H

#include "agents/rewrite/agent.h"
#include "agents/trace/log.h"

struct trace_options {
	unsigned int events;
	bool count; /* subnormals, through the rewriter */
	bool attached; /* the program is to run on without the supervisor */
	const struct plan *plan; /* may be NULL; must outlive the agent */
};

/* The agent fills in @log, which must outlive it. */
int trace_agent_create(struct agent **agent,
		       const struct trace_options *options,
		       struct trace_log *log, struct error *error);

/* For options.count: what to create the rewriting agent with. */
int trace_agent_rewrite_options(struct agent *agent,
				struct rewrite_options *options);

#endif
