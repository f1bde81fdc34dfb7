/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_IR_CODE_H
#define FPMODE_REWRITE_X86_IR_CODE_H

#include "base/array.h"
#include "rewrite/x86/ir/instruction.h"

#define NO_BLOCK UINT32_MAX

/* Can control arrive from outside the copy, with nothing but the registers? */
enum entry_kind {
	ENTRY_NONE,
	ENTRY_POSSIBLE, /* an indirect jump might lead here */
	ENTRY_CERTAIN, /* the start, a return from a call, a landing pad... */
};

/* A call ends its block; the next one is then ENTRY_CERTAIN. */
struct block {
	uint32_t first, end; /* indices of instructions; @end is past it */
	uint32_t next; /* by falling through or returning from a call */
	uint32_t taken; /* by a branch to a label */
	uint32_t predecessors; /* how many such edges lead here */
	enum entry_kind entry;
	/*
	 * It ends in a return, an indirect jump, a branch to an address, or a
	 * trap whose handler may read any register and then go on.
	 */
	bool leaves;
	/* False for padding and dead code, which have no edges. */
	bool reachable;
};

struct code_entry {
	uint32_t origin; /* the original instruction that control arrives at */
	uint32_t label; /* where it goes on in this code */
	enum entry_kind kind;
};

/* One function, as decoded or as the passes so far have left it. */
struct code {
	ARRAY(struct instruction) instructions;
	ARRAY(struct block) blocks;
	/* Indices of instructions. Label N starts at original instruction N. */
	ARRAY(uint32_t) labels;
	ARRAY(struct code_entry) entries; /* by address */
	bool has_indirect_jump;
};

/* Work out the blocks and flags_live from the rest. */
int code_analyse(struct code *code);
void code_free(struct code *code);

/* The number that its own block leaves in eax before @instruction, or -1. */
int64_t code_eax_before(const struct code *code,
			const struct instruction *instruction);

/* The block that ends in a call, if @block goes there only for a NaN; or NULL. */
const struct block *code_nan_handler(const struct code *code,
				     const struct block *block);

/* For the index of each block that @block leads to. */
#define for_each_successor(index, block)                                \
	for (uint32_t side_ = 0, index; side_ < 2; side_++)             \
		if ((index = side_ ? (block)->taken : (block)->next) != \
		    NO_BLOCK)

/*
 * Solve a data-flow problem: call @visit(..., index) for each of @count blocks or
 * instructions, round after round, until no call gives true for a change.
 */
#define solve_forwards(count, visit, ...) solve(count, n_, visit, __VA_ARGS__)
#define solve_backwards(count, visit, ...) \
	solve(count, (count)-1 - n_, visit, __VA_ARGS__)
#define solve(count, index, visit, ...)                        \
	for (bool changed_ = true; changed_;) {                \
		changed_ = false;                              \
		for (size_t n_ = 0; n_ < (count); n_++)        \
			changed_ |= visit(__VA_ARGS__, index); \
	}

static inline const struct instruction *block_first(const struct code *code,
						    const struct block *block)
{
	return &code->instructions.items[block->first];
}

static inline const struct instruction *block_last(const struct code *code,
						   const struct block *block)
{
	return &code->instructions.items[block->end - 1];
}

static inline const struct block *
block_of(const struct code *code, const struct instruction *instruction)
{
	return &code->blocks.items[instruction->block];
}

static inline bool ends_in_call(const struct code *code,
				const struct block *block)
{
	return block_last(code, block)->flow == FLOW_CALL;
}

static inline uint32_t block_at_label(const struct code *code, uint32_t label)
{
	return code->instructions.items[code->labels.items[label]].block;
}

/* The status flags that may be read by @instruction or after it. */
static inline uint16_t flags_live_before(const struct instruction *instruction)
{
	return (instruction->flags_live & ~instruction->flags_written) |
	       instruction->flags_read;
}

#endif
