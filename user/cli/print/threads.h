/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_THREADS_H
#define FPMODE_CLI_PRINT_THREADS_H

/* What get, set and ps share. */
#include "cli/command.h"
#include "control/process.h"

/* What the options say, besides the processes. */
extern unsigned int target_tid;
extern bool target_tree;
void targets_add(const char *pids);

/* clang-format off */
#define OPTIONS_TARGETS \
	{ "pid", 'p', "PID", "another way to name a process", \
	  .take = targets_add }, \
	{ "tid", 't', "TID", "only this thread", \
	  .number = &target_tid, 1, INT_MAX }, \
	{ "tree", 0, NULL, "the descendants too", .flag = &target_tree }
/* clang-format on */

typedef int target_fn(const struct process_target *target, struct error *error);

/* Add the operands to the targets, and refuse what does not go together. */
void targets_parse(const struct arguments *args);

/* Serve each, and say why for each that fails. False if any did. */
bool targets_serve(target_fn *serve);

/* A row for each group of like threads in a process; or all of them as JSON. */
void print_threads(const thread_list *threads);

#endif
