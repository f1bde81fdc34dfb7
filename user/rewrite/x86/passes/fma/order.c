// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find which of the two products of a sum comes first in the source. */
#include "rewrite/x86/passes/fma/uses.h"

/* Products that lie more instructions apart are seldom in swapped order. */
#define SCHEDULING_WINDOW 4
#define GUARD_DISTANCE 8 /* blocks */

/* Could the scheduler not have swapped instructions @first and @last? */
static bool are_ordered(const struct choice_state *state, uint32_t first,
			uint32_t last)
{
	uint32_t read = 0, written = 0;
	bool depends = true;

	if (last - first > SCHEDULING_WINDOW ||
	    state->items[first].block != state->items[last].block)
		return true;
	for (uint32_t i = first; i <= last; i++) {
		const struct instruction *step = &state->items[i];

		depends = i == first ||
			  step->vectors_written & (read | written) ||
			  step->vectors_read & written;
		if (depends) {
			read |= step->vectors_read;
			written |= step->vectors_written;
		}
	}
	return depends;
}

/* How many operations lie within each one's own expression, as gcc counts them. */
static void find_costs(struct choice_state *state)
{
	for (uint32_t i = 0; i < state->values->count; i++) {
		const struct operand *memory =
			instruction_memory(&state->items[i]);
		struct fma_node *node = &state->nodes[i];

		node->cost = (node->simd.kind != FP_MOVE) +
			     (memory && memory->base != ZYDIS_REGISTER_RIP &&
			      memory->base != ZYDIS_REGISTER_RSP);
		for (unsigned int k = 0; k < SOURCES_MAX; k++) {
			uint32_t input = values_source(state->values, i, k);

			if (input < i && state->nodes[input].readers == 1 &&
			    state->items[input].block == state->items[i].block)
				node->cost += state->nodes[input].cost;
		}
	}
}

/*
 * gcc computes a shared product where it is written, and any other at its sum.
 * For an addition it then begins with the costlier operand, which erases their
 * order, and puts that on the left, unless that would take a move.
 */
static unsigned int first_for_gcc(const struct choice_state *state,
				  const struct fma_node *sum)
{
	uint32_t left = sum->terms[0].product, right = sum->terms[1].product;
	const struct fma_node *a = &state->nodes[left],
			      *b = &state->nodes[right];
	bool ordered = are_ordered(state, MIN(left, right), MAX(left, right));

	if (sum->simd.kind == FP_SUBTRACT)
		return b->first_use / 2 < sum - state->nodes &&
		       (simd_is_scalar(sum->simd) ||
			term_at(state, b->first_use ^ 1)->product != left) &&
		       (a->readers == 1 || right < left);
	if ((a->readers == 1) != (b->readers == 1))
		return a->readers == 1;
	if (a->readers > 1)
		return right < left;
	return a->cost < b->cost || (ordered && right < left);
}

static uint64_t address_of(const struct choice_state *state, uint32_t index)
{
	return state->items[index].address - state->rewrite->bias;
}

/*
 * gcc sinks a computation past a branch if only one way needs it. It takes the
 * statements backwards and puts each just before its use, which reverses them.
 */
static bool was_sunk(const struct choice_state *state, uint32_t index)
{
	const struct code *code = state->rewrite->code;
	uint32_t block = state->items[index].block;

	for (int step = 0; step < GUARD_DISTANCE; step++) {
		uint32_t last;

		block = values_predecessor(state->values, block);
		if (block == NO_BLOCK)
			break;
		last = code->blocks.items[block].end - 1;
		if (state->items[last].flow == FLOW_BRANCH)
			return source_line_precedes(
				rewrite_source(state->rewrite),
				address_of(state, index),
				address_of(state, last));
	}
	return false;
}

static void order_sum(struct choice_state *state, uint32_t index)
{
	struct fma_node *sum = &state->nodes[index];
	uint32_t left = sum->terms[0].product, right = sum->terms[1].product;
	int order = 0;

	if (left == right)
		order = sum->terms[0].offset - sum->terms[1].offset;
	else if (state->rewrite->compiler == COMPILER_GCC)
		order = source_operand_order(rewrite_source(state->rewrite),
					     address_of(state, index),
					     address_of(state, left),
					     address_of(state, right));
	if (order && left != right &&
	    state->fusing.style == FUSE_WHOLE_PRODUCTS &&
	    was_sunk(state, index))
		order = -order;
	sum->order_is_known = order;
	if (order)
		sum->first = order > 0;
	else if (state->rewrite->compiler == COMPILER_GCC)
		sum->first = first_for_gcc(state, sum);
	else
		sum->first = right < left;
}

void order_find(struct choice_state *state)
{
	find_costs(state);
	for (uint32_t i = 0; i < state->values->count; i++) {
		const struct fma_node *sum = &state->nodes[i];

		if (sum->terms[0].product == NO_VALUE ||
		    sum->terms[1].product == NO_VALUE)
			continue;
		order_sum(state, i);
		if (sum->simd.kind == FP_ADD)
			state->tied_additions[sum->simd.shape]++;
	}
}

/*
 * Go's search for common subexpressions sorts the operands of additions that
 * look alike, the newest first. A lone one keeps the order of the source, which
 * the instruction shows unless a load or the result's register has swapped it.
 */
unsigned int order_left_for_go(const struct choice_state *state, uint32_t index)
{
	const struct fma_node *sum = &state->nodes[index];
	const struct instruction *left = &state->items[sum->terms[0].product];
	const struct instruction *right = &state->items[sum->terms[1].product];
	uint32_t earlier = sum->terms[sum->first].product;

	if (state->tied_additions[sum->simd.shape] > 1)
		return !sum->first;
	if (state->nodes[earlier].readers == 1 &&
	    (vector_number(&state->items[index].operands[0]) == 0 ||
	     !instruction_memory(left) != !instruction_memory(right)))
		return sum->first;
	return 0;
}
