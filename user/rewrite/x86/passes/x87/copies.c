// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Forwards: which cells hold copies of one number on every path. Vector code
 * spreads a number over all the lanes before a loop, and those can then share one
 * x87 register.
 */
#include <string.h>

#include "rewrite/x86/passes/x87/flow.h"

/* In a larger function this would take longer than it saves. */
#define BLOCKS_MAX 1000
#define CELLS FIRST_INTEGER_CELL
#define FRAME_CELLS 256

/* Cells with the same name are copies. No name is zero. */
struct cell_names {
	uint32_t of[CELLS];
	uint32_t unused;
};

static void step_forward(const struct x87_step *step, struct cell_names *names)
{
	unsigned int count = step->target < CELLS ? step->target_cells : 0;
	uint32_t moved[VECTOR_CELLS];

	for (unsigned int cell = 0; cell < count; cell++) {
		if (step->from[cell] < CELLS && !step->effects[cell])
			moved[cell] = names->of[step->from[cell]];
		else
			moved[cell] = names->unused++;
	}
	for_each_bit(i, step->instruction->vectors_written)
		for (unsigned int cell = 0; cell < VECTOR_CELLS; cell++)
			names->of[i * VECTOR_CELLS + cell] = names->unused++;
	if (count)
		memcpy(&names->of[step->target], moved, sizeof(moved));
}

/* For each cell, the first one with the same name. */
static void find_firsts(const struct flow_facts *facts,
			const struct cell_names *names, uint16_t *firsts)
{
	uint16_t table[2 * CELLS] = { 0 }; /* by hash: a cell, plus one */

	for_each_vector_cell(cell, facts) {
		unsigned int at = names->of[cell] % ARRAY_SIZE(table);

		while (table[at] && names->of[table[at] - 1] != names->of[cell])
			at = (at + 1) % ARRAY_SIZE(table);
		table[at] = table[at] ?: cell + 1;
		firsts[cell] = table[at] - 1;
	}
}

/* Keep only the copies that are so in @firsts too. */
static bool merge_into(const struct flow_facts *facts, struct copies *copies,
		       const uint16_t *firsts)
{
	struct copies old = *copies;

	copies->is_known = true;
	for_each_vector_cell(cell, facts) {
		unsigned int first = MAX(old.first[cell], firsts[cell]);

		while (old.first[first] != old.first[cell] ||
		       firsts[first] != firsts[cell])
			first++;
		copies->first[cell] = first;
		copies->is_pending |= first != old.first[cell];
	}
	copies->is_pending |= !old.is_known;
	return copies->is_pending;
}

/* The cell of the frame at which @memory starts, or -1. */
static int frame_cell(const struct operand *memory)
{
	if (!memory || memory->base != ZYDIS_REGISTER_RSP || memory->index ||
	    memory->segment || memory->value < 0 || memory->value % CELL_SIZE ||
	    memory->value / CELL_SIZE > FRAME_CELLS - VECTOR_CELLS ||
	    memory->size > VECTOR_CELLS * CELL_SIZE)
		return -1;
	return (int)(memory->value / CELL_SIZE);
}

/* In @frame, zero is no name. Gives the cell that it uses there, or -1. */
static int forget_overwritten(const struct instruction *instruction,
			      uint32_t *frame)
{
	const struct operand *memory = instruction_memory(instruction);
	bool writes = memory && memory->written;
	int at = frame_cell(memory);

	if ((writes && at < 0) || instruction->integers_written & RSP_BIT) {
		memset(frame, 0, FRAME_CELLS * sizeof(*frame));
		return -1;
	}
	for (int i = 0; writes && i * CELL_SIZE < memory->size; i++)
		frame[at + i] = 0;
	return at;
}

static void step_saving(const struct x87_step *step, struct cell_names *names,
			uint32_t *frame)
{
	int at = forget_overwritten(step->instruction, frame);

	for (int i = 0;
	     at >= 0 && step->kind == STEP_STORE && i < step->target_cells; i++)
		if (step->from[i] < CELLS)
			frame[at + i] = names->of[step->from[i]];
	step_forward(step, names);
}

static void step_restoring(const struct x87_step *step,
			   struct cell_names *names, uint32_t *frame)
{
	int at = forget_overwritten(step->instruction, frame);

