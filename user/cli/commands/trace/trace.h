/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_COMMANDS_TRACE_TRACE_H
#define FPMODE_CLI_COMMANDS_TRACE_TRACE_H

#include <stdio.h>

#include "agents/trace/agent.h"
#include "analysis/trace/report.h"

typedef ARRAY(char *) text_list;

/* All that `fpmode trace` has to print. */
struct trace_outcome {
	struct trace_options options;
	struct trace_report report;
	pid_t pid;
	bool complete; /* every event that was asked for has been seen */
	text_list notes; /* on what the numbers do not show */
};

extern const char *const coverage_names[];

/* The options that would make @change: "--flush". The caller frees them. */
char *change_options(const struct mode_change *change);

void add_note(struct trace_outcome *outcome, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void add_coverage_notes(struct trace_outcome *outcome);

void print_trace(struct trace_outcome *outcome, FILE *stream);
void print_trace_json(struct trace_outcome *outcome, FILE *stream);

#endif
