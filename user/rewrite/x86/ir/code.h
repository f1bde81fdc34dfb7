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

struct entry {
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
	ARRAY(struct entry) entries; /* by address */
	bool has_indirect_jump;
};

/* Work out the blocks and flags_live from the rest. */
int code_analyse(struct code *code);
void code_free(struct code *code);

/* Has it an SSE or AVX instruction of one of the set @kinds? */
bool code_has(const struct code *code, uint64_t kinds);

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
