// SPDX-License-Identifier: LGPL-2.1-or-later
/* Take back the sums that a compiler leaves unfused for what surrounds them. */
#include "rewrite/x86/passes/fma/uses.h"

#define ENDINGS_MAX 16

static void spare_all(struct choice_state *state, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++)
		state->nodes[i].taken = false;
}

/* Whether the sums in [@first, @end) that are taken make one chain round a loop. */
static bool is_chain(const struct choice_state *state, uint32_t first,
		     uint32_t end)
{
	uint32_t start = NO_VALUE, last = NO_VALUE;

	for (uint32_t i = first; i < end; i++) {
		const struct fma_node *sum = &state->nodes[i];
		uint32_t addend;

		if (!sum->taken)
			continue;
		addend = input_of(state, i, !sum->side);
		if (!has_one_use(state, &sum->terms[sum->side]) ||
		    (last != NO_VALUE && addend != last))
			return false;
		start = last == NO_VALUE ? addend : start;
		last = i;
	}
	return values_merges(state->values, start, last);
}

/* An FMA is slower than a sum, which matters where each waits for the last. */
static void spare_chains(struct choice_state *state)
{
	uint32_t count = state->values->count;

	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first;
		     end < count &&
		     state->nodes[end].region == state->nodes[first].region;)
			end++;
		if (state->fusing.spared &
		    (is_chain(state, first, end) ? FORM_CHAIN : FORM_NOT_CHAIN))
			spare_all(state, first, end);
	}
}

/* Whether @value is a number that changes as @block goes round. */
static bool is_carried(const struct choice_state *state,
		       const struct block *block, uint32_t value)
{
	if (value < state->values->count)
		return state->nodes[value].accumulates;
	for (unsigned int path = 0; path < block->predecessors; path++) {
		uint32_t input = values_input(state->values, value, path);

		if (input >= block->first && input < block->end)
			return true;
	}
	return false;
}

/* Whether a loop of unknown length only reads, and adds to what it carries. */
static bool is_reduction(struct choice_state *state, const struct block *block)
{
	const struct instruction *last = &state->items[block->end - 1];

	if (block->taken != last->block || block->end - block->first < 2 ||
	    (last[-1].mnemonic == ZYDIS_MNEMONIC_CMP &&
	     last[-1].operands[1].kind == OPERAND_IMMEDIATE))
		return false;
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct operand *memory =
			instruction_memory(&state->items[i]);
		struct fma_node *node = &state->nodes[i];
		unsigned int carried = 0;

		if ((memory && memory->written) ||
		    has_kind(&state->items[i], FP_KIND(FP_COMPARE)))
			return false;
		if (node->simd.kind == FP_MOVE)
			continue;
		for (unsigned int k = 0; k < SOURCES_MAX; k++)
			carried +=
				is_carried(state, block,
					   values_source(state->values, i, k));
		if (carried > is_sum(node))
			return false;
		node->accumulates = carried;
	}
	return true;
}

/* To vectorise a sum of products in order, LLVM has to take them out of it. */
static void spare_reductions(struct choice_state *state)
{
	array_for_each(block, &state->rewrite->code->blocks) {
		bool reduces = is_reduction(state, block);

		for (uint32_t i = block->first; i < block->end; i++) {
			state->nodes[i].taken &= !reduces ||
						 !state->nodes[i].accumulates;
			state->nodes[i].accumulates = false;
		}
	}
}

static bool is_ending(const struct choice_state *state, uint32_t index)
{
	const struct code *code = state->rewrite->code;

	return is_sum(&state->nodes[index]) &&
	       block_last(code, block_of(code, &state->items[index]))->flow ==
		       FLOW_RETURN;
}

static bool is_loaded_constant(const struct choice_state *state, uint32_t value)
{
	if (value >= state->values->count)
		return false;
	return simd_clears(&state->items[value]) ||
	       (state->nodes[value].simd.kind == FP_MOVE &&
		state->items[value].operands[1].base == ZYDIS_REGISTER_RIP);
}

static bool is_duplicate(const struct choice_state *state, uint32_t a,
			 uint32_t b)
{
	const struct instruction *first = &state->items[a],
				 *second = &state->items[b];

	for (unsigned int k = 0; k < first->operand_count; k++)
		if (!op_equal(&first->operands[k], &second->operands[k]))
			return false;
	return first->mnemonic == second->mnemonic &&
	       first->block != second->block &&
	       position_of(state, a) == position_of(state, b);
}

/*
 * Where a product is constant on one path, as after a loop that never ran, gcc
 * moves it to the other path and away from its sum. Only after fusing does it give
 * each path a copy of the function's end.
 */
static void spare_endings(struct choice_state *state)
{
	uint32_t count = state->values->count, found = 0;

	for (uint32_t use = 0; use < 2 * count && found < ENDINGS_MAX; use++) {
		if (!is_ending(state, use / 2) ||
		    !is_loaded_constant(state,
					input_of(state, use / 2, use % 2)))
			continue;
		found++;
		for (uint32_t i = 0; i < count; i++)
			if (state->nodes[i].taken &&
			    state->nodes[i].side == use % 2 &&
			    is_ending(state, i) &&
			    is_duplicate(state, i, use / 2))
				state->nodes[i].taken = false;
	}
}

void sums_spare(struct choice_state *state)
{
	if (state->fusing.style == FUSE_WHOLE_PRODUCTS) {
		spare_endings(state);
		if (state->fusing.spared & (FORM_CHAIN | FORM_NOT_CHAIN))
			spare_chains(state);
	}
	if (state->fusing.spared & FORM_REDUCTION)
		spare_reductions(state);
}
