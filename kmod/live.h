/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_LIVE_H
#define FPMODE_LIVE_H

#include "registers.h"

struct fpmode_record;
struct task_struct;

struct fpmode_report {
	struct fpmode_state state;
	struct fpmode_change policy;
	bool dormant;
};

int fpmode_live_read(struct task_struct *task, struct fpmode_report *report);

/* Changes @task, or every thread of its process. It cannot exec meanwhile. */
int fpmode_live_set(struct task_struct *task, bool whole_process,
		    const struct fpmode_change *change);

/*
 * Puts what is pending into the registers. @record is current's, and locked.
 * Only for a probe, whose place in the kernel is known.
 */
void fpmode_live_flush_current(struct fpmode_record *record);

/* The same for @task, if it is asleep. False if something is left pending. */
bool fpmode_live_flush_sleeper(struct task_struct *task);

void fpmode_live_fork(struct task_struct *child);
void fpmode_live_switch_to(struct task_struct *next);

/* Leaves no promised change behind in a record. */
void fpmode_live_exit(void);

#endif
