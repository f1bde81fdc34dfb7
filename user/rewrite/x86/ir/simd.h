/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_IR_SIMD_H
#define FPMODE_REWRITE_X86_IR_SIMD_H

#include "rewrite/x86/ir/instruction.h"

/* An instruction, as the passes that stay in SSE and AVX see it. */
struct simd {
	uint8_t kind; /* arithmetic, FP_MOVE, FP_XOR or else FP_NONE */
	uint8_t shape; /* of arithmetic */
	uint8_t order; /* of an FMA */
	uint8_t size; /* the bytes that it computes or moves */
	uint8_t first; /* the index of its first source; the rest follow */
};

/* What is opaque, such as a masked instruction, is FP_NONE. */
struct simd simd_classify(const struct instruction *instruction);

static inline bool simd_is_arithmetic(struct simd simd)
{
	return FP_KIND(simd.kind) & FP_ARITHMETIC;
}

static inline bool simd_is_fma(struct simd simd)
{
	return FP_KIND(simd.kind) & FP_FUSED;
}

static inline bool simd_is_scalar(struct simd simd)
{
	return simd.shape == SHAPE_SS || simd.shape == SHAPE_SD;
}

static inline unsigned int simd_element_size(struct simd simd)
{
	return simd.shape == SHAPE_SS || simd.shape == SHAPE_PS ? 4 : 8;
}

static inline uint64_t simd_sign_bit(struct simd simd)
{
	return UINT64_C(1) << (8 * simd_element_size(simd) - 1);
}

static inline bool simd_same_lanes(struct simd a, struct simd b)
{
	return a.shape == b.shape && a.size == b.size;
}

/* The indices of an FMA's operands: the two factors, and then the addend. */
static inline const uint8_t *simd_fma_roles(struct simd fma)
{
	static const uint8_t roles[ORDERS][3] = {
		[ORDER_132] = { 0, 2, 1 },
		[ORDER_213] = { 0, 1, 2 },
		[ORDER_231] = { 1, 2, 0 },
	};

	return roles[fma.order];
}

/* The AVX instruction of @simd's shape that does @kind. */
static inline ZydisMnemonic simd_mnemonic(struct simd simd, enum fp_kind kind)
{
	return fp_mnemonic(kind, simd.shape, simd.order, true);
}

/*
 * If a shuffle brings one element of a register to the bottom, give that source
 * and add the element's offset to *@offset. Otherwise -1.
 */
int simd_extracts(const struct instruction *instruction, unsigned int *offset);

/* As vpermilps takes it: two bits for each 4 bytes of 16, which name their origin. */
#define SELECTOR_IDENTITY 0xe4

/* A shuffle that rearranges each 16 bytes alike, if its sources are one vector. */
struct permutation {
	uint8_t first,
		last; /* the indices of its sources, which may be equal */
	uint8_t selector;
};

bool simd_permutes(const struct instruction *instruction,
		   struct permutation *permutation);

/* If it alternates the low parts of its two sources, their size; otherwise zero. */
unsigned int simd_interleaves(const struct instruction *instruction);

/* Whether it is the xor of a register with itself. */
bool simd_clears(const struct instruction *instruction);

/* Whether it leaves nothing of what its first operand, a register, held. */
bool simd_overwrites(const struct instruction *instruction);

#endif
