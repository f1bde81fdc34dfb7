/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BENCH_BENCH_H
#define FPMODE_ANALYSIS_BENCH_BENCH_H

#include "analysis/bench/operands.h"
#include "analysis/time/statistics.h"
#include "base/array.h"
#include "base/error.h"

#define BENCH_ROUNDS_MAX 5000

enum flushing {
	FLUSHING_OFF,
	FLUSHING_FTZ,
	FLUSHING_DAZ,
	FLUSHING_BOTH,
	FLUSHING_COUNT,
};

extern const char *const operation_names[OP_COUNT];
extern const char *const metric_names[METRIC_COUNT];
extern const char *const subnormal_names[SUBNORMAL_COUNT];
extern const char *const flushing_names[FLUSHING_COUNT]; /* their options */
extern const char *const number_type_names[TYPE_COUNT];

/* One instruction, or the pair for OP_MUL_ADD, with one kind of operands. */
struct bench_figure {
	bool measured;
	struct interval cycles; /* the quartiles over the rounds */
	double nanoseconds; /* the median */
	double spread; /* the interquartile range, as a share of the median */
	double penalty; /* how many times the cycles of normal operands */
};

/* All figures of one operation on one unit. */
struct bench_row {
	const struct bench_unit *unit;
	enum bench_op op;
	enum number_type type; /* from timed_type() */
	struct bench_figure figures[METRIC_COUNT][FLUSHING_COUNT]
				   [SUBNORMAL_COUNT];
};

struct bench_report {
	char processor[96];
	int core;
	double gigahertz;
	unsigned int rounds;
	bool has_flushing[FLUSHING_COUNT];
	ARRAY(struct bench_row) rows; /* by operation, then by unit */
};

/* The name of each operation, type and unit, once; NULL after the last. */
const char *bench_word(unsigned int index);

/*
 * Time the rows that @words select, a set of BIT(index of bench_word()). A row
 * must have one of the operations named, if any is; and so for types and units.
 *
 * Every loop runs once in each of @rounds rounds; if that is 0, in as many as
 * suit a few seconds. The thread's mode and affinity are put back afterwards.
 * The caller frees report->rows.
 */
int bench_run(uint32_t words, unsigned int rounds, struct bench_report *report,
	      struct error *error);

/* Of the figures for subnormals, the one with the highest penalty. */
const struct bench_figure *bench_worst(const struct bench_row *row,
				       enum metric metric,
				       enum flushing flushing);

#endif
