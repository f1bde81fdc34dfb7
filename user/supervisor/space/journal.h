/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_JOURNAL_H
#define FPMODE_SUPERVISOR_SPACE_JOURNAL_H

#include "supervisor/task.h"

struct journal_entry {
	uint64_t start, end;
	uint64_t time; /* supervisor.clock, after the last write to it */
};

struct journal {
	ARRAY(struct journal_entry) entries;
	size_t merged; /* how many there were after the last merge */
	uint64_t time; /* of the last write */
};

/* task_write() for code. It ignores breakpoints, so agents use task_patch(). */
int journal_write(const struct task *task, uint64_t address, const void *code,
		  size_t size);

/* Whether any of the code from @start up to @end has been written to. */
bool journal_overlaps(const struct task *task, uint64_t start, uint64_t end);

/* The memory from @start up to @end has been unmapped. */
void journal_drop(const struct task *task, uint64_t start, uint64_t end);

/* For a task that reports a fork: whether others may have been at work meanwhile. */
bool journal_may_lead_child(const struct task *parent);

/* Repeat the writes that @child may have missed, where it has the same code. */
int journal_catch_up(const struct task *parent, const struct task *child);

/*
 * The task's next instruction is a call that may discard its pages from @start up
 * to @end. If anything is at stake, run it and put back what it undoes.
 */
int journal_keep_across(struct task *task, uint64_t start, uint64_t end);

/* Tell the user of writes that were undone in some other way. */
void journal_audit(const struct task *task);
/* The same words, for a loss in the file at @path that the caller has found. */
void journal_report_loss(const struct task *task, const char *path);

#endif