	step_forward(step, names);
	if (at < 0 || step->kind != STEP_MOVE || step->target >= CELLS)
		return;
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int from = step->from[cell];

		if (is_in_memory(from) && !step->effects[cell] &&
		    frame[at + from - IN_MEMORY])
			names->of[step->target + cell] =
				frame[at + from - IN_MEMORY];
	}
}

/*
 * Walk @block, which ends in a repair's call, and the next. What comes back from
 * the stack is rounded, so it is no copy of what has stayed in a register.
 */
static void follow_repair(const struct flow_facts *facts,
			  const struct block *block, struct cell_names *names)
{
	uint32_t frame[FRAME_CELLS] = { 0 };

	for (uint32_t i = block->first; i + 1 < block->end; i++)
		step_saving(&facts->steps[i], names, frame);
	for_each_vector_cell(cell, facts)
		names->of[cell] = names->unused++;
	for (uint32_t i = block[1].first; i < block[1].end; i++)
		step_restoring(&facts->steps[i], names, frame);
}

static bool follow_block(struct flow_facts *facts, size_t index)
{
	const struct block *block = &facts->code->blocks.items[index];
	struct cell_names names;
	uint16_t firsts[CELLS];
	bool changed = false;

	if (!facts->copies[index].is_pending ||
	    (index && facts->copies[index - 1].is_repair))
		return false;
	facts->copies[index].is_pending = false;
	names = (struct cell_names){ .unused = CELLS + 1 };
	memset(firsts, 0, sizeof(firsts));
	for_each_vector_cell(cell, facts)
		names.of[cell] = facts->copies[index].first[cell] + 1;
	if (facts->copies[index].is_repair)
		follow_repair(facts, block++, &names);
	else
		for (uint32_t i = block->first; i < block->end; i++)
			step_forward(&facts->steps[i], &names);
	if (ends_in_call(facts->code, block))
		return false;
	find_firsts(facts, &names, firsts);
	for_each_successor(next, block)
		changed |= merge_into(facts, &facts->copies[next], firsts);
	return changed;
}

/* Might it give the stack's address to other code? */
static bool exposes_frame(const struct instruction *instruction)
{
	if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA)
		return instruction->integers_read & RSP_BIT;
	for (unsigned int i = 0; i < instruction->operand_count; i++)
		if (integer_number(&instruction->operands[i]) ==
			    __builtin_ctz(RSP_BIT) &&
		    (i || !instruction->operands[i].written))
			return true;
	return instruction->mnemonic == ZYDIS_MNEMONIC_ENTER;
}

static bool has_private_frame(const struct code *code)
{
	array_for_each(instruction, &code->instructions)
		if (exposes_frame(instruction))
			return false;
	/* A jump out may lead to another part of the same function. */
	array_for_each(block, &code->blocks)
		if (block->leaves &&
		    block_last(code, block)->flow != FLOW_RETURN &&
		    block_last(code, block)->flow != FLOW_STOP)
			return false;
	return true;
}

/*
 * A complex product or quotient that comes out as NaN is repaired by a call, with
 * the registers saved on the stack around it. That hardly ever runs, and should
 * not part the copies in the loop that it returns to. Other calls are not followed,
 * as they may return twice.
 */
static void find_repairs(struct flow_facts *facts)
{
	const struct block *blocks = facts->code->blocks.items;

	array_for_each(block, &facts->code->blocks) {
		const struct block *call = code_nan_handler(facts->code, block);

		if (call && !call->entry && call->next != NO_BLOCK &&
		    call[1].predecessors == 1)
			facts->copies[call - blocks].is_repair = true;
	}
}

/* Until a block is known, all its cells count as copies of the first. */
void copies_find(struct flow_facts *facts)
{
	const struct code *code = facts->code;
	bool is_large = code->blocks.count > BLOCKS_MAX;

	for (size_t i = 0; i < code->blocks.count; i++) {
		facts->copies[i].is_known = code->blocks.items[i].entry ||
					    is_large;
		facts->copies[i].is_pending = facts->copies[i].is_known;
		if (!facts->copies[i].is_known)
			continue;
		for_each_vector_cell(cell, facts)
			facts->copies[i].first[cell] = cell;
	}
	if (is_large)
		return;
	if (has_private_frame(code))
		find_repairs(facts);
	solve_forwards(code->blocks.count, follow_block, facts);
}
