/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRACE_REPORT_H
#define FPMODE_ANALYSIS_TRACE_REPORT_H

#include "agents/trace/log.h"
#include "base/spans.h"
#include "base/text.h"
#include "binary/source/source.h"

/* How a count stands to the truth, from best to worst. */
enum coverage {
	COVERAGE_ALL,
	COVERAGE_PARTLY, /* there may have been more, while traps were off */
	COVERAGE_SAMPLED, /* there were certainly more */
};

struct trace_row {
	struct code_address at; /* of one of its instructions */
	struct source_location source;
	struct event_counts total;
	struct event_counts by_operation[OPERATION_COUNT];
	enum coverage coverage;
	pid_t pid;
};

/* The functions that a process's JIT has listed. */
struct generated_code {
	pid_t pid;
	text_list names;
	struct spans code;
};

struct trace_report {
	ARRAY(struct trace_row) rows; /* the densest first */
	ARRAY(struct opened_source {
		const struct trace_object *object;
		struct source *source; /* NULL if it cannot be read */
	}) sources;
	ARRAY(struct generated_code) generated;
};

/* @log must outlive @report. Fails only for lack of memory. */
int trace_report_build(struct trace_report *report,
		       const struct trace_log *log);
void trace_report_free(struct trace_report *report);

/* Frame @index of @backtrace. */
int trace_report_frame(struct trace_report *report,
		       const struct backtrace *backtrace, unsigned int index,
		       struct source_location *location);

#endif
