/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_PROCESS_H
#define FPMODE_CONTROL_PROCESS_H

#include "base/proc.h"
#include "control/backend.h"
#include "mode/mode.h"
#include "supervisor/requests/get_set.h"

struct process_target {
	pid_t pid;
	pid_t tid; /* zero for every thread */
	enum backend backend;
};

/* Append the target's threads to @threads, in the order of their tids. */
int process_get(const struct process_target *target, thread_list *threads,
		struct error *error);

/* plan_for_host(), and refuse a mode that no running process could take. */
int process_resolve_mode(const struct mode *mode, struct plan *plan,
			 struct error *error);

/* process_set() had to use ptrace, and nothing stays behind to keep the mode. */
#define SET_UNTIL_EXEC 1

int process_set(const struct process_target *target, const struct mode *mode,
		struct error *error);

/* The ways in which a process may lose a mode that has been set. */
enum set_caveat {
	CAVEAT_JVM = 0x1,
	CAVEAT_CONTEXTS = 0x2, /* it switches between contexts */
};

unsigned int process_caveats(pid_t pid, const struct plan *plan);

/*
 * The threads of the processes that are not in the default mode, or of @all
 * that the caller may debug. Only the module can tell without stopping them.
 */
int process_list(bool all, thread_list *threads, struct error *error);

/*
 * Call @visit for each descendant of @pid, parents first. That includes those
 * that a process starts before it has been visited itself.
 */
int process_for_each_descendant(pid_t pid,
				void (*visit)(pid_t pid, void *context),
				void *context);

#endif
