// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Without FMA, a compiler merges sums that it would have fused apart: those that
 * end the arms of a branch, and neighbours that fit in one vector. Find the products
 * of such a sum, of which each path or each lane has its own.
 */
#include "rewrite/x86/passes/fma/uses.h"

#define PARTS_MAX 16
#define LANE_SIZE 4 /* bytes for each bit of fusion.lanes */

struct merge {
	uint32_t sum;
	unsigned int count;
	uint32_t products[PARTS_MAX];
	uint8_t offsets[PARTS_MAX];
	uint8_t lanes;
};

static bool is_product_for(const struct choice_state *state, uint32_t value,
			   uint32_t readers, struct simd lanes)
{
	return value < state->values->count &&
	       state->nodes[value].simd.kind == FP_MULTIPLY &&
	       state->nodes[value].readers == readers &&
	       simd_same_lanes(state->nodes[value].simd, lanes);
}

static uint32_t line_of(const struct choice_state *state, uint32_t index)
{
	return position_of(state, index) >> 32;
}

/*
 * Whether the sum was written in the arm that has the product, or in an earlier one,
 * and not after the branch. clang gives what it merges no line at all.
 */
static bool is_in_arm(const struct choice_state *state, uint32_t sum,
		      uint32_t product)
{
	uint32_t block = state->items[product].block;
	uint32_t before = values_predecessor(state->values, block), branch;

	if (!line_of(state, product) || block == state->items[sum].block)
		return false;
	if (state->rewrite->compiler == COMPILER_CLANG)
		return !line_of(state, sum);
	if (before == NO_BLOCK)
		return false;
	branch = state->rewrite->code->blocks.items[before].end - 1;
	return state->items[branch].flow == FLOW_BRANCH &&
	       line_of(state, branch) < line_of(state, sum) &&
	       line_of(state, sum) <= line_of(state, product);
}

static bool find_by_paths(const struct choice_state *state, uint32_t join,
			  struct merge *merge)
{
	struct simd sum = state->nodes[merge->sum].simd;
	bool in_arm = false;
	uint32_t input;

	for (unsigned int path = 0;
	     path < PARTS_MAX &&
	     (input = values_input(state->values, join, path)) != NO_VALUE;
	     path++) {
		if (!is_product_for(state, input, 0, sum))
			continue;
		in_arm |= is_in_arm(state, merge->sum, input);
		merge->products[merge->count++] = input;
	}
	return in_arm;
}

/* The scalar that the shuffles ending in @value put at @offset, or NO_VALUE. */
static uint32_t lane_at(const struct choice_state *state, uint32_t value,
			unsigned int offset)
{
	for (int step = 0; step < 2 && value < state->values->count; step++) {
		const struct instruction *shuffle = &state->items[value];
		unsigned int unit = simd_interleaves(shuffle);

		if (!unit)
			break;
		value = values_source(state->values, value,
				      is_vex(shuffle) + offset / unit % 2);
		offset = offset / (2 * unit) * unit + offset % unit;
	}
	return offset ? NO_VALUE : value;
}

static bool find_by_lanes(const struct choice_state *state, uint32_t vector,
			  struct merge *merge)
{
	const struct fma_node *sum = &state->nodes[merge->sum];
	unsigned int size = simd_element_size(sum->simd);
	struct simd scalar = { .shape = size == 4 ? SHAPE_SS : SHAPE_SD,
			       .size = size };

	if (sum->simd.size != XMM_SIZE || state->fusing.spared & FORM_GATHERED)
		return false;
	/* clang packs a contracted product only together with its sum. */
	if (state->fusing.style == FUSE_EXPRESSIONS &&
	    state->rewrite->compiler == COMPILER_CLANG)
		return false;
	for (unsigned int offset = 0; offset < XMM_SIZE; offset += size) {
		uint32_t product = lane_at(state, vector, offset);

		if (!is_product_for(state, product, 1, scalar) ||
		    state->values->of[product].escapes ||
		    state->nodes[product].region != sum->region)
			continue;
		merge->offsets[merge->count] = offset;
		merge->products[merge->count++] = product;
		merge->lanes |= (BIT(size / LANE_SIZE) - 1)
				<< offset / LANE_SIZE;
	}
	return merge->count;
}

static int list_merge(const struct choice_state *state, uint32_t use,
		      fusion_list *fusions)
{
	uint32_t value = input_of(state, use / 2, use % 2);
	struct merge merge = { .sum = use / 2 };
	struct fusion fusion = {
		.sum = merge.sum,
		.operand = state->nodes[merge.sum].simd.first + use % 2,
		.selector = SELECTOR_IDENTITY,
		.is_merged = true,
		.guesses = state->fusing.guesses,
	};

	if (value < state->values->count ?
		    !find_by_lanes(state, value, &merge) :
		    !find_by_paths(state, value, &merge))
		return 0;
	if (state->fusing.style == FUSE_EXPRESSIONS &&
	    !line_of(state, merge.products[0]))
		fusion.guesses |= BIT(GUESS_EXPRESSION);
	state->nodes[merge.sum].taken = true;
	fusion.lanes = merge.lanes;
	for (unsigned int i = 0; i < merge.count; i++) {
		fusion.multiply = merge.products[i];
		fusion.place = merge.offsets[i];
		if (array_append(fusions, fusion))
			return -ENOMEM;
	}
	return 0;
}

int merges_list(const struct choice_state *state, fusion_list *fusions)
{
	int ret = 0;

	for (uint32_t use = 0; !ret && use < 2 * state->values->count; use++) {
		const struct instruction *sum = &state->items[use / 2];

		if (is_sum(&state->nodes[use / 2]) &&
		    !state->nodes[use / 2].taken && !sum->evex.rounding &&
		    rewrite_allows(state->rewrite, sum))
			ret = list_merge(state, use, fusions);
	}
	return ret;
}
