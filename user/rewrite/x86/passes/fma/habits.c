// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell from a function's code how it was built, where no flags are recorded. */
#include "isa/x86.h"
#include "rewrite/x86/passes/fma/rules.h"

/* rdi, rsi, rdx, rcx, r8 and r9 */
#define INTEGER_ARGUMENTS 0x3c6
#define RELOAD_DISTANCE 24 /* instructions */
#define NEIGHBOURHOOD 16384 /* bytes, each way */
#define SAMPLE 256 /* functions of a file */
#define PROLOGUE_MAX 8 /* bytes, with endbr64 */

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
bool looks_unoptimised(const struct code *code)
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

enum optimisation optimisation_of(const struct rewrite *rewrite)
{
	const struct build *build = rewrite_build(rewrite);

	if (build->has_flags)
		return build->flags[BUILD_OPTIMISATION];
	return looks_unoptimised(rewrite->code) ? OPTIMISE_NONE : OPTIMISE_2;
}

/* Without optimisation, every function sets up a frame. */
bool is_in_optimised_library(const struct rewrite *rewrite)
{
	const function_list *all = rewrite_functions(rewrite);
	size_t seen = 0, frames = 0;

	if (!rewrite->binary->soname)
		return false;
	for (size_t i = 0; i < all->count; i += all->count / SAMPLE + 1) {
		const uint8_t *bytes = binary_bytes(
			rewrite->binary, all->items[i].address, PROLOGUE_MAX);

		seen++;
		frames += bytes &&
			  memmem(bytes, PROLOGUE_MAX, "\x55\x48\x89\xe5", 4);
	}
	return 10 * frames < seen;
}

/* Positive for an FMA, negative for SSE arithmetic, and zero for neither. */
static int first_sign_of_fma(const struct binary *binary,
			     const struct function *function)
{
	size_t size = MIN(function->size, NEIGHBOURHOOD);
	const uint8_t *bytes = binary_bytes(binary, function->address, size);
	ZydisDecodedInstruction decoded;

	if (function->flags & (FUNCTION_C_LIBRARY | FUNCTION_UNLISTED))
		return 0;
	for (size_t at = 0;
	     at < size && x86_decode(bytes + at, size - at, false, &decoded);
	     at += decoded.length) {
		const struct fp_instruction *row =
			fp_find(decoded.mnemonic, decoded.opcode_map);

		if (fp_is(row, FP_FUSED))
			return 1;
		if (fp_is(row, FP_ARITHMETIC) &&
		    decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
			return -1;
	}
	return 0;
}

/*
 * A unit's functions lie together, and code for FMA is all in AVX's encoding. So
 * look for an FMA among the neighbours, as far as the first that uses SSE.
 */
bool looks_built_for_fma(const struct rewrite *rewrite)
{
	const function_list *all = rewrite_functions(rewrite);
	uint64_t start = rewrite->function->address;
	const struct function *own = functions_find(all, start);

	if (!own || own->flags & FUNCTION_C_LIBRARY ||
	    first_sign_of_fma(rewrite->binary, own) < 0)
		return false;
	for (int step = -1; step <= 1; step += 2) {
		int sign = 0;

		for (size_t i = own - all->items + step;
		     !sign && i < all->count &&
		     llabs((int64_t)(all->items[i].address - start)) <
			     NEIGHBOURHOOD + own->size;
		     i += step)
			sign = first_sign_of_fma(rewrite->binary,
						 &all->items[i]);
		if (sign > 0)
			return true;
	}
	return false;
}
