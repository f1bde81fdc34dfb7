/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_LIVE_H
#define FPMODE_LIVE_H

#include "registers.h"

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

void fpmode_live_fork(struct task_struct *child);
void fpmode_live_switch_to(struct task_struct *next);

/* Leaves no promised change behind in a record. */
void fpmode_live_exit(void);

#endif
