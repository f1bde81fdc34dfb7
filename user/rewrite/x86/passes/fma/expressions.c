// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell a product that is written within its sum from one that a variable holds. */
#include "binary/source/fortran.h"
#include "rewrite/x86/passes/fma/uses.h"

/* Unoptimised code keeps its variables in the frame. Spills go by rsp. */
static bool passes_through_frame(const struct choice_state *state, uint32_t use)
{
	uint32_t index = use / 2;
	unsigned int operand = state->nodes[index].simd.first + use % 2;

	while (state->items[index].operands[operand].base !=
	       ZYDIS_REGISTER_RBP) {
		index = state->values->of[index].sources[operand];
		if (index >= state->values->count ||
		    state->nodes[index].simd.kind != FP_MOVE)
			return false;
		operand = state->nodes[index].simd.first;
	}
	return true;
}

/* The lanes of a packed addition and subtraction are blended into one result. */
static bool has_one_pair(const struct choice_state *state, uint32_t product)
{
	uint32_t first = state->nodes[product].first_use;
	uint32_t second = term_at(state, first)->next_use;

	return !state->nodes[product].other_uses && second != NO_USE &&
	       term_at(state, second)->next_use == NO_USE &&
	       !simd_is_scalar(state->nodes[first / 2].simd) &&
	       state->nodes[first / 2].simd.kind !=
		       state->nodes[second / 2].simd.kind;
}

static bool has_product(const struct fma_node *sum)
{
	return sum->terms[0].product != NO_VALUE ||
	       sum->terms[1].product != NO_VALUE;
}

/*
 * clang computes a contracted product last, as the left operand of an addition or
 * the right of a subtraction. Elsewhere, the scheduler would hardly move it.
 */
static bool has_later_addend(const struct choice_state *state, uint32_t use)
{
	uint32_t addend = input_of(state, use / 2, !(use % 2));

	return addend > term_at(state, use)->product && addend < use / 2 &&
	       state->nodes[addend].simd.kind != FP_MOVE &&
	       term_at(state, use ^ 1)->product == NO_VALUE &&
	       use % 2 != (state->nodes[use / 2].simd.kind == FP_SUBTRACT);
}

/* What a loop accumulates or goes on adding to, with a product that it hoisted. */
static bool looks_hoisted(const struct choice_state *state, uint32_t use)
{
	uint32_t addend = input_of(state, use / 2, !(use % 2));

	if (state->nodes[term_at(state, use)->product].other_uses ||
	    passes_through_frame(state, use))
		return false;
	if (addend < state->values->count)
		return has_product(&state->nodes[addend]);
	return values_merges(state->values, addend, use / 2);
}

bool expression_shares(const struct choice_state *state, uint32_t a, uint32_t b)
{
	return position_of(state, a) &&
	       position_of(state, a) >> 32 == position_of(state, b) >> 32;
}

enum evidence expression_holds(const struct choice_state *state, uint32_t use)
{
	const struct term *term = term_at(state, use);
	const struct fma_node *product = &state->nodes[term->product];
	uint64_t first = position_of(state, term->product);
	uint64_t second = position_of(state, use / 2);
	const struct fma_node *sum = &state->nodes[use / 2];

	if (sum->is_complex)
		return SURELY_NOT;
	if (first && second) {
		if (state->rewrite->compiler == COMPILER_CLANG ?
			    first == second :
			    expression_shares(state, term->product, use / 2))
			return SURELY;
		if (expression_shares(state, term->product, use / 2))
			return SURELY_NOT;
		return product->is_part ? PROBABLY : SURELY_NOT;
	}
	if (sum->region != product->region)
		return second || looks_hoisted(state, use) ? PROBABLY :
							     PROBABLY_NOT;
	if (term->is_lane ? product->other_uses :
			    !has_one_use(state, term) &&
				    !has_one_pair(state, term->product))
		return PROBABLY_NOT;
	if (state->rewrite->compiler == COMPILER_CLANG &&
	    has_later_addend(state, use))
		return PROBABLY_NOT;
	return passes_through_frame(state, use) ? PROBABLY_NOT : PROBABLY;
}

/*
 * clang gives a product that it contracts the very position of its sum. But so it
 * does to any within a macro, and therefore the sums vote.
 */
bool expressions_are_uncontracted(const struct choice_state *state)
{
	uint32_t contracted = 0, apart = 0;

	for (uint32_t i = 0; i < state->values->count; i++) {
		bool shares = false, is_same = false;

		for (unsigned int side = 0; side < 2; side++) {
			uint32_t product = state->nodes[i].terms[side].product;

			if (product == NO_VALUE ||
			    !expression_shares(state, product, i))
				continue;
			/* One that is written twice keeps only one position. */
			shares |= state->nodes[product].readers == 1;
			is_same |= position_of(state, product) ==
				   position_of(state, i);
		}
		contracted += is_same;
		apart += shares && !is_same;
	}
	return apart > contracted;
}

/* Its rival is on the same line, as within a product of complex numbers. */
static bool has_near_rival(const struct choice_state *state, uint32_t product)
{
	for_each_use(use, state, product) {
		uint32_t rival = term_at(state, use ^ 1)->product;

		if (rival != NO_VALUE &&
		    expression_shares(state, product, rival))
			return true;
	}
	return false;
}

static void round_product(struct choice_state *state, uint32_t product)
{
	for_each_use(use, state, product)
		state->nodes[use / 2].terms[use % 2].product = NO_VALUE;
	state->nodes[product].first_use = NO_USE;
}

/* gfortran gives all of a statement one position, so its products go together. */
void expressions_round_enclosed(struct choice_state *state)
{
	for (uint32_t i = 0; i < state->values->count; i++) {
		struct fortran_products written;
		bool is_read;

		if (state->nodes[i].first_use == NO_USE)
			continue;
		is_read = fortran_read_products(rewrite_source(state->rewrite),
						address_of(state, i), &written);
		if (is_read && !written.enclosed)
			continue;
		if (is_read && !written.bare &&
		    written.enclosed > has_near_rival(state, i))
			round_product(state, i);
		for_each_use(use, state, i)
			state->nodes[use / 2].doubts |= BIT(GUESS_PARENTHESES);
	}
}
