/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_WITNESS_AGENT_H
#define FPMODE_AGENTS_WITNESS_AGENT_H

/* The agent that records the operands and results of a few instructions. */
#include "base/error.h"
#include "supervisor/agent.h"

/* Addresses are as linked. */
struct watched_site {
	uint64_t object; /* as witness_log.object_id() gives it */
	uint64_t address;
	uint64_t product; /* the multiplication that may be fused into it, or zero */
};

struct seen_number {
	long double value; /* with any excess precision */
	uint64_t bits; /* as its register or memory would have it */
	uint8_t size; /* in bytes; zero if it could not be seen */
	bool is_integer;
};

#define FORM_MAX 32

/* One lane of one execution. */
struct seen_operation {
	uint64_t thread; /* the same in each run, if the threads start in one order */
	uint32_t site; /* an index */
	uint32_t execution; /* of that site in that thread, from 1 */
	char form[FORM_MAX]; /* as "# - #", with a # for each operand */
	struct seen_number operands[3], result;
	struct seen_number
		factors[2]; /* at the latest run of the site's product */
};

/* It lies in memory that the caller shares with the supervisor. */
struct witness_log {
	const struct watched_site *sites;
	size_t site_count;
	uint64_t (*object_id)(const char *path);
	size_t room; /* the program runs on unwatched once it is full */
	size_t count;
	struct seen_operation seen[];
};

/* It goes after the rewriting agent. */
int witness_agent_add(struct agent_list *list, struct witness_log *log,
		      struct error *error);

#endif
