// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find how long the program needs its vector registers, and its operands last. */
#include "rewrite/x86/flow/liveness.h"

#include <string.h>

#include "binary/elf/linking.h"
#include "rewrite/x86/ir/simd.h"

#define ALL_VECTORS UINT32_MAX
#define ARGUMENT_VECTORS 0xff
#define VARIADIC (-1)

/*
 * How many vector registers some functions of the C library take. These are the
 * ones that stand beside hot loops: to print a result, or to set errno.
 */
static const struct signature {
	const char *name;
	int vectors;
} signatures[] = {
	{ "printf", VARIADIC },
	{ "__printf_chk", VARIADIC },
	{ "fprintf", VARIADIC },
	{ "__fprintf_chk", VARIADIC },
	{ "sprintf", VARIADIC },
	{ "__sprintf_chk", VARIADIC },
	{ "snprintf", VARIADIC },
	{ "__snprintf_chk", VARIADIC },
	{ "sqrt", 1 },
	{ "sqrtf", 1 },
};

const char *callee_name(const struct rewrite *rewrite,
			const struct instruction *call)
{
	const struct operand *target = call->operands;
	uint64_t slot = target->value - rewrite->bias;

	if (target->kind == OPERAND_ADDRESS)
		slot = import_slot(rewrite->binary, slot);
	else if (target->base != ZYDIS_REGISTER_RIP)
		return NULL;
	return import_name(rewrite->binary, slot);
}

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
static uint32_t results(const struct rewrite *rewrite)
{
	uint32_t written = 0;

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
	/* LLVM returns up to four values, and a file need not tell that LLVM made it. */
	return ~written | 0xf;
}

/* A callee in the same file may be assembly. */
uint32_t vectors_passed(const struct rewrite *rewrite,
			const struct instruction *call)
{
	if (!follows_c_convention(rewrite) || !calls_unknown(rewrite, call))
		return ALL_VECTORS;
	return ARGUMENT_VECTORS;
}

/* The arguments of @call, by the callee's name if it has one. */
static uint32_t named_arguments(const struct rewrite *rewrite,
				const struct instruction *call)
{
	uint32_t vectors = vectors_passed(rewrite, call);
	const char *name = vectors == ALL_VECTORS ? NULL :
						    callee_name(rewrite, call);

	for (size_t i = 0; name && i < ARRAY_SIZE(signatures); i++) {
		int64_t count = signatures[i].vectors;

		if (strcmp(name, signatures[i].name) != 0)
			continue;
		/* A variadic function is told in al how many there are at most. */
		if (count == VARIADIC)
			count = code_eax_before(rewrite->code, call);
		return BIT(MIN((uint8_t)count, 8)) - 1;
	}
	return vectors;
}

uint32_t vectors_wide(const struct rewrite *rewrite)
{
	uint32_t wide = 0;

	array_for_each(instruction, &rewrite->code->instructions)
		for (unsigned int i = 0;
		     !instruction->emitted && i < instruction->operand_count;
		     i++)
			if (instruction->operands[i].size > 16)
				wide |= vector_bit(&instruction->operands[i]);
	/* The callers of assembly may keep any upper half across it. */
	return wide && !follows_c_convention(rewrite) ? ALL_VECTORS : wide;
}

static uint32_t live_before(const struct instruction *instruction,
			    uint32_t live, uint32_t arguments, uint32_t wide)
{
	uint32_t named = vectors_named(instruction);

	if (instruction->flow == FLOW_CALL)
		return live | arguments;
	if (!named || !simd_overwrites(instruction))
		return live | named;
	live &= ~vector_bit(&instruction->operands[0]) |
		(is_legacy(instruction) ? wide : 0);
	return simd_clears(instruction) ? live :
					  live | instruction->vectors_read;
}

uint32_t *vectors_live(const struct rewrite *rewrite)
{
	const struct code *code = rewrite->code;
	const struct instruction *all = code->instructions.items;
	uint32_t *live =
		rewrite_array(rewrite, code->instructions.count, uint32_t);
	/* What is live into each block, and what the call at its end takes. */
	uint32_t *live_in =
		rewrite_array(rewrite, code->blocks.count, uint32_t);
	uint32_t *arguments =
		rewrite_array(rewrite, code->blocks.count, uint32_t);
	uint32_t at_return = results(rewrite), wide = vectors_wide(rewrite);

	if (!live || !live_in || !arguments)
		return NULL;
	array_for_each(call, &code->instructions)
		if (call->flow == FLOW_CALL)
			arguments[call->block] = named_arguments(rewrite, call);
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t b = code->blocks.count; b--;) {
			const struct block *block = &code->blocks.items[b];
			uint32_t set = block->leaves ? ALL_VECTORS : 0;

			if (block_last(code, block)->flow == FLOW_RETURN)
				set &= at_return;
			for_each_successor(next, block)
				set |= live_in[next];
			for (uint32_t i = block->end; i-- > block->first;) {
				live[i] = set;
				set = live_before(&all[i], set, arguments[b],
						  wide);
			}
			changed |= set != live_in[b];
			live_in[b] = set;
		}
	}
	return live;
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
