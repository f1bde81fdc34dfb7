// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find which of the two products of a sum comes first in the source. */
#include "rewrite/x86/passes/fma/uses.h"

#define WINDOW 64 /* instructions before a sum, each of which has a bit */
/* Products that lie more instructions apart are less often in swapped order. */
#define SCHEDULING_DISTANCE 4
#define GUARD_DISTANCE 8 /* blocks */

/* Whether operand @k of instruction @user reads a value that is made for it alone. */
static bool is_own_input(const struct choice_state *state, uint32_t user,
			 unsigned int k)
{
	uint32_t input = state->values->of[user].sources[k];
	struct simd simd = state->nodes[user].simd;

	if (input >= user ||
	    state->items[input].block != state->items[user].block)
		return false;
	/* A copy has no readers of its own. SSE needs one to overwrite. */
	return state->nodes[input].readers == 1 ||
	       (!state->nodes[input].readers && k == simd.first &&
		simd.kind != FP_MOVE);
}

/* The instructions that compute @product, by their distance before @sum. */
static uint64_t expression_of(const struct choice_state *state, uint32_t sum,
			      uint32_t product)
{
	uint64_t members =
		sum - product < WINDOW ? UINT64_C(1) << (sum - product) : 0;

	for (uint32_t back = 1; back < WINDOW; back++) {
		for (unsigned int k = 0; members >> back & 1 && k < SOURCES_MAX;
		     k++) {
			uint32_t input =
				state->values->of[sum - back].sources[k];

			if (is_own_input(state, sum - back, k) &&
			    sum - input < WINDOW)
				members |= UINT64_C(1) << (sum - input);
		}
	}
	return members;
}

/* Whether the registers that they share kept the scheduler from swapping the two. */
static bool must_precede(const struct choice_state *state, uint32_t sum,
			 uint64_t first, uint64_t second)
{
	uint32_t read = 0, written = 0;

	for (uint32_t back = MIN(WINDOW - 1, sum); back; back--) {
		const struct instruction *step = &state->items[sum - back];
		bool depends = step->vectors_written & (read | written) ||
			       step->vectors_read & written;

		if (depends && second >> back & 1)
			return true;
		if (depends || first >> back & 1) {
			read |= step->vectors_read;
			written |= step->vectors_written;
		}
	}
	return false;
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

/* The last call whose result is a factor of @product, or zero. */
static uint32_t call_behind(const struct choice_state *state, uint32_t product)
{
	uint32_t call = 0;

	for (unsigned int k = 0; k < 2; k++) {
		uint32_t factor = input_of(state, product, k);

		if (factor < product && state->items[factor].flow == FLOW_CALL)
			call = MAX(call, factor);
	}
	return call;
}

/*
 * gcc computes a shared product where it is written, and any other at its sum.
 * It computes an addition's operands in order if they cost the same, and leaves
 * the first on the left. If not, it begins with the costlier, which erases their
 * order; in real programs the one on the right is then more often the first.
 */
static unsigned int first_for_gcc(const struct choice_state *state,
				  uint32_t index)
{
	const struct fma_node *sum = &state->nodes[index];
	uint32_t left = sum->terms[0].product, right = sum->terms[1].product;
	const struct fma_node *a = &state->nodes[left],
			      *b = &state->nodes[right];
	uint64_t lefts, rights;

	/* But a packed pair of an addition and a subtraction shares no source. */
	if (subtracts(sum))
		return b->first_use / 2 < index &&
		       (simd_is_scalar(sum->simd) ||
			term_at(state, b->first_use ^ 1)->product != left) &&
		       (a->readers == 1 || right < left);
	if ((a->readers == 1) != (b->readers == 1))
		return a->readers == 1;
	if (a->readers > 1)
		return right < left;
	/* Nothing is moved past a call, and results tend to be used in their order. */
	if (state->items[left].block != state->items[right].block)
		return right < left;
	if (call_behind(state, left) && call_behind(state, right) &&
	    call_behind(state, left) != call_behind(state, right))
		return call_behind(state, right) < call_behind(state, left);
	lefts = expression_of(state, index, left);
	rights = expression_of(state, index, right);
	if (must_precede(state, index, lefts, rights))
		return 0;
	return must_precede(state, index, rights, lefts) ||
	       a->cost != b->cost || right + SCHEDULING_DISTANCE < left;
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
		sum->first = first_for_gcc(state, index);
	else /* What lies after its sum has run earlier still, and jumped back. */
		sum->first = index - right > index - left;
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
