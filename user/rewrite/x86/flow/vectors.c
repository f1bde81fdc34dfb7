// SPDX-License-Identifier: LGPL-2.1-or-later
/* Emit SSE and AVX code that moves vectors, in either encoding. */
#include "rewrite/x86/flow/vectors.h"

struct operand op_lanes(struct rewrite *rewrite, struct simd simd,
			uint64_t bits)
{
	unsigned int element = simd_element_size(simd);
	uint8_t bytes[ZMM_SIZE] = { 0 };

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
	if (from.broadcast == 4)
		emit(rewrite, VBROADCASTSS, to, op_part(from, 0, 4));
	else if (from.broadcast && size == XMM_SIZE)
		emit(rewrite, VMOVDDUP, to, op_part(from, 0, 8));
	else if (from.broadcast)
		emit(rewrite, VBROADCASTSD, to, op_part(from, 0, 8));
	else if (size == 4)
		emit_simd_unary(rewrite, vex, MOVSS, to, from);
	else if (size == 8)
		emit_simd_unary(rewrite, vex, MOVSD, to, from);
	else
		emit_simd_unary(rewrite, vex || size > XMM_SIZE, MOVUPS, to,
				from);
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

void vector_keep(struct rewrite *rewrite, enum keeping way, unsigned int number,
		 unsigned int offset, enum vector_extent extent)
{
	unsigned int whole = __builtin_cpu_supports("avx512f") ? ZMM_SIZE :
								 YMM_SIZE;
	unsigned int size = extent == VECTOR_WHOLE ? whole : 16;
	struct operand to[] = { [SAVE] = op_thread(offset, size),
				[RESTORE] = op_vector(number, size) };

	emit_move(rewrite, extent != VECTOR_LEGACY, to[way], to[!way]);
}
