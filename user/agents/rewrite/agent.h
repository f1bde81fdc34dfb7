/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_AGENT_H
#define FPMODE_AGENTS_REWRITE_AGENT_H

/* The agent that carries out the arithmetic settings, by rewriting code. */
#include "mode/plan.h"
#include "supervisor/agent.h"

struct pass;

/* An instruction that a pass changes. */
struct rewrite_site {
	const char *object; /* the path of its ELF file */
	uint64_t address; /* as linked, so the same in every run */
	bool c_library; /* in libc, libm or the loader, also when static */
	/* Only for changed(); as in struct changed_site. */
	uint64_t product;
	uint32_t guesses;
	const char *callee;
	bool is_cpuid;
};

/*
 * The callbacks are optional, and run in the supervisor's process. They hear of
 * a function's sites when it first runs.
 */
struct rewrite_options {
	/* False leaves the site alone, like --skip. */
	bool (*allow)(const struct rewrite_site *site, void *context);
	/* The site has been changed: at least once, but not for each process. */
	void (*changed)(const struct rewrite_site *site, void *context);
	void *context;
	/* Run the same code, but leave every result as it is natively. */
	bool is_placebo;
	/* A pass to run before those of the mode, or NULL. */
	const struct pass *pass;
	/*
	 * Bytes for it at THREAD_EXTRA in each thread's area. They start as
	 * zero, but a new thread may be given those of one that has ended.
	 */
	size_t thread_size;
};

/* The agent for plan->arithmetic, ->only and ->skip. @plan must outlive it. */
int rewrite_agent_create(struct agent **agent, const struct plan *plan,
			 const struct rewrite_options *options,
			 struct error *error);

/* Refuse a program whose own arithmetic cannot be told from its C library's. */
int rewrite_agent_check(struct agent *agent, const char *path,
			struct error *error);

#endif
