/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Emit AVX code that treats each lane as a number or as its bits, in any shape. */
#ifndef FPMODE_REWRITE_X86_PASSES_ROUNDING_LANES_H
#define FPMODE_REWRITE_X86_PASSES_ROUNDING_LANES_H

#include "rewrite/x86/flow/vectors.h"

struct lanes {
	struct rewrite *rewrite;
	struct simd simd; /* only its shape and size count */
};

/* Those of @element bytes, as many as @instruction writes. */
static inline struct lanes lanes_of(struct rewrite *rewrite,
				    const struct instruction *instruction,
				    unsigned int element)
{
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int widest = XMM_SIZE;
	struct simd simd = { .shape = element == 4 ? SHAPE_SS : SHAPE_SD,
			     .size = element };

	for (unsigned int i = 0; i < instruction->operand_count; i++)
		widest = MAX(widest, instruction->operands[i].size);
	if (row->is_packed) {
		simd.shape += SHAPE_PS;
		simd.size = MAX(element * widest / MAX(row->input, row->result),
				XMM_SIZE);
	}
	return (struct lanes){ rewrite, simd };
}

static inline bool are_floats(struct lanes lanes)
{
	return simd_element_size(lanes.simd) == 4;
}

static inline unsigned int register_size(struct lanes lanes)
{
	return MAX(lanes.simd.size, XMM_SIZE);
}

static inline int fraction_bits(struct lanes lanes)
{
	return are_floats(lanes) ? 23 : 52;
}

static inline int greatest_exponent(struct lanes lanes)
{
	return are_floats(lanes) ? 127 : 1023;
}

/* What to add to a number's bits to multiply it by 2^@exponent. */
static inline uint64_t exponent_step(struct lanes lanes, int exponent)
{
	return (uint64_t)exponent << fraction_bits(lanes);
}

static inline uint64_t power_of_two(struct lanes lanes, int exponent)
{
	return exponent_step(lanes, greatest_exponent(lanes) + exponent);
}

/* For an instruction on bits. Beside a scalar, the register's other lanes get zero. */
static inline struct operand op_each(struct lanes lanes, uint64_t bits)
{
	return op_lanes(lanes.rewrite, lanes.simd, bits);
}

static inline struct operand op_magnitudes(struct lanes lanes)
{
	return op_each(lanes, simd_sign_bit(lanes.simd) - 1);
}

/* As much of a whole register's worth of @memory as arithmetic reads. */
static inline struct operand op_numbers(struct lanes lanes,
					struct operand memory)
{
	return simd_is_scalar(lanes.simd) ?
		       op_part(memory, 0, lanes.simd.size) :
		       memory;
}

/* emit_integers(lanes, VPADD, to, a, b) is vpaddd or vpaddq. */
#define emit_integers(lanes, stem, ...)                              \
	emit_mnemonic((lanes).rewrite,                               \
		      are_floats(lanes) ? ZYDIS_MNEMONIC_##stem##D : \
					  ZYDIS_MNEMONIC_##stem##Q,  \
		      __VA_ARGS__)

/* emit_numbers(lanes, FP_ADD, to, a, b) is vaddss, vaddpd or the like. */
#define emit_numbers(lanes, kind, ...) \
	emit_as((lanes).rewrite, (lanes).simd, kind, __VA_ARGS__)

/* The same for an FMA, in one of its three orders. */
#define emit_fused(lanes, kind, order, ...)                               \
	emit_mnemonic((lanes).rewrite,                                    \
		      fp_mnemonic(kind, (lanes).simd.shape, order, true), \
		      __VA_ARGS__)

/* FP_WIDEN or FP_NARROW, from these @lanes. A scalar keeps the other lanes of @to. */
static inline void emit_conversion(struct lanes lanes, enum fp_kind kind,
				   struct operand to, struct operand from)
{
	if (simd_is_scalar(lanes.simd))
		emit_numbers(lanes, kind, to, to, from);
	else
		emit_numbers(lanes, kind, to, from);
}

/* The vector register @operand, at the size of @lanes. */
static inline struct operand op_resized(struct lanes lanes,
					struct operand operand)
{
	return op_vector(vector_number(&operand), register_size(lanes));
}

/* Fill the register @to from a register or memory. */
static inline void emit_fetch(struct rewrite *rewrite, struct operand to,
			      struct operand from)
{
	if (vector_bit(&from))
		from = op_vector(vector_number(&from), vector_size(&to));
	emit_move(rewrite, true, to, from);
}

#endif
