/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_FLOW_VECTORS_H
#define FPMODE_REWRITE_X86_FLOW_VECTORS_H

#include "rewrite/x86/ir/simd.h"
#include "rewrite/x86/pass.h"

/* A whole register's worth of memory: @bits in @simd's lanes, then zeroes. */
struct operand op_lanes(struct rewrite *rewrite, struct simd simd,
			uint64_t bits);

static inline struct operand op_signs(struct rewrite *rewrite, struct simd simd)
{
	return op_lanes(rewrite, simd, simd_sign_bit(simd));
}

#define emit_as(rewrite, simd, kind, ...) \
	emit_mnemonic(rewrite, simd_mnemonic(simd, kind), __VA_ARGS__)

/* @to = @to NAME @from. Mixing the two encodings is slow on some processors. */
#define emit_simd(rewrite, vex, name, to, from)         \
	((vex) ? emit(rewrite, V##name, to, to, from) : \
		 emit(rewrite, name, to, from))
/* The same for an instruction that has two operands in both encodings. */
#define emit_simd_unary(rewrite, vex, name, ...)                              \
	emit_mnemonic(rewrite,                                                \
		      (vex) ? ZYDIS_MNEMONIC_V##name : ZYDIS_MNEMONIC_##name, \
		      __VA_ARGS__)

/* Compare the first lanes, raising no exception for a quiet NaN. */
static inline void emit_comparison(struct rewrite *rewrite, bool vex,
				   struct simd simd, struct operand a,
				   struct operand b)
{
	if (simd_element_size(simd) == 4)
		emit_simd_unary(rewrite, vex, UCOMISS, a, b);
	else
		emit_simd_unary(rewrite, vex, UCOMISD, a, b);
}

/* Copy between whole registers, or as many bytes as the memory operand has. */
void emit_move(struct rewrite *rewrite, bool vex, struct operand to,
	       struct operand from);

/* Copy the first lane of @from to the general register @to, of its size. */
void emit_bits(struct rewrite *rewrite, bool vex, struct operand to,
	       struct operand from);

enum predicate {
	COMPARE_LESS = 1,
	COMPARE_UNORDERED = 3,
	COMPARE_NOT_EQUAL = 4,
};

/* In AVX: @result = @value, with a scalar's other lanes from @upper. */
void emit_result(struct rewrite *rewrite, struct simd simd,
		 struct operand result, struct operand upper,
		 struct operand value);

/* How much of a vector register the code in between may change. */
enum vector_extent {
	VECTOR_LEGACY, /* SSE leaves all but the low 128 bits alone */
	VECTOR_LOW, /* AVX clears the rest, for which there is no use */
	VECTOR_WHOLE,
};

enum keeping {
	SAVE,
	RESTORE
};

/* Keep vector register @number in the ZMM_SIZE bytes at @offset for a while. */
void vector_keep(struct rewrite *rewrite, enum keeping way, unsigned int number,
		 unsigned int offset, enum vector_extent extent);

#endif
