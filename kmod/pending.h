/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_PENDING_H
#define FPMODE_PENDING_H

#include "record.h"

static inline bool fpmode_has_pending(const struct fpmode_record *record)
{
	return !fpmode_change_is_empty(&record->pending);
}

static inline bool fpmode_is_on_cpu(const struct task_struct *task)
{
	/* Pairs with finish_task(), which follows the registers' saving. */
	return smp_load_acquire(&task->on_cpu);
}

/*
 * Puts what is pending into the registers. @record is current's, and locked.
 * Only for a probe, whose place in the kernel is known.
 */
void fpmode_flush_current(struct fpmode_record *record);

/* The same for the thread of a locked @record, which cannot run meanwhile. */
void fpmode_flush_saved(struct fpmode_record *record);

/* The same for @task, if it is asleep. False if something is left pending. */
bool fpmode_flush_sleeper(struct task_struct *task);

#endif
