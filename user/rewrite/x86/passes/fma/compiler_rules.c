// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell the code that its compiler would not have fused for any platform. */
#include <string.h>

#include "binary/source/go_table.h"
#include "rewrite/x86/passes/fma/choose.h"

/* rdi, rsi, rdx, rcx, r8 and r9 */
#define INTEGER_ARGUMENTS 0x3c6
#define RELOAD_DISTANCE 24 /* instructions */

static bool sets_up_frame(const struct code *code)
{
	const struct instruction *first = code->instructions.items;

	if (code->instructions.count < 3)
		return false;
	first += first->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	return first[0].mnemonic == ZYDIS_MNEMONIC_PUSH &&
	       first[0].operands[0].reg == ZYDIS_REGISTER_RBP &&
	       first[1].mnemonic == ZYDIS_MNEMONIC_MOV &&
	       first[1].operands[0].reg == ZYDIS_REGISTER_RBP &&
	       first[1].operands[1].reg == ZYDIS_REGISTER_RSP;
}

/* Padding, a tail call, or xor to clear a register outside the stack guard. */
static bool is_optimiser_habit(const struct instruction *instruction)
{
	const struct operand *operands = instruction->operands;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return instruction->length > 1;
	case ZYDIS_MNEMONIC_JMP:
		return operands[0].kind == OPERAND_ADDRESS;
	case ZYDIS_MNEMONIC_XOR:
		return operands[0].reg == operands[1].reg &&
		       instruction[-1].operands[0].base != ZYDIS_REGISTER_RBP;
	default:
		return false;
	}
}

/* At -O0 an argument goes to the frame, perhaps through another register. */
static bool computes_with_arguments(const struct code *code)
{
	uint32_t vectors = 0xff, integers = INTEGER_ARGUMENTS;

	array_for_each(instruction, &code->instructions) {
		const struct operand *memory = instruction_memory(instruction);
		struct simd simd = simd_classify(instruction);

		if (instruction->flow != FLOW_NEXT)
			break;
		if (simd_is_arithmetic(simd) &&
		    instruction->vectors_read & vectors)
			return true;
		if (memory && integers & instruction->integers_read &&
		    memory->base != ZYDIS_REGISTER_RBP &&
		    memory->base != ZYDIS_REGISTER_RSP)
			return true;
		vectors &= ~instruction->vectors_written;
		integers &= ~instruction->integers_written;
	}
	return false;
}

static bool reloads(const struct code *code, const struct instruction *store)
{
	const struct block *block = &code->blocks.items[store->block];
	const struct instruction *end = &code->instructions.items[block->end];

	for (const struct instruction *next = store + 1;
	     next < end && next < store + RELOAD_DISTANCE; next++) {
		const struct operand *memory = instruction_memory(next);

		if (memory && memory->read &&
		    memory->base == ZYDIS_REGISTER_RBP &&
		    memory->value == store->operands[0].value)
			return true;
	}
	return false;
}

/* Reading back what it has just stored, or routing a value through rax. */
static bool is_naive_habit(const struct code *code,
			   const struct instruction *instruction)
{
	const struct operand *operands = instruction->operands;

	if (operands[0].written && operands[0].base == ZYDIS_REGISTER_RBP)
		return reloads(code, instruction);
	return operands[0].kind == OPERAND_REGISTER &&
	       operands[1].reg == ZYDIS_REGISTER_RAX &&
	       (instruction[-1].mnemonic == ZYDIS_MNEMONIC_LEA ||
		instruction[-1].mnemonic == ZYDIS_MNEMONIC_MOVQ) &&
	       instruction[-1].operands[0].reg == ZYDIS_REGISTER_RAX;
}

/*
 * gcc -O0 keeps every variable in the frame. Distributions build optimised code
 * with frame pointers too, so a frame is not enough: the code must show a
 * habit of -O0, and none of the optimiser's.
 */
static bool looks_unoptimised(const struct code *code)
{
	bool naive = false;

	if (!sets_up_frame(code) || computes_with_arguments(code))
		return false;
	for (size_t i = 1; i < code->instructions.count; i++) {
		if (is_optimiser_habit(&code->instructions.items[i]))
			return false;
		naive = naive ||
			is_naive_habit(code, &code->instructions.items[i]);
	}
	return naive;
}

static bool is_go_assembly(const struct rewrite *rewrite)
{
	struct go_table table = { .binary = rewrite->binary };
	const char *suffix;
	struct go_row row;

	if (!go_table_locate(&table) ||
	    !go_row_at(&table, rewrite->function->address, &row))
		return false;
	suffix = strrchr(row.file, '.');
	return suffix && strcmp(suffix, ".s") == 0;
}

/* --fma-tie replaces the compiler's rule, and that of not fusing too. */
bool compiler_fuses(struct rewrite *rewrite)
{
	const struct arithmetic *arithmetic = rewrite->arithmetic;

	if (rewrite->compiler == COMPILER_GO)
		return !is_go_assembly(rewrite);
	/* A compiler that had FMA has already made its choices. */
	array_for_each(instruction, &rewrite->code->instructions)
		if (simd_is_fma(simd_classify(instruction)))
			return false;
	if (arithmetic->of[SETTING_FMA_TIE])
		return true;
	if (rewrite->compiler == COMPILER_RUST) {
		/* That is the platform's behaviour, unless it is all there is. */
		if (!arithmetic->of[SETTING_CONVERT] &&
		    !arithmetic->of[SETTING_NAN])
			rewrite_notice(
				rewrite,
				"was built by rustc, which never fuses; add --fma-tie=first to fuse all the same");
		return false;
	}
	if (rewrite->compiler == COMPILER_GCC &&
	    looks_unoptimised(rewrite->code)) {
		rewrite_notice(
			rewrite,
			"has code built at -O0, which gcc does not fuse; build it with -O2, or add --fma-tie=first to fuse all the same");
		return false;
	}
	return true;
}
