/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The timed loops. Each architecture writes them in assembly, so that they hold
 * the same instructions whatever the compiler and its flags.
 *
 * A chain of operations does not stay on subnormals by itself: it soon reaches
 * zero or a normal number, and at once under flushing. So a latency loop
 * follows each operation with one instruction that is not arithmetic, needs the
 * result, and turns it back into the first operand.
 */
#ifndef FPMODE_ANALYSIS_BENCH_LOOPS_H
#define FPMODE_ANALYSIS_BENCH_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOOP_STEPS 32 /* operations in one turn of a loop */
#define VECTOR_BYTES 64

enum bench_op {
	OP_ADD,
	OP_MUL,
	OP_DIV,
	OP_SQRT,
	OP_FMA,
	OP_MUL_ADD,
	OP_WIDEN, /* to the unit's type, from the next narrower one */
	OP_NARROW, /* and back */
	OP_COUNT,
};

enum number_type {
	TYPE_HALF,
	TYPE_FLOAT,
	TYPE_DOUBLE,
	TYPE_EXTENDED,
	TYPE_COUNT,
};

enum metric {
	METRIC_LATENCY,
	METRIC_THROUGHPUT,
	METRIC_COUNT,
};

union vector {
	_Alignas(VECTOR_BYTES) unsigned char bytes[VECTOR_BYTES];
	uint16_t halves[VECTOR_BYTES / sizeof(uint16_t)];
	float floats[VECTOR_BYTES / sizeof(float)];
	double doubles[VECTOR_BYTES / sizeof(double)];
	long double extended;
};

/* A loop computes a + b, a * b, a / b, sqrt(a) or a * b + c, or converts a. */
struct loop_data {
	union vector a, b, c;
	union vector undo; /* the result XOR a */
	union vector last; /* out: the result; from a latency loop, a again */
};

typedef void loop_fn(struct loop_data *data, unsigned long turns);

/* One type of number in one kind of register. */
struct bench_unit {
	const char *name;
	enum number_type type;
	unsigned int lanes;
	unsigned int needs; /* CPU features, in the architecture's own terms */
	loop_fn *loops[OP_COUNT][METRIC_COUNT];
	/* For OP_ADD and OP_MUL: the latency loop without the restoring. */
	loop_fn *bare_chains[OP_COUNT];
};

/* The type whose subnormals are timed: in a conversion, the narrower. */
static inline enum number_type timed_type(const struct bench_unit *unit,
					  enum bench_op op)
{
	return unit->type - (op == OP_WIDEN || op == OP_NARROW);
}

/* Ends with a nameless one. */
extern const struct bench_unit unit_table[];

/* Whether this processor can run @unit's loops for @op. */
bool unit_can(const struct bench_unit *unit, enum bench_op op);

/* A chain of integer additions, which take one cycle each. */
void cycle_chain(struct loop_data *data, unsigned long turns);

void describe_processor(char *text, size_t size);

/* The assembly has these numbers in it. */
_Static_assert(LOOP_STEPS == 32 && offsetof(struct loop_data, last) == 256,
	       "the loops need changing too");

/* For unit_table. The tests find the loops in the program by these names. */
#define LOOP_PAIR(unit, op)                                                   \
	{                                                                     \
		loop_##unit##_##op##_latency, loop_##unit##_##op##_throughput \
	}

#define UNFUSED_LOOPS(unit)                            \
	.bare_chains[OP_ADD] = loop_##unit##_add_bare, \
	.bare_chains[OP_MUL] = loop_##unit##_mul_bare, \
	.loops[OP_ADD] = LOOP_PAIR(unit, add),         \
	.loops[OP_MUL] = LOOP_PAIR(unit, mul),         \
	.loops[OP_DIV] = LOOP_PAIR(unit, div),         \
	.loops[OP_SQRT] = LOOP_PAIR(unit, sqrt),       \
	.loops[OP_MUL_ADD] = LOOP_PAIR(unit, muladd)

#define ARITHMETIC_LOOPS(unit) \
	UNFUSED_LOOPS(unit), .loops[OP_FMA] = LOOP_PAIR(unit, fma)

#define ALL_LOOPS(unit)                                                    \
	ARITHMETIC_LOOPS(unit), .loops[OP_WIDEN] = LOOP_PAIR(unit, widen), \
				.loops[OP_NARROW] = LOOP_PAIR(unit, narrow)

#endif
