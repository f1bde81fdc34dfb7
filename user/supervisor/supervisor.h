/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SUPERVISOR_H
#define FPMODE_SUPERVISOR_SUPERVISOR_H

/* The supervisor, as the layers above it start and drive it. */
#include "mode/plan.h"
#include "supervisor/agent.h"

struct supervisor_options {
	const struct plan *plan; /* must outlive the supervisor */
	bool beside_module; /* the module holds the same policy */
	int debugger_fd; /* above 2: a stream to the gdb that is to have PROG */
	struct agent_list agents; /* asked in this order */
	/* trap_report(), from a program that links a decoder; or NULL. */
	void (*report_trap)(struct task *task);
	notice_fn *notice;
	void *context;
};

/* The supervisor works in the calling thread, and waits for any child. */
int supervisor_create(struct supervisor **supervisor,
		      const struct supervisor_options *options);

/* Destroys the agents too. */
void supervisor_destroy(struct supervisor *supervisor);

/* Seize a launcher whose next exec is PROG. */
int supervisor_seize_launcher(struct supervisor *supervisor, pid_t pid);

/* Serve that launcher until it has executed PROG, or has died. */
void supervisor_await_exec(struct supervisor *supervisor);

/* Seize every thread of a running process; calls agent_ops.adopt. */
int supervisor_adopt(struct supervisor *supervisor, pid_t pid,
		     struct error *error);

/*
 * Serve stops until no task is left, and return zero. If one of the signals in
 * @stop_signals arrives first, return its number: the caller may
 * go on, or call supervisor_detach().
 */
int supervisor_run(struct supervisor *supervisor, const sigset_t *stop_signals);

/* Let every task run on untraced; calls agent_ops.detach. */
void supervisor_detach(struct supervisor *supervisor);

/* How the first process ended, as from waitpid(); -1 while it has not. */
int supervisor_exit_status(const struct supervisor *supervisor);

#endif
