// SPDX-License-Identifier: LGPL-2.1-or-later
#include "rewrite/x86/ir/simd.h"

#include <string.h>

#define M(name) ZYDIS_MNEMONIC_##name
#define ROW(name, kind, shape, order) [M(name)] = { kind, shape, order }
#define PACKED(stem, kind, order)             \
	ROW(stem##PS, kind, SHAPE_PS, order), \
		ROW(stem##PD, kind, SHAPE_PD, order)
#define ALL_SHAPES(stem, kind, order)                 \
	ROW(stem##SS, kind, SHAPE_SS, order),         \
		ROW(stem##SD, kind, SHAPE_SD, order), \
		PACKED(stem, kind, order)
#define BOTH_ENCODINGS(rows, stem, kind) \
	rows(stem, kind, 0), rows(V##stem, kind, 0)
#define ALL_ORDERS(rows, stem, kind)                                        \
	rows(stem##132, kind, ORDER_132), rows(stem##213, kind, ORDER_213), \
		rows(stem##231, kind, ORDER_231)
/* A size of zero is that of the operands. */
#define SIZED(name, kind_, size_)                     \
	[M(name)] = { .kind = kind_, .size = size_ }, \
	[M(V##name)] = { .kind = kind_, .size = size_ }

static const struct simd table[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	BOTH_ENCODINGS(ALL_SHAPES, ADD, SIMD_ADD),
	BOTH_ENCODINGS(ALL_SHAPES, SUB, SIMD_SUBTRACT),
	BOTH_ENCODINGS(ALL_SHAPES, MUL, SIMD_MULTIPLY),
	BOTH_ENCODINGS(ALL_SHAPES, DIV, SIMD_DIVIDE),
	BOTH_ENCODINGS(ALL_SHAPES, SQRT, SIMD_ROOT),
	BOTH_ENCODINGS(PACKED, ADDSUB, SIMD_MIXED),
	BOTH_ENCODINGS(PACKED, HADD, SIMD_MIXED),
	BOTH_ENCODINGS(PACKED, HSUB, SIMD_MIXED),
	ALL_ORDERS(ALL_SHAPES, VFMADD, SIMD_FMA),
	ALL_ORDERS(ALL_SHAPES, VFMSUB, SIMD_FMS),
	ALL_ORDERS(ALL_SHAPES, VFNMADD, SIMD_FNMA),
	ALL_ORDERS(ALL_SHAPES, VFNMSUB, SIMD_FNMS),
	ALL_ORDERS(PACKED, VFMADDSUB, SIMD_FMADDSUB),
	ALL_ORDERS(PACKED, VFMSUBADD, SIMD_FMSUBADD),
	SIZED(MOVSS, SIMD_MOVE, 4),
	SIZED(MOVD, SIMD_MOVE, 4),
	SIZED(MOVSD, SIMD_MOVE, 8),
	SIZED(MOVQ, SIMD_MOVE, 8),
	SIZED(MOVAPS, SIMD_MOVE, 0),
	SIZED(MOVAPD, SIMD_MOVE, 0),
	SIZED(MOVUPS, SIMD_MOVE, 0),
	SIZED(MOVUPD, SIMD_MOVE, 0),
	SIZED(MOVDQA, SIMD_MOVE, 0),
	SIZED(MOVDQU, SIMD_MOVE, 0),
	SIZED(XORPS, SIMD_XOR, 0),
	SIZED(XORPD, SIMD_XOR, 0),
	SIZED(PXOR, SIMD_XOR, 0),
};

struct simd simd_classify(const struct instruction *instruction)
{
	struct simd simd = table[instruction->mnemonic];
	const struct operand *target = &instruction->operands[0];
	unsigned int count = instruction->operand_count;

	/* The string move and the MMX share some of these mnemonics. */
	if (simd.kind == SIMD_OTHER || is_evex(instruction) || count < 2 ||
	    !(vector_bit(target) | vector_bit(target + 1)))
		return (struct simd){ .kind = SIMD_OTHER };

	if (simd_is_arithmetic(simd) && simd_is_scalar(simd))
		simd.size = simd_element_size(simd);
	else if (!simd.size)
		simd.size = MAX(target->size, 16);

	if (simd.kind == SIMD_MOVE || simd.kind == SIMD_ROOT)
		simd.first = count - 1;
	else if (!simd_is_fma(simd))
		simd.first = count - 2;
	return simd;
}

#define SHAPES_OF(stem)                                            \
	{                                                          \
		M(stem##SS), M(stem##SD), M(stem##PS), M(stem##PD) \
	}
#define ORDERS_OF(stem)                                     \
	{                                                   \
		SHAPES_OF(stem##132), SHAPES_OF(stem##213), \
			SHAPES_OF(stem##231)                \
	}

ZydisMnemonic simd_mnemonic(struct simd simd)
{
	static const uint16_t mnemonics[][ORDERS][SHAPES] = {
		[SIMD_ADD] = { SHAPES_OF(VADD) },
		[SIMD_SUBTRACT] = { SHAPES_OF(VSUB) },
		[SIMD_MULTIPLY] = { SHAPES_OF(VMUL) },
		[SIMD_FMA] = ORDERS_OF(VFMADD),
		[SIMD_FMS] = ORDERS_OF(VFMSUB),
		[SIMD_FNMA] = ORDERS_OF(VFNMADD),
		[SIMD_FNMS] = ORDERS_OF(VFNMSUB),
	};

	return mnemonics[simd.kind][simd_is_fma(simd) ? simd.order : 0]
			[simd.shape];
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

	return simd.kind == SIMD_XOR && sources[0].reg == sources[1].reg;
}

bool simd_overwrites(const struct instruction *instruction)
{
	const struct operand *target = &instruction->operands[0];
	struct simd simd = simd_classify(instruction);

	if (!vector_bit(target) || !target->written || is_evex(instruction))
		return false;
	if (is_vex(instruction))
		return true;
	if (simd.kind == SIMD_XOR)
		return simd_clears(instruction);
	if (simd.kind == SIMD_MOVE)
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

void emit_compare(struct rewrite *rewrite, struct simd simd,
		  struct operand mask, struct operand left,
		  struct operand right, enum predicate predicate)
{
	static const ZydisMnemonic mnemonics[SHAPES] = SHAPES_OF(VCMP);

	emit_mnemonic(rewrite, mnemonics[simd.shape], mask, left, right,
		      op_immediate(predicate));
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
