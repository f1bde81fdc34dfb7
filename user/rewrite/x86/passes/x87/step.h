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
	VECTOR_CELLS = 8,
	XMM_CELLS = 4,
	CELL_SIZE = 4,
	INTEGER_CELLS = 2,
	FIRST_INTEGER_CELL = VECTOR_REGISTERS * VECTOR_CELLS,
	CELL_COUNT = FIRST_INTEGER_CELL + 16 * INTEGER_CELLS,
	/* Other places that a cell's contents may come from. */
	IN_MEMORY = CELL_COUNT, /* and the 7 after it: the memory operand */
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

enum step_kind {
	STEP_OTHER, /* it sees only the bits in the real registers */
	STEP_X87, /* the program's own */
	STEP_ZERO_UPPER,
	STEP_MOVE,
	STEP_STORE,
	STEP_BITWISE,
	/* The rest take numbers. */
	STEP_ADD,
	STEP_SUBTRACT,
	STEP_MULTIPLY,
	STEP_DIVIDE,
	STEP_ROOT,
	STEP_FUSED,
	STEP_FROM_INTEGER,
	/* And these never round, or do so on any platform. */
	STEP_MINIMUM,
	STEP_MAXIMUM,
	STEP_WIDEN,
	STEP_NARROW,
	STEP_COMPARE,
	STEP_MASK,
	STEP_ROUND_TO_INTEGER,
	STEP_TRUNCATE,
};

enum logic {
	LOGIC_AND = 1,
	LOGIC_AND_NOT,
	LOGIC_OR,
	LOGIC_XOR,
	LOGIC_BLEND,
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

/* What one instruction does to the cells. */
struct step {
	uint8_t kind;
	uint8_t target; /* its first cell, IN_MEMORY or NOWHERE */
	uint8_t target_cells;
	uint8_t from[VECTOR_CELLS]; /* for each cell of the target */
	uint8_t effects[VECTOR_CELLS];
	/* Results go to the first cells of the target, a lane at a time. */
	uint8_t lanes, width, input_width, input_count;
	uint8_t inputs[VECTOR_CELLS][INPUTS_MAX]; /* first cells, by lane */
	uint8_t subtracting_lanes; /* of an add or a fused one, as bits */
	bool negates_product;
	uint8_t logic;
	uint16_t vectors_seen; /* those whose real bits it needs, as bits */
	bool is_excluded; /* it must compute as it does natively */
	uint8_t capacity; /* how many x87 registers the program leaves free */
};

void step_describe(struct step *step, const struct instruction *instruction);

/* For step_describe(): false unless it only moves cells about. */
bool describe_move(struct step *step, const struct instruction *instruction);

/* The first cell of a register, IN_MEMORY, or NOWHERE. */
uint8_t place_of(const struct operand *operand);

/* How many cells a register or memory operand spans. */
unsigned int cells_in(const struct operand *operand);

/* The @bits at a @place of @instruction's step. Zero and false if they vary. */
bool read_constant_cell(const struct rewrite *rewrite,
			const struct instruction *instruction,
			unsigned int place, uint32_t *bits);

/* Begin a step that writes @instruction's first operand and keeps the rest. */
void step_set_target(struct step *step, const struct instruction *instruction);

/* The sources of a form with two: the target is the first unless it has VEX. */
static inline const struct operand *
source_of(const struct instruction *instruction, unsigned int which)
{
	return &instruction->operands[which + is_vex(instruction)];
}

static inline bool is_cell(unsigned int place)
{
	return place < CELL_COUNT;
}

static inline bool is_in_memory(unsigned int place)
{
	return place >= IN_MEMORY && place < IN_MEMORY + VECTOR_CELLS;
}

/* Does it compute anything that an x87 would round differently? */
static inline bool step_rounds(const struct step *step)
{
	if (step->kind == STEP_FROM_INTEGER)
		return step->input_width >= step->width;
	return step->kind >= STEP_ADD && step->kind <= STEP_FUSED;
}

/* The two encodings of an instruction, in a table indexed by mnemonic. */
#define SSE_AND_AVX(name, ...)                     \
	[ZYDIS_MNEMONIC_##name] = { __VA_ARGS__ }, \
	[ZYDIS_MNEMONIC_V##name] = { __VA_ARGS__ }

#endif
