/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_X87_STEP_H
#define FPMODE_REWRITE_X86_PASSES_X87_STEP_H

#include "rewrite/x86/pass.h"

/*
 * The pass follows numbers through "cells", the 32-bit parts of the registers.
 * A float is one cell wide and a double two. General registers have cells too,
 * because unoptimised code passes results through %rax.
 */
enum {
	VECTOR_CELLS = 16,
	YMM_CELLS = 8,
	XMM_CELLS = 4,
	CELL_SIZE = 4,
	INTEGER_CELLS = 2,
	FIRST_INTEGER_CELL = VECTOR_REGISTERS * VECTOR_CELLS,
	CELL_COUNT = FIRST_INTEGER_CELL + 16 * INTEGER_CELLS,
	/* The other sources of a cell's contents. */
	IN_MEMORY = CELL_COUNT, /* and the 15 after it: the memory operand */
	ALL_ZEROS = IN_MEMORY + VECTOR_CELLS,
	ALL_ONES,
	SIGN_ONLY,
	COMPUTED,
	NOWHERE,
};

enum {
	FLOAT = 1,
	DOUBLE = 2,
};

/*
 * A step that takes numbers has a kind from FP_ADD to FP_TRUNCATE, with FP_ADD,
 * FP_SUBTRACT and FP_FMA standing for their variants. The others have these.
 */
enum {
	STEP_OTHER = FP_NONE, /* it sees only the bits in the real registers */
	STEP_MOVE = FP_KIND_COUNT,
	STEP_STORE,
	STEP_BITWISE,
	STEP_ZERO_UPPER,
	STEP_X87, /* the program's own */
};

/* What a move does to a cell on its way. */
enum effect {
	EFFECT_NONE,
	EFFECT_NEGATE,
	EFFECT_CLEAR_SIGN,
	EFFECT_SET_SIGN,
	EFFECT_SCRAMBLE,
};

#define INPUTS_MAX 3
#define SIGN_BIT 0x80000000U

/* What stands for an input that is rounded in the code at hand: one or neither. */
struct long_input {
	long double constant;
	const struct x87_step *spilled; /* that computed it */
};

/* What one instruction does to the cells. */
struct x87_step {
	const struct instruction *instruction;
	uint8_t kind;
	uint16_t target; /* its first cell, IN_MEMORY or NOWHERE */
	uint8_t target_cells;
	uint16_t from[VECTOR_CELLS]; /* for each cell of the target */
	uint8_t effects[VECTOR_CELLS];
	/* Results go to the first cells of the target, a lane at a time. */
	uint8_t lanes, width, input_width, input_count;
	uint16_t inputs[VECTOR_CELLS][INPUTS_MAX]; /* first cells, by lane */
	uint16_t subtracting_lanes; /* of an add or a fused one, as bits */
	bool negates_product;
	uint8_t logic; /* from FP_AND to FP_BLEND, or zero */
	uint32_t vectors_seen; /* those whose real bits it needs, as bits */
	bool is_excluded; /* it must compute as it does natively */
	bool is_rounded; /* its result, at once */
	bool is_spilled_long; /* its result is a long_input */
	struct long_input (*long_inputs)[INPUTS_MAX]; /* by lane, or NULL */
	/* For a load in widening.c: the store that its input comes by. */
	const struct x87_step *store;
	uint8_t free_depth; /* how many x87 registers the program leaves free */
};

struct x87_step step_describe(const struct instruction *instruction);

/* For step_describe(): false unless it only moves cells about. */
bool move_describe(struct x87_step *step);

/* The first cell of a register, IN_MEMORY, or NOWHERE. */
unsigned int cell_of(const struct operand *operand);

/* How many cells a register or memory operand spans. */
unsigned int cells_in(const struct operand *operand);

/* The @bits at a @source of @step. Zero and false if they vary. */
bool cell_read_constant(const struct rewrite *rewrite,
			const struct x87_step *step, unsigned int source,
			uint32_t *bits);

/* Begin a step that writes its instruction's first operand and keeps the rest. */
void step_set_target(struct x87_step *step);

/* The sources of a form with two: the target is the first unless it has VEX. */
static inline const struct operand *
source_of(const struct instruction *instruction, unsigned int which)
{
	return &instruction->operands[which + is_vex(instruction)];
}

static inline bool is_cell(unsigned int source)
{
	return source < CELL_COUNT;
}

static inline bool is_in_memory(unsigned int source)
{
	return source >= IN_MEMORY && source < IN_MEMORY + VECTOR_CELLS;
}

static inline bool step_takes_numbers(const struct x87_step *step)
{
	return FP_KIND(step->kind) & FP_KINDS(FP_ADD, FP_TRUNCATE);
}

/* Does it compute anything that an x87 would round differently? */
static inline bool step_rounds(const struct x87_step *step)
{
	if (step->kind == FP_FROM_INTEGER)
		return step->input_width >= step->width;
	return FP_KIND(step->kind) & FP_ARITHMETIC;
}

#endif
