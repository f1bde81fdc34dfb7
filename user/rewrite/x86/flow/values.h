/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_FLOW_VALUES_H
#define FPMODE_REWRITE_X86_FLOW_VALUES_H

#include "rewrite/x86/flow/vectors.h"

/*
 * Where each floating-point operand of a function comes from, through copies
 * and spills. A value is named by the index of the instruction that made
 * it. Higher numbers stand for what came from outside or from several paths.
 *
 * This recovers what the compiler meant, and is no proof: a store through a
 * pointer or a call may change a stack slot unseen.
 */

#define NO_VALUE UINT32_MAX
#define SOURCES_MAX 4
#define SLOTS_MAX 496
#define FLOAT_2_63 0x5f000000
#define DOUBLE_2_63 0x43e0000000000000

struct value {
	/* What each operand read: a copy and its original are still apart. */
	uint32_t sources[SOURCES_MAX];
	int32_t stack_depth; /* before the instruction, from the entry's */
	bool read; /* some instruction reads the result */
	/*
	 * The result is put to a use that no operand shows: it merges with
	 * another, or it or a copy is never read and so must be meant for a
	 * callee or the caller.
	 */
	bool escapes;
};

struct values {
	const struct rewrite *rewrite;
	const struct instruction *items;
	struct value *of; /* for each instruction */
	uint32_t count;
	/* The rest is private. */
	int64_t slots[SLOTS_MAX];
	uint32_t homes; /* registers, then slots */
	uint32_t *at_end; /* for each block and home */
	uint32_t *at_start; /* likewise; the original value, once it is known */
	uint32_t *first_edge, *edges; /* the predecessors of each block */
	uint32_t *joins; /* the values at a block's start that are read */
	uint32_t join_count;
};

int values_find(struct values *values, const struct rewrite *rewrite);

/* The value that an operand reads, after copies; or NO_VALUE. */
uint32_t values_source(const struct values *values, uint32_t instruction,
		       unsigned int operand);

/* What @value is a copy of, or else itself. */
uint32_t values_original(const struct values *values, uint32_t value);

/* What the @path'th way brings to a value from several paths; or NO_VALUE. */
uint32_t values_input(const struct values *values, uint32_t join,
		      unsigned int path);

/* Whether @join is a value from several paths, one of which brings @input. */
bool values_merges(const struct values *values, uint32_t join, uint32_t input);

/* That of what register @number holds after @block. NO_VALUE if it is unread. */
uint32_t values_at_end(const struct values *values, const struct block *block,
		       unsigned int number);

/* The one block that leads to @block, or NO_BLOCK. */
uint32_t values_predecessor(const struct values *values, uint32_t block);

/* constants.c: whether an operand holds @bits in each lane of @lanes. */
bool values_constant(const struct values *values, uint32_t instruction,
		     unsigned int operand, struct simd lanes, uint64_t bits);

/*
 * x86 has no conversion to unsigned, so compilers subtract 2^63 or 2^31 from a
 * large value and convert that. If @instruction is such a subtraction, give the
 * operand that holds the value; otherwise -1.
 */
int values_unsigned_offset(const struct values *values, uint32_t instruction);

#endif
