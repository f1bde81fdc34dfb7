// SPDX-License-Identifier: LGPL-2.1-or-later
#include "rewrite/x86/ir/simd.h"

#include <string.h>

#define M(name) ZYDIS_MNEMONIC_##name

struct simd simd_classify(const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row(instruction);
	const struct operand *target = &instruction->operands[0];
	struct simd simd = { .kind = row->kind, .order = row->order };

	/* The MMX shares some of these mnemonics. */
	if (!fp_is(row, FP_ARITHMETIC | FP_KIND(FP_MOVE) | FP_KIND(FP_XOR)) ||
	    is_evex(instruction) ||
	    !(vector_bit(target) | vector_bit(target + 1)))
		return (struct simd){ .kind = FP_NONE };

	simd.size = row->is_packed ? MAX(target->size, 16) : row->input;
	if (simd_is_arithmetic(simd))
		simd.shape = fp_shape(row);
	if (simd.kind == FP_MOVE || simd.kind == FP_ROOT)
		simd.first = instruction->operand_count - 1;
	else if (!simd_is_fma(simd))
		simd.first = instruction->operand_count - 2;
	return simd;
}

int simd_extracts(const struct instruction *instruction, unsigned int *offset)
{
	int first = is_vex(instruction), source = 1;
	unsigned int selector, moved;

	if (instruction->operand_count < 2 || is_evex(instruction))
		return -1;
	selector = last_operand(instruction)->value;
	switch (instruction->mnemonic) {
	case M(VEXTRACTF128):
	case M(VEXTRACTI128):
		*offset += 16 * (selector & 1);
		return vector_bit(&instruction->operands[0]) ? 1 : -1;
	case M(UNPCKHPS):
	case M(VUNPCKHPS):
	case M(UNPCKHPD):
	case M(VUNPCKHPD):
		source = first, moved = 8;
		break;
	case M(MOVHLPS):
	case M(VMOVHLPS):
		source = first + 1, moved = 8;
		break;
	case M(SHUFPS):
	case M(VSHUFPS):
		source = first, moved = 4 * (selector & 3);
		break;
	case M(MOVSHDUP):
	case M(VMOVSHDUP):
		moved = 4;
		break;
	default:
		return -1;
	}
	/* Only the bottom element of these is followed. */
	if (*offset)
		return -1;
	*offset = moved;
	return source;
}

bool simd_clears(const struct instruction *instruction)
{
	struct simd simd = simd_classify(instruction);
	const struct operand *sources = &instruction->operands[simd.first];

	return simd.kind == FP_XOR && sources[0].reg == sources[1].reg;
}

bool simd_overwrites(const struct instruction *instruction)
{
	const struct operand *target = &instruction->operands[0];
	struct simd simd = simd_classify(instruction);

	if (!vector_bit(target) || !target->written || is_evex(instruction))
		return false;
	if (is_vex(instruction))
		return true;
	if (simd.kind == FP_XOR)
		return simd_clears(instruction);
	if (simd.kind == FP_MOVE)
		return simd.size == 16 || !vector_bit(target + 1) ||
		       instruction->mnemonic == M(MOVQ);
	return instruction->mnemonic == M(PSHUFD) ||
	       instruction->mnemonic == M(MOVDDUP);
}

struct operand op_lanes(struct rewrite *rewrite, struct simd simd,
			uint64_t bits)
{
	unsigned int element = simd_element_size(simd);
	uint8_t bytes[32] = { 0 };

	for (unsigned int at = 0; at < simd.size; at += element)
		memcpy(bytes + at, &bits, element);
	return op_constant(rewrite, bytes, MAX(simd.size, 16));
}

void emit_move(struct rewrite *rewrite, bool vex, struct operand to,
	       struct operand from)
{
	unsigned int size = 16;

	if (to.kind == OPERAND_MEMORY)
		size = to.size;
	else if (from.kind == OPERAND_MEMORY)
		size = from.size;
	if (size == 4)
		emit_simd_unary(rewrite, vex, MOVSS, to, from);
	else if (size == 8)
		emit_simd_unary(rewrite, vex, MOVSD, to, from);
	else
		emit_simd_unary(rewrite, vex || size == 32, MOVUPS, to, from);
}

void emit_bits(struct rewrite *rewrite, bool vex, struct operand to,
	       struct operand from)
{
	if (from.kind == OPERAND_MEMORY)
		emit(rewrite, MOV, to, op_part(from, 0, to.size));
	else if (to.size == 4)
		emit_simd_unary(rewrite, vex, MOVD, to, from);
	else
		emit_simd_unary(rewrite, vex, MOVQ, to, from);
}

void emit_result(struct rewrite *rewrite, struct simd simd,
		 struct operand result, struct operand upper,
		 struct operand value)
{
	if (simd.shape == SHAPE_SS)
		emit(rewrite, VMOVSS, result, upper, value);
	else if (simd.shape == SHAPE_SD)
		emit(rewrite, VMOVSD, result, upper, value);
	else
		emit(rewrite, VMOVAPS, result, value);
}
