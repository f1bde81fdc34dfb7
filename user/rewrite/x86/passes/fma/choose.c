// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Which products a compiler fuses:
 *
 * gcc    those whose every use is a sum in the same basic block
 * clang  those written in the same expression as the sum
 * Go     any product that a sum uses, wherever it was computed
 */
#include "rewrite/x86/passes/fma/choose.h"

#include "rewrite/x86/passes/fma/uses.h"

/* Products that lie more instructions apart are seldom in swapped order. */
#define SCHEDULING_WINDOW 4

#define for_each_use(use, state, product)                                     \
	for (uint32_t use = (state)->nodes[product].first_use; use != NO_USE; \
	     use = term_at(state, use)->next_use)

static bool is_negation(const struct choice_state *state, uint32_t value)
{
	return value < state->values->count &&
	       state->nodes[value].simd.kind == FP_XOR;
}

/* Whether an odd number of the product and its factors is negated. */
static bool is_negative(const struct choice_state *state,
			const struct term *term)
{
	return term->negated ^
	       is_negation(state, input_of(state, term->product, 0)) ^
	       is_negation(state, input_of(state, term->product, 1));
}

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

/* The side of an addition whose product the compiler had first. */
static unsigned int earlier_side(const struct choice_state *state,
				 const struct term *terms)
{
	uint32_t left = terms[0].product, right = terms[1].product;
	enum compiler compiler = state->rewrite->compiler;
	uint64_t positions[2];

	if (left == right)
		return terms[1].offset < terms[0].offset;
	if (compiler == COMPILER_GO)
		return right < left;
	/* Columns tell. Lines do not, because of inlining. */
	positions[0] = position_of(state, left);
	positions[1] = position_of(state, right);
	if (positions[0] != positions[1] &&
	    positions[0] >> 32 == positions[1] >> 32)
		return positions[1] < positions[0];
	/* gcc puts the earlier one on the left, unless that would cost a move. */
	if (compiler == COMPILER_GCC &&
	    !are_ordered(state, MIN(left, right), MAX(left, right)))
		return 0;
	return right < left;
}

static bool has_factor(const struct choice_state *state,
		       const struct term *term, uint32_t value)
{
	return value != NO_VALUE &&
	       (input_of(state, term->product, 0) == value ||
		input_of(state, term->product, 1) == value);
}

/* Which side of a sum of two products is fused. */
static unsigned int break_tie(const struct choice_state *state, uint32_t index)
{
	const struct fma_node *sum = &state->nodes[index];
	enum fma_tie tie = state->rewrite->arithmetic->of[SETTING_FMA_TIE];
	bool subtracts = sum->simd.kind == FP_SUBTRACT;
	/* The left of a subtraction is known; an addition's may be swapped. */
	unsigned int first = subtracts ? 0 : earlier_side(state, sum->terms);

	if (tie)
		return first ^ (tie == FMA_TIE_SECOND);
	switch (state->rewrite->compiler) {
	case COMPILER_GO:
		/* Its rules for a plain product come before those for -a*b. */
		if (is_negative(state, &sum->terms[0]) !=
		    is_negative(state, &sum->terms[1]))
			return is_negative(state, &sum->terms[0]);
		return subtracts ? 1 : !first;
	case COMPILER_CLANG:
		return subtracts ? 0 : !first;
	default:
		/* Both parts of z * w fuse the product with the real part of z. */
		if (has_factor(state, &sum->terms[0], sum->real_part) !=
		    has_factor(state, &sum->terms[1], sum->real_part))
			return has_factor(state, &sum->terms[1],
					  sum->real_part);
		return first;
	}
}

static bool gcc_can_fuse(const struct choice_state *state, uint32_t product)
{
	if (product == NO_VALUE || state->nodes[product].is_fused ||
	    state->nodes[product].other_uses)
		return false;
	for_each_use(use, state, product)
		if (state->nodes[use / 2].taken ||
		    term_at(state, use)->is_lane ||
		    term_at(state, use ^ 1)->product == product)
			return false;
	return true;
}

/* A subtraction shows the order of its products, so its ties count first. */
static bool yields_to_rival(const struct choice_state *state, uint32_t product)
{
	bool yields = false;

	for_each_use(use, state, product) {
		bool loses;

		if (!gcc_can_fuse(state, term_at(state, use ^ 1)->product))
			continue;
		loses = break_tie(state, use / 2) != use % 2;
		if (state->nodes[use / 2].simd.kind == FP_SUBTRACT)
			return loses;
		yields |= loses;
	}
	return yields;
}

/* A product that loses one sum to a rival is rounded for all of its sums. */
static void choose_as_gcc(struct choice_state *state)
{
	for (int patience = 2; patience >= 0; patience--) {
		for (uint32_t i = 0; i < state->values->count; i++) {
			if (!gcc_can_fuse(state, i) ||
			    (patience && yields_to_rival(state, i)))
				continue;
			state->nodes[i].is_fused = true;
			for_each_use(use, state, i) {
				state->nodes[use / 2].taken = true;
				state->nodes[use / 2].side = use % 2;
			}
		}
	}
}

static bool has_one_use(const struct choice_state *state,
			const struct term *term)
{
	const struct fma_node *product = &state->nodes[term->product];

	return !product->other_uses && !term->is_lane &&
	       term_at(state, product->first_use)->next_use == NO_USE;
}

static bool is_candidate(const struct choice_state *state,
			 const struct term *term)
{
	if (term->product == NO_VALUE)
		return false;
	if (state->rewrite->compiler == COMPILER_GO || term->is_certain)
		return true;
	if (term->is_lane)
		return !state->nodes[term->product].other_uses;
	/* What is used twice was most likely a variable. gcc's turn is later. */
	return state->rewrite->compiler != COMPILER_GCC &&
	       has_one_use(state, term);
}

static void choose_sum_by_sum(struct choice_state *state)
{
	for (uint32_t i = 0; i < state->values->count; i++) {
		struct fma_node *sum = &state->nodes[i];
		bool left = is_candidate(state, &sum->terms[0]);
		bool right = is_candidate(state, &sum->terms[1]);

		sum->taken = left || right;
		sum->side = left && right ? break_tie(state, i) : right;
	}
}

static int list_fusions(const struct choice_state *state, fusion_list *fusions)
{
	for (uint32_t i = 0; i < state->values->count; i++) {
		if (state->nodes[i].simd.kind != FP_MULTIPLY)
			continue;
		for_each_use(use, state, i) {
			const struct fma_node *sum = &state->nodes[use / 2];
			const struct term *term = term_at(state, use);
			struct fusion fusion = {
				.multiply = i,
				.sum = use / 2,
				.operand = sum->simd.first + sum->side,
				.negated = term->negated,
				.offset = term->offset,
				.only_use = has_one_use(state, term),
			};

			if (sum->taken && sum->side == use % 2 &&
			    rewrite_allows(state->rewrite,
					   &state->items[use / 2]) &&
			    array_append(fusions, fusion))
				return -ENOMEM;
		}
	}
	return 0;
}

int fusions_choose(fusion_list *fusions, struct rewrite *rewrite,
		   const struct values *values)
{
	struct choice_state state = {
		.rewrite = rewrite,
		.values = values,
		.items = rewrite->code->instructions.items,
		.nodes = rewrite_array(rewrite, values->count, struct fma_node),
	};

	if (!state.nodes)
		return -ENOMEM;
	uses_find(&state);
	choose_sum_by_sum(&state);
	if (rewrite->compiler == COMPILER_GCC)
		choose_as_gcc(&state);
	return list_fusions(&state, fusions);
}
