/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_LAUNCH_H
#define FPMODE_CONTROL_LAUNCH_H

#include <limits.h>

#include "agents/rewrite/agent.h"
#include "control/backend.h"
#include "mode/mode.h"
#include "supervisor/supervisor.h"

/*
 * To start a program under a mode, fill in the first group of fields and call
 * launch_prepare(), launch_add_agents(), and launch_exec() or launch_child().
 */
struct launch {
	const struct mode *mode;
	char *const *argv;
	enum backend backend;
	bool always_supervise; /* to get notices even where the module is used */
	bool is_traced, is_counted; /* by fpmode trace, and with --count */
	bool is_local; /* as if --only named every place: see plan_make_local() */
	notice_fn *notice; /* optional */
	void *context;
	struct rewrite_options rewrite;
	bool is_debugged; /* by the gdb at the other end of @keep_fd */
	void (*report_trap)(struct task *task); /* see launch_report_traps() */
	int keep_fd; /* above 2: stays open in the supervisor, for callbacks */

	struct plan plan; /* with what an enclosing run has set */
	char path[PATH_MAX]; /* PROG's file */
	struct agent_list agents; /* the caller may add its own */
	bool is_selected; /* the mode is meant for PROG itself */
	bool nested; /* a supervisor is tracing this process */
	bool has_module;
	bool is_jvm; /* PROG itself */
	bool exec_failed; /* the error is about PROG: exit 126 or 127 */
};

/* Resolve the mode, find PROG, and refuse what either cannot take. */
int launch_prepare(struct launch *launch, struct error *error);

/* A value for SETTING_SEED, from the system's entropy. */
uint32_t seed_draw(void);

/* Refuse --only and --skip where nothing is rewritten. */
int launch_check_scope(const struct launch *launch, struct error *error);

/* Whether the plan needs the program's memory. */
bool launch_needs_agents(const struct launch *launch);
int launch_add_agents(struct launch *launch, struct error *error);

/* Whether a supervisor could tell where PROG dies of a trap, and have it do so. */
bool launch_may_trap(const struct launch *launch);
void launch_report_traps(struct launch *launch);

/*
 * Become the program; returns only on failure. A supervisor, if one is needed,
 * is a detached copy of this process, which must have one thread. So callbacks
 * see its memory as it is now, and answer through keep_fd or a shared mapping.
 */
int launch_exec(struct launch *launch, struct error *error);

/*
 * Start the program as a child, supervised by this process. The caller goes on
 * with supervisor_run() and supervisor_destroy(). Returns the child's pid.
 */
pid_t launch_child(struct launch *launch, struct supervisor **supervisor,
		   struct error *error);

/*
 * Given as `fpmode run --report-fd=N`, this descriptor is closed once the
 * program runs. Otherwise it gets the negative errno, a space and the message.
 */
#define REPORT_OPTION "report-fd"

/*
 * caches.c: set the environment so that Python keeps no constants that it has
 * folded, and Go neither keeps nor replays a test. A second call changes nothing.
 */
int caches_guard(struct error *error);

/*
 * Also have Python compile every module anew, and so fold its constants in the
 * mode. That makes imports several times slower. Fails without memory.
 */
int caches_bypass(void);

/* Word the failure to execute PROG, and give @ret. */
int launch_exec_error(struct launch *launch, int ret, struct error *error);

/* 126 or 127 if PROG could not be executed, and otherwise 125. */
int launch_exit_status(const struct launch *launch, int ret);

#endif
