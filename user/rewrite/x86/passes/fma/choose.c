// SPDX-License-Identifier: LGPL-2.1-or-later
/* Choose the product that each sum takes in, by one of the styles of rules.h. */
#include "rewrite/x86/passes/fma/choose.h"

#include "rewrite/x86/passes/fma/uses.h"

/* Bounds the rounds in which a product may wait for its rivals to be settled. */
#define PATIENCE 8
#define WORTH_A_VECTOR 4 /* operations and loads */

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

/* Both parts of a complex result are one value: the call. The real part is in xmm0. */
static bool is_imaginary_result(const struct choice_state *state,
				uint32_t reader, unsigned int operand)
{
	uint32_t source = state->values->of[reader].sources[operand];

	while (source < reader && state->nodes[source].simd.kind == FP_MOVE) {
		reader = source;
		operand = state->nodes[reader].simd.first;
		source = state->values->of[reader].sources[operand];
	}
	return source < reader && state->items[source].flow == FLOW_CALL &&
	       vector_number(&state->items[reader].operands[operand]) == 1;
}

static bool has_factor(const struct choice_state *state,
		       const struct term *term, uint32_t value)
{
	unsigned int first = state->nodes[term->product].simd.first;

	for (unsigned int k = 0; value != NO_VALUE && k < 2; k++)
		if (input_of(state, term->product, k) == value &&
		    !is_imaginary_result(state, term->product, first + k))
			return true;
	return false;
}

static unsigned int tie_as_go(const struct choice_state *state, uint32_t index)
{
	const struct fma_node *sum = &state->nodes[index];
	bool negative = is_negative(state, &sum->terms[0]);

	/* Its rules for a plain product come before those for -a*b. */
	if (!(state->fusing.spared & FORM_NEGATED) &&
	    negative != is_negative(state, &sum->terms[1]))
		return negative;
	if (sum->simd.kind == FP_SUBTRACT)
		return 1;
	return order_left_for_go(state, index) ^ !state->fusing.tries_left;
}

/*
 * Whether a packed subtraction would be packed on any target: its products are its
 * own, and no factor has to be put together from parts.
 */
static bool is_loop_vector(const struct choice_state *state,
			   const struct fma_node *sum)
{
	if (sum->simd.kind != FP_SUBTRACT || simd_is_scalar(sum->simd))
		return false;
	for (unsigned int k = 0; k < 4; k++) {
		const struct term *term = &sum->terms[k / 2];

		if (!has_one_use(state, term) || term->is_permuted ||
		    factor_is_assembled(state, term->product, k % 2))
			return false;
	}
	return true;
}

/* Which side of a sum of two products is fused. */
static unsigned int break_tie(const struct choice_state *state, uint32_t index)
{
	struct fma_node *sum = &state->nodes[index];
	enum fma_tie tie = state->rewrite->arithmetic->of[SETTING_FMA_TIE];

	if (tie)
		return (subtracts(sum) ? 0 : sum->first) ^
		       (tie == FMA_TIE_SECOND);
	if (state->fusing.style == FUSE_EVERY_USE)
		return tie_as_go(state, index);
	/* The product that clang contracts is computed along with its sum. */
	if (state->fusing.style == FUSE_EXPRESSIONS &&
	    state->rewrite->compiler == COMPILER_CLANG)
		return subtracts(sum) ? 0 : !sum->first;
	if (state->fusing.style == FUSE_SINGLE_USES)
		return 0;
	if (state->fusing.style == FUSE_EXPRESSIONS)
		return subtracts(sum) ? 0 : sum->first;
	if (state->fusing.vectors_negate && is_loop_vector(state, sum))
		return 1;
	/* Both parts of z * w fuse the product with the real part of z. */
	if (has_factor(state, &sum->terms[0], sum->real_part) !=
	    has_factor(state, &sum->terms[1], sum->real_part))
		return has_factor(state, &sum->terms[1], sum->real_part);
	return sum->first;
}

/* The same, noting on the sum if that rests on a guess. */
static unsigned int settle_tie(struct choice_state *state, uint32_t index)
{
	struct fma_node *sum = &state->nodes[index];

	if (!sum->order_is_known &&
	    (!subtracts(sum) || state->fusing.style == FUSE_WHOLE_PRODUCTS))
		sum->guesses |= BIT(GUESS_TIE);
	return break_tie(state, index);
}

