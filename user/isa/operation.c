// SPDX-License-Identifier: LGPL-2.1-or-later
/* The coarse classes by which trace and scan report instructions. */
#include "isa/operation.h"

const char *const operation_labels[OPERATION_COUNT] = {
	[OPERATION_NONE] = "none",
	[OPERATION_ADD] = "add",
	[OPERATION_MULTIPLY] = "multiply",
	[OPERATION_DIVIDE] = "divide",
	[OPERATION_SQRT] = "sqrt",
	[OPERATION_FMA] = "fma",
	[OPERATION_COMPARE] = "compare",
	[OPERATION_CONVERT] = "convert",
	[OPERATION_TO_INTEGER] = "to-integer",
	[OPERATION_OTHER] = "other",
};

enum operation fp_operation(const struct fp_instruction *row)
{
	static const uint8_t operations[FP_KIND_COUNT] = {
		[FP_ADD... FP_SUBTRACT] = OPERATION_ADD,
		[FP_ADD_ALTERNATING... FP_SUBTRACT_HORIZONTAL] = OPERATION_ADD,
		[FP_MULTIPLY] = OPERATION_MULTIPLY,
		[FP_DIVIDE] = OPERATION_DIVIDE,
		[FP_ROOT] = OPERATION_SQRT,
		[FP_FMA... FP_FMSUBADD] = OPERATION_FMA,
		[FP_FMA4] = OPERATION_FMA,
		[FP_MINIMUM... FP_MAXIMUM] = OPERATION_COMPARE,
		[FP_COMPARE... FP_MASK] = OPERATION_COMPARE,
		[FP_WIDEN... FP_NARROW] = OPERATION_CONVERT,
		[FP_TO_HALF] = OPERATION_CONVERT,
		[FP_ROUND_TO_INTEGER... FP_TRUNCATE] = OPERATION_TO_INTEGER,
		[FP_TO_MMX] = OPERATION_TO_INTEGER,
		[FP_DOT_PRODUCT] = OPERATION_OTHER,
		[FP_SCALE... FP_BFLOAT] = OPERATION_OTHER,
		[FP_OTHER] = OPERATION_OTHER,
	};

	return operations[row->kind];
}

bool x86_is_x87(const ZydisDecodedInstruction *instruction)
{
	return instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (instruction->opcode & 0xf8) == 0xd8;
}

enum operation x86_operation(const ZydisDecodedInstruction *instruction)
{
	enum operation operation = fp_operation(
		fp_find(instruction->mnemonic, instruction->opcode_map));

	/* Copies between x87 registers, and of all 80 bits, convert nothing. */
	if (x86_is_x87(instruction) && operation == OPERATION_CONVERT &&
	    (instruction->raw.modrm.mod == 3 || instruction->opcode == 0xdb))
		return OPERATION_NONE;
	return operation;
}

unsigned int x86_ignores(const ZydisDecodedInstruction *instruction)
{
	enum fp_kind kind =
		fp_find(instruction->mnemonic, instruction->opcode_map)->kind;

	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return 0;
	if (instruction->avx.rounding.mode || kind == FP_BFLOAT)
		return IGNORES_TRAPS | IGNORES_ROUNDING;
	return instruction->avx.has_sae || kind == FP_ESTIMATE ? IGNORES_TRAPS :
								 0;
}
