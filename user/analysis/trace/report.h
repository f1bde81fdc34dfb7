/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRACE_REPORT_H
#define FPMODE_ANALYSIS_TRACE_REPORT_H

#include "agents/trace/log.h"
#include "base/spans.h"
#include "base/text.h"
#include "binary/elf/functions.h"
#include "binary/source/source.h"

/* How a count stands to the truth, from best to worst. */
enum coverage {
	COVERAGE_ALL,
	COVERAGE_PARTLY, /* there may have been more, while traps were off */
	COVERAGE_SAMPLED, /* there were certainly more */
};

/* What a row adds up. */
enum grouping {
	BY_LINE, /* or by function, where there are no lines */
	BY_FUNCTION,
	BY_OBJECT,
	BY_ADDRESS,
	BY_LINE_OR_ADDRESS,
};

struct trace_row {
	enum grouping kind; /* one of the first four */
	struct code_address at; /* of its densest instruction */
	uint64_t start; /* of the function or instruction that it stands for */
	struct source_location source; /* as far as the whole row shares it */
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

/* Fill in the first group of fields and zero the rest. */
struct trace_report {
	enum grouping by;
	/* Sets of events that may have been missed, in any code... */
	unsigned int missed;
	unsigned int missed_by_traps; /* ...or only where no counter is. */

	ARRAY(struct trace_row) rows; /* the densest first */
	struct trace_row total; /* only its counts and coverage */
	ARRAY(struct opened_source {
		const struct trace_object *object;
		struct source *source; /* NULL if it cannot be read */
		struct binary *binary; /* likewise, once a function is needed */
		struct function_finder functions;
		uint64_t without_x87; /* the last function that was found so */
		bool has_tried_binary;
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