static bool gcc_can_fuse(const struct choice_state *state, uint32_t product)
{
	if (product == NO_VALUE || state->nodes[product].is_fused ||
	    state->nodes[product].first_use == NO_USE ||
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
static bool yields_to_rival(struct choice_state *state, uint32_t product)
{
	bool yields = false;

	for_each_use(use, state, product) {
		const struct fma_node *sum = &state->nodes[use / 2];
		bool loses;

		if (!gcc_can_fuse(state, term_at(state, use ^ 1)->product))
			continue;
		loses = settle_tie(state, use / 2) != use % 2;
		if (subtracts(sum) && !sum->order_is_known)
			return loses;
		yields |= loses;
	}
	return yields;
}

/*
 * gcc takes the products in the order of the source. One that loses a sum to an
 * earlier one is rounded for all of its sums.
 */
static void choose_product_by_product(struct choice_state *state)
{
	bool waiting = true;

	for (int patience = PATIENCE; waiting; patience--) {
		waiting = false;
		for (uint32_t i = 0; i < state->values->count; i++) {
			if (!gcc_can_fuse(state, i))
				continue;
			if (patience && yields_to_rival(state, i)) {
				waiting = true;
				continue;
			}
			state->nodes[i].is_fused = true;
			for_each_use(use, state, i) {
				state->nodes[use / 2].taken = true;
				state->nodes[use / 2].side = use % 2;
			}
		}
	}
}

/* Whether the target would have no vector here, and so fuse each lane. */
static bool is_lane_fused(const struct choice_state *state,
			  const struct term *term)
{
	const struct fma_node *product = &state->nodes[term->product];

	if (state->fusing.spared & FORM_COSTLY_LANE &&
	    product->simd.shape == SHAPE_PS && product->cost >= WORTH_A_VECTOR)
		return false;
	return !product->other_uses;
}

static enum evidence weigh_use(const struct choice_state *state, uint32_t use)
{
	const struct term *term = term_at(state, use);

	if (term->product == NO_VALUE)
		return SURELY_NOT;
	if (state->fusing.style == FUSE_EVERY_USE)
		return SURELY;
	if (state->fusing.style == FUSE_EXPRESSIONS)
		return expression_holds(state, use);
	if (term->is_lane)
		return is_lane_fused(state, term) ? SURELY : SURELY_NOT;
	return state->fusing.style == FUSE_SINGLE_USES &&
			       has_one_use(state, term) ?
		       SURELY :
		       SURELY_NOT;
}

static void choose_sum_by_sum(struct choice_state *state)
{
	for (uint32_t i = 0; i < state->values->count; i++) {
		struct fma_node *sum = &state->nodes[i];
		enum evidence left = weigh_use(state, 2 * i);
		enum evidence right = weigh_use(state, 2 * i + 1);
		enum evidence best = MAX(left, right);

		if (best == PROBABLY || best == PROBABLY_NOT)
			sum->guesses |= BIT(GUESS_EXPRESSION);
		sum->taken = best >= PROBABLY;
		if (sum->taken)
			sum->side = left == right ? settle_tie(state, i) :
						    right > left;
	}
}

static int list_fusions(const struct choice_state *state, fusion_list *fusions)
{
	uint32_t settled = state->rewrite->arithmetic->of[SETTING_FMA_TIE] ?
				   BIT(GUESS_TIE) :
				   0;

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
				.selector = term->is_permuted ?
						    term->selector :
						    SELECTOR_IDENTITY,
				.only_use = has_one_use(state, term),
				.guesses = (sum->guesses & ~settled) |
					   sum->doubts | state->fusing.guesses,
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
		   const struct values *values, struct fusing fusing)
{
	struct choice_state state = {
		.rewrite = rewrite,
		.fusing = fusing,
		.values = values,
		.items = rewrite->code->instructions.items,
		.nodes = rewrite_array(rewrite, values->count, struct fma_node),
	};

	if (!state.nodes)
		return -ENOMEM;
	uses_find(&state);
	if (fusing.style == FUSE_EXPRESSIONS &&
	    rewrite->compiler == COMPILER_CLANG &&
	    expressions_are_uncontracted(&state))
		return 0;
	if (fusing.keeps_parentheses)
		expressions_round_enclosed(&state);
	order_find(&state);
	choose_sum_by_sum(&state);
	if (fusing.style == FUSE_WHOLE_PRODUCTS)
		choose_product_by_product(&state);
	if (copies_agree(&state))
		return -ENOMEM;
	sums_spare(&state);
	if (list_fusions(&state, fusions))
		return -ENOMEM;
	if (fusing.style == FUSE_EVERY_USE || fusing.spared & FORM_NOT_CHAIN)
		return 0;
	return merges_list(&state, fusions);
}
