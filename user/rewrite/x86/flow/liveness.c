// SPDX-License-Identifier: LGPL-2.1-or-later
#include "rewrite/x86/flow/liveness.h"

#include "binary/elf/imports.h"
#include "rewrite/x86/ir/simd.h"

#define ALL_VECTORS 0xffff
#define ARGUMENT_VECTORS 0xff

/* A call through a pointer or the PLT, whose target its compiler never saw. */
static bool calls_unknown(const struct rewrite *rewrite,
			  const struct instruction *call)
{
	const struct operand *target = call->operands;

	return target->kind != OPERAND_ADDRESS ||
	       import_slot(rewrite->binary, target->value - rewrite->bias);
}

/*
 * gcc lets a caller keep values in the registers that it knows the callee does
 * not write (-fipa-ra), so those count as results.
 */
static uint16_t results(const struct rewrite *rewrite)
{
	uint16_t written = 0;

	if (!follows_c_convention(rewrite))
		return ALL_VECTORS;
	array_for_each(instruction, &rewrite->code->instructions) {
		if (!instruction->emitted)
			written |= vectors_named(instruction) &
				   instruction->vectors_written;
		if (instruction->flow == FLOW_CALL && written != ALL_VECTORS &&
		    calls_unknown(rewrite, instruction))
			written = ALL_VECTORS;
	}
	/* LLVM returns up to four values from a function that is not exported. */
	return ~written | (rewrite->compiler == COMPILER_GCC ? 0x3 : 0xf);
}

/* A callee in the same file may be assembly. */
uint16_t argument_vectors(const struct rewrite *rewrite,
			  const struct instruction *call)
{
	if (!follows_c_convention(rewrite) || !calls_unknown(rewrite, call))
		return ALL_VECTORS;
	return ARGUMENT_VECTORS;
}

uint16_t wide_vectors(const struct rewrite *rewrite)
{
	uint16_t wide = 0;

	array_for_each(instruction, &rewrite->code->instructions)
		for (unsigned int i = 0;
		     !instruction->emitted && i < instruction->operand_count;
		     i++)
			if (instruction->operands[i].size > 16)
				wide |= vector_bit(&instruction->operands[i]);
	return wide;
}

static uint16_t live_before(const struct rewrite *rewrite,
			    const struct instruction *instruction,
			    uint16_t live, uint16_t wide)
{
	uint16_t named = vectors_named(instruction);

	if (instruction->flow == FLOW_CALL)
		return live | argument_vectors(rewrite, instruction);
	if (!named || !simd_overwrites(instruction))
		return live | named;
	live &= ~vector_bit(&instruction->operands[0]) |
		(is_legacy(instruction) ? wide : 0);
	return simd_clears(instruction) ? live :
					  live | instruction->vectors_read;
}

int find_live_vectors(const struct rewrite *rewrite, uint16_t *live)
{
	const struct code *code = rewrite->code;
	uint16_t *live_in = calloc(code->blocks.count, sizeof(*live_in));
	uint16_t at_return = results(rewrite), wide = wide_vectors(rewrite);
	bool changed = true;

	if (!live_in)
		return -ENOMEM;
	while (changed) {
		changed = false;
		for (size_t b = code->blocks.count; b--;) {
			const struct block *block = &code->blocks.items[b];
			uint16_t set = block->leaves ? ALL_VECTORS : 0;

			if (block_last(code, block)->flow == FLOW_RETURN)
				set &= at_return;
			if (block->next != NO_BLOCK)
				set |= live_in[block->next];
			if (block->taken != NO_BLOCK)
				set |= live_in[block->taken];
			for (uint32_t i = block->end; i-- > block->first;) {
				live[i] = set;
				set = live_before(rewrite,
						  &code->instructions.items[i],
						  set, wide);
			}
			changed |= set != live_in[b];
			live_in[b] = set;
		}
	}
	free(live_in);
	return 0;
}

static uint32_t integer_bit(ZydisRegister reg)
{
	struct operand operand = op_register(reg);
	int number = integer_number(&operand);

	return number < 0 ? 0 : BIT(number);
}

static bool may_overlap(const struct operand *a, const struct operand *b)
{
	if ((a->segment == ZYDIS_REGISTER_GS) !=
	    (b->segment == ZYDIS_REGISTER_GS))
		return false;
	return a->segment != b->segment || a->base != b->base ||
	       a->index != b->index || a->scale != b->scale ||
	       (a->value < b->value + b->size && b->value < a->value + a->size);
}

static bool may_change(const struct instruction *instruction,
		       const struct operand *memory)
{
	const struct operand *other = instruction_memory(instruction);

	if (instruction->integers_written &
	    (integer_bit(memory->base) | integer_bit(memory->index) | RSP_BIT))
		return true;
	/* String instructions, fences and system calls show no operand. */
	if (!instruction->operand_count)
		return instruction->mnemonic != ZYDIS_MNEMONIC_NOP;
	if (!other || instruction->mnemonic == ZYDIS_MNEMONIC_LEA ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	/* An integer load may be the one that tells of another thread's store. */
	if (!(instruction->vectors_read | instruction->vectors_written))
		return true;
	return other->written && may_overlap(other, memory);
}

bool operand_survives(const struct rewrite *rewrite,
		      const struct operand *operand, uint32_t from, uint32_t to)
{
	const struct instruction *items = rewrite->code->instructions.items;

	if (rewrite_read_constant(rewrite, operand))
		return true;
	for (uint32_t i = from; i < to; i++)
		if (items[i].vectors_written & vector_bit(operand) ||
		    (operand->kind == OPERAND_MEMORY &&
		     may_change(&items[i], operand)))
			return false;
	return true;
}
