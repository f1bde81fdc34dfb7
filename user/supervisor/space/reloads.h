/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_RELOADS_H
#define FPMODE_SUPERVISOR_SPACE_RELOADS_H

#include "supervisor/task.h"

/* A generated instruction that loads MXCSR from a fixed address. */
struct reload {
	uint64_t instruction;
	uint64_t constant;
	uint32_t value; /* as it was found */
};

typedef ARRAY(struct reload) reload_list;

/* These need the right to debug the process, but do not stop it. */

/* In the order of their addresses. None if the process cannot be read. */
void reloads_find(reload_list *reloads, pid_t pid, bool compat);

/*
 * Keep those that bring back the mode @mxcsr, as against choosing another for a
 * moment. Gives false, and keeps them all, if there are none.
 */
bool reloads_keep(reload_list *reloads, uint32_t mxcsr);

/* Each constant gets its value with @change made, but for the traps. */
int reloads_change(const reload_list *reloads, pid_t pid,
		   const struct register_change *change);

/* Whether any of the process's constants has that. */
bool reloads_have(pid_t pid, bool compat, const struct register_change *change);

/* Whether @change would enable a trap of MXCSR, or else would change the rest. */
bool change_enables_traps(const struct register_change *change);
bool change_concerns_reloads(const struct register_change *change);

/* For the core: @task is starting a thread. */
void reloads_follow(struct task *task);

#endif
