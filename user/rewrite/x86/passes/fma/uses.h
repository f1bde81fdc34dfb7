/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_FMA_USES_H
#define FPMODE_REWRITE_X86_PASSES_FMA_USES_H

#include "rewrite/x86/flow/values.h"

#define NO_USE UINT32_MAX

/* A use is named by twice the index of its sum, plus the side. */
struct term {
	uint32_t product; /* or NO_VALUE */
	uint32_t next_use; /* of the same product */
	bool negated;
	bool is_certain; /* the debug information shows that clang fuses it */
	bool is_lane; /* a scalar, from this @offset in a packed product */
	uint8_t offset;
};

struct fma_node {
	struct simd simd;
	uint32_t region; /* the compiler's basic block */
	/* As a product. */
	uint32_t first_use;
	bool is_fused;
	bool other_uses;
	/* As a sum. */
	struct term terms[2];
	bool is_complex; /* it seems to be one part of a product of z and w... */
	uint32_t real_part; /* ...and this value that of z; or NO_VALUE */
	bool taken;
	uint8_t side;
};

struct choice_state {
	struct rewrite *rewrite;
	const struct values *values;
	const struct instruction *items;
	struct fma_node *nodes;
};

static inline const struct term *term_at(const struct choice_state *state,
					 uint32_t use)
{
	return &state->nodes[use / 2].terms[use % 2];
}

/* The value on the left or right @side of instruction @index. */
static inline uint32_t input_of(const struct choice_state *state,
				uint32_t index, unsigned int side)
{
	return values_source(state->values, index,
			     state->nodes[index].simd.first + side);
}

static inline uint64_t position_of(const struct choice_state *state,
				   uint32_t index)
{
	return rewrite_position(state->rewrite, &state->items[index]);
}

/* Fill in @state->nodes, but for the choice itself. */
void uses_find(struct choice_state *state);

#endif
