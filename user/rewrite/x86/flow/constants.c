// SPDX-License-Identifier: LGPL-2.1-or-later
/* Recognise the constants in a compiler's idioms. */
#include <string.h>

#include "rewrite/x86/flow/values.h"

#define FLOAT_2_31 0x4f000000
#define DOUBLE_2_31 0x41e0000000000000

/* Whether it fills its result with the low element of its last source. */
static bool broadcasts(const struct instruction *instruction,
		       unsigned int element)
{
	const struct operand *source =
		&instruction->operands[is_vex(instruction)];

	if (instruction->is_opaque)
		return false;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_VBROADCASTSS:
	case ZYDIS_MNEMONIC_VPBROADCASTD:
		return element == 4;
	case ZYDIS_MNEMONIC_PSHUFD:
	case ZYDIS_MNEMONIC_VPSHUFD:
		return element == 4 && !instruction->operands[2].value;
	case ZYDIS_MNEMONIC_SHUFPS:
	case ZYDIS_MNEMONIC_VSHUFPS:
		return element == 4 && source[0].reg == source[1].reg &&
		       !source[2].value;
	case ZYDIS_MNEMONIC_MOVDDUP:
	case ZYDIS_MNEMONIC_VMOVDDUP:
	case ZYDIS_MNEMONIC_VBROADCASTSD:
		return element == 8;
	case ZYDIS_MNEMONIC_UNPCKLPD:
	case ZYDIS_MNEMONIC_VUNPCKLPD:
		return element == 8 && source[0].reg == source[1].reg;
	default:
		return false;
	}
}

/* With AVX, gcc brings integer constants in through a general register. */
static bool moves_immediate(const struct values *values, uint32_t at,
			    uint32_t bits)
{
	const struct instruction *move = &values->items[at];
	const struct block *block = block_of(values->rewrite->code, move);

	while (at-- > block->first) {
		const struct instruction *writer = &values->items[at];

		if (writer->integers_written &
		    integer_bit(move->operands[1].reg))
			return writer->mnemonic == ZYDIS_MNEMONIC_MOV &&
			       writer->operands[1].kind == OPERAND_IMMEDIATE &&
			       (uint32_t)writer->operands[1].value == bits;
	}
	return false;
}

bool values_constant(const struct values *values, uint32_t instruction,
		     unsigned int operand, struct simd lanes, uint64_t bits)
{
	unsigned int element = simd_element_size(lanes);

	/* At most: the use, a broadcast and a load. */
	for (int step = 0; step < 3; step++) {
		const struct instruction *reader = &values->items[instruction];
		const struct operand *memory = &reader->operands[operand];
		const uint8_t *bytes = NULL;

		if (memory->kind == OPERAND_MEMORY &&
		    memory->size >= lanes.size)
			bytes = rewrite_read_constant(values->rewrite, memory);
		for (unsigned int at = 0; bytes && at < lanes.size;
		     at += element)
			if (memcmp(bytes + at, &bits, element) != 0)
				return false;
		if (bytes)
			return true;

		instruction = values_source(values, instruction, operand);
		if (instruction >= values->count)
			return false;
		reader = &values->items[instruction];
		if (reader->mnemonic == ZYDIS_MNEMONIC_VMOVD &&
		    reader->operands[1].kind == OPERAND_REGISTER)
			return lanes.size == 4 &&
			       moves_immediate(values, instruction, bits);
		operand = 1;
		if (broadcasts(reader, element))
			lanes.size = element;
		else if (simd_classify(reader).kind != FP_MOVE)
			return false;
	}
	return false;
}

int values_unsigned_offset(const struct values *values, uint32_t instruction)
{
	static const uint64_t offsets[SHAPES] = {
		[SHAPE_SS] = FLOAT_2_63,
		[SHAPE_SD] = DOUBLE_2_63,
		[SHAPE_PS] = FLOAT_2_31,
		[SHAPE_PD] = DOUBLE_2_31,
	};
	struct simd simd = simd_classify(&values->items[instruction]);
	uint64_t bits = offsets[simd.shape];

	if (simd.kind == FP_ADD)
		bits |= simd_sign_bit(simd);
	else if (simd.kind != FP_SUBTRACT)
		return -1;
	if (!values_constant(values, instruction, simd.first + 1, simd, bits))
		return -1;
	return simd.first;
}
