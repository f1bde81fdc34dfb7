/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_WATCH_H
#define FPMODE_WATCH_H

#include <linux/sched.h>

#include "registers.h"

struct fpmode_record;
struct pt_regs;

#define FPMODE_WATCH_FRAMES 8

enum fpmode_watch_stage {
	FPMODE_WATCH_OFF,
	FPMODE_WATCH_STARTED, /* the kernel may be building an old frame */
	FPMODE_WATCH_SEARCHING, /* there may be one on the stack */
	FPMODE_WATCH_ENDING, /* the kernel may be taking the last one down */
};

/* Keeps the return from a signal handler from undoing a set. */
struct fpmode_watch {
	enum fpmode_watch_stage stage;
	unsigned long started; /* jiffies */

	/* All that was set since the watch began. */
	struct fpmode_change change;

	/* Signs that the thread has been out of the kernel in this stage. */
	bool left_syscall;
	u64 user_time;

	/* Stack pointers that signals have interrupted since the last set. */
	unsigned long new_frames[FPMODE_WATCH_FRAMES];
	unsigned int next_frame;
};

/* A task does not wait like this half way through a signal frame or a fork. */
static inline bool fpmode_is_resting(const struct task_struct *task)
{
	return READ_ONCE(task->__state) & (TASK_INTERRUPTIBLE | TASK_FROZEN |
					   __TASK_STOPPED | __TASK_TRACED);
}

/* @record is locked. Schedule a review after starting, once it is not. */
void fpmode_watch_start(struct fpmode_record *record,
			const struct fpmode_change *change);
void fpmode_watch_note_frame(struct fpmode_record *record);
void fpmode_watch_schedule_review(void);

void fpmode_watch_syscall_exit(struct pt_regs *regs);

/* Ends the reviews for good. */
void fpmode_watch_stop(void);

#endif
