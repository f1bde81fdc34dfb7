/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_QUIET_AGENT_H
#define FPMODE_AGENTS_QUIET_AGENT_H

#include "base/error.h"
#include "isa/operation.h"
#include "supervisor/agent.h"

struct quiet_options {
	unsigned int ignored; /* a set of enum ignored_control */
	/* The notice is "FILE ran AVX-512 instructions that @consequence". */
	const char *consequence;
	bool attached; /* to a running process, which must outlive us */
};

/*
 * Add to @list the agent that gives a NOTICE_ESCAPE for each file in which such
 * an instruction runs. Nothing is added where this processor could not run one.
 */
int quiet_agent_add(struct agent_list *list, struct quiet_options options,
		    struct error *error);

#endif
