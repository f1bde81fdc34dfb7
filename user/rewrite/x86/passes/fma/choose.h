/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_FMA_CHOOSE_H
#define FPMODE_REWRITE_X86_PASSES_FMA_CHOOSE_H

#include "rewrite/x86/flow/values.h"
#include "rewrite/x86/passes/fma/rules.h"

/* An addition or subtraction that takes in one of its operands unrounded. */
struct fusion {
	uint32_t multiply, sum; /* indices of instructions */
	unsigned int operand; /* of the sum, which holds the product... */
	bool negated; /* ...or its negative */
	unsigned int offset; /* of a scalar sum's lane in a packed product */
	uint8_t selector; /* by which a packed sum takes it permuted */
	/*
	 * Its sum has a product for each path to it, or for each of the @lanes. Their
	 * fusions follow each other. Then this one's lane is at the offset @place.
	 */
	bool is_merged;
	uint8_t lanes; /* a bit for each 4 bytes */
	uint8_t place;
	bool only_use; /* nothing else reads the product */
	uint32_t guesses; /* a bit for each enum guess that it rests on */
};

typedef ARRAY(struct fusion) fusion_list;

/* As simd_classify(), but it knows addsubps and addsubpd too. */
struct simd fusion_classify(const struct instruction *instruction);

/*
 * What a compiler would fuse by that rule, in the order of the multiplications
 * and then of the sums; merged ones come last. Sums out of scope are left out.
 */
int fusions_choose(fusion_list *fusions, struct rewrite *rewrite,
		   const struct values *values, struct fusing fusing);

#endif
