// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell what an SSE or AVX instruction does to the lanes of its operands. */
#include "rewrite/x86/ir/simd.h"

#define M(name) ZYDIS_MNEMONIC_##name

struct simd simd_classify(const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row(instruction);
	const struct operand *target = &instruction->operands[0];
	struct simd simd = { .kind = row->kind, .order = row->order };

	/* The MMX shares some of these mnemonics. */
	if (!fp_is(row, FP_ARITHMETIC | FP_KIND(FP_MOVE) | FP_KIND(FP_XOR)) ||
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
	const struct operand *operands = instruction->operands;
	int first = is_vex(instruction), source = 1;
	unsigned int selector, moved;

	if (instruction->operand_count < 2 || instruction->is_opaque)
		return -1;
	selector = last_operand(instruction)->value;
	switch (instruction->mnemonic) {
	case M(VEXTRACTF128):
	case M(VEXTRACTI128):
	case M(VEXTRACTF32X4):
	case M(VEXTRACTF64X2):
	case M(VEXTRACTF32X8):
	case M(VEXTRACTF64X4):
		*offset += selector * vector_size(operands) &
			   (vector_size(operands + 1) - 1);
		return vector_bit(operands) ? 1 : -1;
	case M(VALIGND):
	case M(VALIGNQ):
		moved = selector *
			(instruction->mnemonic == M(VALIGND) ? 4 : 8);
		source = 2, moved &= vector_size(operands) - 1;
		break;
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

/* In place of a selector: the immediate is one, or has a bit for each double. */
#define BY_FLOATS 0x100
#define BY_DOUBLES 0x200

static const struct {
	ZydisMnemonic sse, avx;
	uint8_t sources;
	uint16_t selector;
} permutations[] = {
	{ M(SHUFPS), M(VSHUFPS), 2, BY_FLOATS },
	{ M(SHUFPD), M(VSHUFPD), 2, BY_DOUBLES },
	{ M(PSHUFD), M(VPSHUFD), 1, BY_FLOATS },
	{ M(INVALID), M(VPERMILPS), 1, BY_FLOATS },
	{ M(INVALID), M(VPERMILPD), 1, BY_DOUBLES },
	{ M(UNPCKLPS), M(VUNPCKLPS), 2, 0x50 },
	{ M(UNPCKHPS), M(VUNPCKHPS), 2, 0xfa },
	{ M(UNPCKLPD), M(VUNPCKLPD), 2, 0x44 },
	{ M(UNPCKHPD), M(VUNPCKHPD), 2, 0xee },
	{ M(MOVLHPS), M(VMOVLHPS), 2, 0x44 },
	{ M(MOVDDUP), M(VMOVDDUP), 1, 0x44 },
	{ M(MOVSLDUP), M(VMOVSLDUP), 1, 0xa0 },
	{ M(MOVSHDUP), M(VMOVSHDUP), 1, 0xf5 },
};

/* The selector for an immediate that chooses doubles; -1 if its pairs differ. */
static int select_doubles(unsigned int choices, unsigned int size)
{
	for (unsigned int bit = 2; bit < size / 8; bit += 2)
		if ((choices ^ choices >> bit) & 3)
			return -1;
	return (choices & 1 ? 0x0e : 0x04) | (choices & 2 ? 0xe0 : 0x40);
}

bool simd_permutes(const struct instruction *instruction,
		   struct permutation *permutation)
{
	for (size_t i = 0; i < ARRAY_SIZE(permutations); i++) {
		int selector = permutations[i].selector;
		const struct operand *last;

		if (instruction->mnemonic != permutations[i].sse &&
		    instruction->mnemonic != permutations[i].avx)
			continue;
		if (instruction->operand_count < 2 || instruction->is_opaque)
			return false;
		permutation->last = instruction->operand_count - 1;
		last = last_operand(instruction);
		if (selector == BY_FLOATS || selector == BY_DOUBLES) {
			if (last->kind != OPERAND_IMMEDIATE)
				return false;
			permutation->last--;
		}
		if (selector == BY_FLOATS)
			selector = (uint8_t)last->value;
		else if (selector == BY_DOUBLES)
			selector = select_doubles(
				last->value,
				vector_size(instruction->operands));
		permutation->first =
			permutation->last + 1 - permutations[i].sources;
		permutation->selector = selector;
		return selector >= 0;
	}
	return false;
}

unsigned int simd_interleaves(const struct instruction *instruction)
{
	if (instruction->is_opaque)
		return 0;
	switch (instruction->mnemonic) {
	case M(UNPCKLPS):
	case M(VUNPCKLPS):
		return 4;
	case M(UNPCKLPD):
	case M(VUNPCKLPD):
	case M(MOVLHPS):
	case M(VMOVLHPS):
		return 8;
	default:
		return 0;
	}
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

	if (!vector_bit(target) || !target->written)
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
