/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_THREADS_H
#define FPMODE_CLI_PRINT_THREADS_H

/* What get, set and ps share. */
#include "cli/command.h"
#include "control/process.h"

enum {
	KEY_TREE = KEY_LONG_ONLY
};

#define OPTIONS_TARGETS                                         \
	{ "pid", 'p', "PID", "another way to name a process" }, \
		{ "tid", 't', "TID", "only this thread" },      \
	{                                                       \
		"tree", KEY_TREE, NULL, "the descendants too"   \
	}

typedef int target_fn(const struct process_target *target, void *context,
		      struct error *error);

struct targets {
	pid_list pids;
	pid_t tid;
	bool tree;
	enum backend backend;
	/* For targets_serve(). */
	target_fn *serve;
	void *context;
	bool failed;
};

/* Parse OPTIONS_TARGETS and the operands. */
void targets_parse(struct targets *targets, struct arguments *args);

/* Serve each, and say why for each that fails. False if any did. */
bool targets_serve(struct targets *targets, target_fn *serve, void *context);

/* A row for each group of like threads in a process; or all of them as JSON. */
void print_threads(const thread_list *threads, bool json);

#endif
