/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BENCH_OPERANDS_H
#define FPMODE_ANALYSIS_BENCH_OPERANDS_H

#include "analysis/bench/loops.h"

/* Which of an operation's numbers are subnormal. */
enum subnormal {
	SUBNORMAL_NONE,
	SUBNORMAL_INPUT,
	SUBNORMAL_RESULT,
	SUBNORMAL_BOTH,
	SUBNORMAL_PRODUCT, /* only a * b within a * b + c */
	SUBNORMAL_COUNT,
};

/* Not every kind can happen: no square root is subnormal. */
bool operands_exist(enum bench_op op, enum subnormal kind);

/* Fill in every lane of a, b and c. Flushing must be off. */
void operands_fill(struct loop_data *data, const struct bench_unit *unit,
		   enum bench_op op, enum subnormal kind);

/* Make b one, so that a bare chain stays among the normal numbers. */
void operands_make_neutral(struct loop_data *data, enum number_type type);

/* Set undo for the flush mode that is in force. */
void operands_find_undo(struct loop_data *data, const struct bench_unit *unit,
			enum bench_op op);

#endif
