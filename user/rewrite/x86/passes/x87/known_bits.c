// SPDX-License-Identifier: LGPL-2.1-or-later
/* Follow constants through registers and the frame, for idioms.c. */
#include <string.h>

#include "rewrite/x86/passes/x87/flow.h"

/* Names a cell of the memory operand, if that is in the frame; or else zero. */
static int64_t spill_key(const struct instruction *instruction,
			 unsigned int cell)
{
	const struct operand *memory = instruction_memory(instruction);
	int64_t key = memory->value / CELL_SIZE + cell;

	if (memory->index)
		return 0;
	if (memory->base == ZYDIS_REGISTER_RSP)
		return key + INT32_MAX;
	return memory->base == ZYDIS_REGISTER_RBP ? key : 0;
}

uint32_t known_at(const struct known_bits *known, const struct x87_step *step,
		  unsigned int source)
{
	const struct known_spill *spill;
	uint32_t bits;
	int64_t key;

	if (is_cell(source))
		return known->of[source];
	if (cell_read_constant(known->rewrite, step, source, &bits) ||
	    !is_in_memory(source))
		return bits;
	key = spill_key(step->instruction, source - IN_MEMORY);
	spill = &known->spills[(uint64_t)key % KNOWN_SPILLS];
	return spill->key == key ? spill->bits : 0;
}

static uint32_t result_bits(const struct known_bits *known,
			    const struct x87_step *step, unsigned int cell)
{
	const struct operand *source = &step->instruction->operands[1];

	if (step->instruction->mnemonic == ZYDIS_MNEMONIC_MOV) {
		if (source->kind == OPERAND_IMMEDIATE)
			return (uint64_t)source->value >> 32 * cell;
		if (cell_of(source) == NOWHERE)
			return 0;
		return known_at(known, step, cell_of(source) + cell);
	}
	/* That is how a constant takes the sign of a number. */
	if (step->logic == FP_OR && step->from[cell] == COMPUTED)
		return known_at(known, step, step->inputs[cell][0]) |
		       known_at(known, step, step->inputs[cell][1]);
	return known_at(known, step, step->from[cell]);
}

void known_step_forward(struct known_bits *known, const struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	unsigned int target = step->target, count = step->target_cells;
	uint32_t results[VECTOR_CELLS];

	if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV) {
		target = cell_of(instruction->operands);
		count = instruction->operands[0].size / CELL_SIZE;
	}
	for (unsigned int cell = 0; cell < count; cell++)
		results[cell] = result_bits(known, step, cell);
	for_each_bit(i, instruction->integers_written)
		memset(&known->of[FIRST_INTEGER_CELL + i * INTEGER_CELLS], 0,
		       INTEGER_CELLS * sizeof(*known->of));
	if (is_cell(target))
		memcpy(&known->of[target], results, count * sizeof(*results));
	for (unsigned int cell = 0; target == IN_MEMORY && cell < count;
	     cell++) {
		int64_t key = spill_key(instruction, cell);
		struct known_spill *spill =
			&known->spills[(uint64_t)key % KNOWN_SPILLS];

		if (key && (results[cell] || spill->key == key))
			*spill = (struct known_spill){ key, results[cell] };
	}
}
