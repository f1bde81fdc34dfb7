/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_JOURNAL_H
#define FPMODE_SUPERVISOR_SPACE_JOURNAL_H

/*
 * The journal of an address space says where and when its code was written to.
 * The agents' records take those writes for granted, but two things can undo
 * them: a fork that has copied the memory just before, and a system call that
 * brings back a file's own pages.
 */
#include "supervisor/task.h"

/* task_write() for code. */
__attribute__((warn_unused_result)) int task_patch(const struct task *task,
						   uint64_t address,
						   const void *code,
						   size_t size);

/* The memory from @start up to @end has been unmapped. */
void journal_drop(const struct task *task, uint64_t start, uint64_t end);

/* For a task that reports a fork: whether others may have been at work meanwhile. */
bool journal_may_lead_child(const struct task *parent);

/* Repeat the writes that @child may have missed, where it has the same code. */
int journal_catch_up(const struct task *parent, const struct task *child);

/*
 * Have @run make the task do what may discard its pages from @start up to @end,
 * and put back what that undoes. If nothing is at stake, @run is not called.
 */
int journal_keep_across(struct task *task, uint64_t start, uint64_t end,
			int (*run)(struct task *task));

/* Tell the user of writes that were undone in some other way. */
void journal_audit(const struct task *task);
/* The same words, for a loss in the file at @path that the caller has found. */
void journal_report_loss(const struct task *task, const char *path);

/* For the core. */
int journal_inherit(const struct task *parent, struct task *child,
		    bool shares_memory);
void journal_forget(struct process *process);

#endif
