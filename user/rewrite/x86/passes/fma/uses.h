/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_FMA_USES_H
#define FPMODE_REWRITE_X86_PASSES_FMA_USES_H

#include "rewrite/x86/passes/fma/choose.h"

#define NO_USE UINT32_MAX

/* A use is named by twice the index of its sum, plus the side. */
struct term {
	uint32_t product; /* or NO_VALUE */
	uint32_t next_use; /* of the same product */
	bool negated;
	bool is_lane; /* a scalar, from this @offset in a packed product */
	uint8_t offset;
	bool is_permuted; /* as a whole, by this @selector */
	uint8_t selector;
};

struct fma_node {
	struct simd simd;
	uint32_t region; /* the compiler's basic block */
	uint32_t readers; /* the operands that read it, other than to copy it */
	uint32_t cost; /* the operations in its expression */
	/* As a product. */
	uint32_t first_use;
	bool is_fused;
	bool other_uses;
	bool is_part; /* of an expression on its line, and so no variable */
	/* As a sum. */
	struct term terms[2];
	bool is_complex; /* it seems to be one part of a product of z and w... */
	uint32_t real_part; /* ...and this value that of z; or NO_VALUE */
	uint8_t first; /* of two products, this side's is the earlier */
	bool order_is_known;
	bool accumulates; /* what a loop carries */
	bool taken;
	uint8_t side;
	uint32_t guesses; /* on which the choice rests; its copies share them */
	uint32_t doubts; /* further guesses, about its own line */
};

struct choice_state {
	struct rewrite *rewrite;
	struct fusing fusing;
	const struct values *values;
	const struct instruction *items;
	struct fma_node *nodes;
	uint32_t tied_additions[SHAPES];
};

static inline const struct term *term_at(const struct choice_state *state,
					 uint32_t use)
{
	return &state->nodes[use / 2].terms[use % 2];
}

#define for_each_use(use, state, product)                                     \
	for (uint32_t use = (state)->nodes[product].first_use; use != NO_USE; \
	     use = term_at(state, use)->next_use)

static inline bool has_one_use(const struct choice_state *state,
			       const struct term *term)
{
	const struct fma_node *product = &state->nodes[term->product];

	return !product->other_uses && !term->is_lane &&
	       term_at(state, product->first_use)->next_use == NO_USE;
}

/* As linked, which is how the debug information has it. */
static inline uint64_t address_of(const struct choice_state *state,
				  uint32_t index)
{
	return state->items[index].address - state->rewrite->bias;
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

static inline bool is_sum(const struct fma_node *node)
{
	return node->simd.kind == FP_ADD || node->simd.kind == FP_SUBTRACT ||
	       node->simd.kind == FP_ADD_ALTERNATING;
}

/* Whether its operands are known to stand as they do in the source. */
static inline bool subtracts(const struct fma_node *sum)
{
	return sum->simd.kind != FP_ADD;
}

/* If @value is one vector in another order, give that operand; otherwise -1. */
int permuted_operand(const struct choice_state *state, uint32_t value,
		     uint8_t *selector);

/* Fill in @state->nodes, but for the choice itself. */
void uses_find(struct choice_state *state);

/* order.c: of the two products of each sum, which the compiler had first. */
void order_find(struct choice_state *state);
/* The side of such an addition that Go's rules see as its left operand. */
unsigned int order_left_for_go(const struct choice_state *state,
			       uint32_t index);

/* spare.c: take back the choices that the compiler would not have made. */
void sums_spare(struct choice_state *state);

/* merges.c: add the fusions of sums that have a product for each path or lane. */
int merges_list(const struct choice_state *state, fusion_list *fusions);

/* copies.c: make the copies of one sum in the source agree on the choice. */
int copies_agree(struct choice_state *state);
/* Whether a factor of a packed product is put together from several vectors. */
bool factor_is_assembled(const struct choice_state *state, uint32_t product,
			 unsigned int side);

/* expressions.c: how likely it is that the product of @use is written in its sum. */
enum evidence {
	SURELY_NOT,
	PROBABLY_NOT,
	PROBABLY,
	SURELY,
};

/* Whether the debug information puts two instructions in one statement. */
bool expression_shares(const struct choice_state *state, uint32_t a,
		       uint32_t b);
enum evidence expression_holds(const struct choice_state *state, uint32_t use);

/* Whether clang's positions show that it was told not to contract. */
bool expressions_are_uncontracted(const struct choice_state *state);

/* Take from their sums the products that Fortran's parentheses protect. */
void expressions_round_enclosed(struct choice_state *state);

#endif
