// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find the sums that use each product, and could take it in unrounded. */
#include "rewrite/x86/passes/fma/uses.h"

struct simd fusion_classify(const struct instruction *instruction)
{
	if (!has_kind(instruction, FP_KIND(FP_ADD_ALTERNATING)))
		return simd_classify(instruction);
	return (struct simd){ .kind = FP_ADD_ALTERNATING,
			      .shape = fp_shape(fp_row(instruction)),
			      .size = vector_size(instruction->operands),
			      .first = instruction->operand_count - 2 };
}

/* To a compiler, a call does not end a block. */
static void find_regions(struct choice_state *state)
{
	const struct code *code = state->rewrite->code;
	uint32_t region = 0;

	array_for_each(block, &code->blocks) {
		if (!block->first || block->predecessors != 1 ||
		    state->items[block->first - 1].flow != FLOW_CALL)
			region++;
		for (uint32_t i = block->first; i < block->end; i++)
			state->nodes[i] = (struct fma_node){
				.simd = fusion_classify(&state->items[i]),
				.region = region,
				.first_use = NO_USE,
				.real_part = NO_VALUE,
				.terms = { { NO_VALUE }, { NO_VALUE } },
			};
	}
}

/* x*2 is emitted as x + x. Fusing it changes nothing, but displaces a rival. */
static bool is_doubling(const struct choice_state *state, uint32_t index)
{
	return state->nodes[index].simd.kind == FP_ADD &&
	       state->rewrite->compiler != COMPILER_GO &&
	       input_of(state, index, 0) != NO_VALUE &&
	       input_of(state, index, 0) == input_of(state, index, 1);
}

static bool is_product(const struct choice_state *state, uint32_t value)
{
	return value < state->values->count &&
	       (state->nodes[value].simd.kind == FP_MULTIPLY ||
		is_doubling(state, value));
}

/* The product that @value negates, or NO_VALUE. */
static uint32_t negated_product(const struct choice_state *state,
				uint32_t value)
{
	const struct values *values = state->values;
	unsigned int first;

	if (value >= values->count || state->nodes[value].simd.kind != FP_XOR)
		return NO_VALUE;
	first = state->nodes[value].simd.first;
	for (unsigned int side = 0; side < 2; side++) {
		uint32_t product = values_source(values, value, first + side);

		if (is_product(state, product) &&
		    values_constant(values, value, first + !side,
				    state->nodes[product].simd,
				    simd_sign_bit(state->nodes[product].simd)))
			return product;
	}
	return NO_VALUE;
}

int permuted_operand(const struct choice_state *state, uint32_t value,
		     uint8_t *selector)
{
	struct permutation found;

	if (value >= state->values->count ||
	    !simd_permutes(&state->items[value], &found))
		return -1;
	if (found.first != found.last &&
	    (values_source(state->values, value, found.last) == NO_VALUE ||
	     values_source(state->values, value, found.first) !=
		     values_source(state->values, value, found.last)))
		return -1;
	*selector = found.selector;
	return found.last;
}

static struct term term_of(const struct choice_state *state, uint32_t value)
{
	uint32_t whole = value;
	unsigned int offset = 0;
	uint8_t selector;
	int permuted = permuted_operand(state, value, &selector);

	if (permuted >= 0 &&
	    is_product(state, values_source(state->values, value, permuted)))
		return (struct term){
			.product =
				values_source(state->values, value, permuted),
			.offset = 4 * (selector & 3),
			.is_permuted = true,
			.selector = selector,
		};
	for (int step = 0; step < 2 && whole < state->values->count; step++) {
		int source = simd_extracts(&state->items[whole], &offset);

		if (source >= 0)
			whole = values_source(state->values, whole, source);
	}
	if (is_product(state, whole))
		return (struct term){ .product = whole,
				      .is_lane = whole != value,
				      .offset = offset };
	return (struct term){ .product = negated_product(state, value),
			      .negated = true };
}

static bool keeps_doubles(unsigned int selector)
{
	return (selector % 16 == 0x4 || selector % 16 == 0xe) &&
	       (selector / 16 == 0x4 || selector / 16 == 0xe);
}

/*
 * gcc packs the products of a short sum for x86 and then adds them one by one.
 * For Arm it sees no gain in that, and fuses each.
 */
static bool lanes_fit(const struct choice_state *state, struct simd sum,
		      struct term *term)
{
	struct simd product = state->nodes[term->product].simd;

	if (simd_is_scalar(product))
		return simd_same_lanes(sum, product) && !term->is_lane &&
		       !term->is_permuted;
	if (term->is_permuted && simd_element_size(sum) == 8 &&
	    !keeps_doubles(term->selector))
		return false;
	if (!simd_is_scalar(sum)) {
		term->offset = 0;
		return simd_same_lanes(sum, product) && !term->is_lane;
	}
	term->is_lane = true;
	term->is_permuted = false;
	return simd_element_size(sum) == simd_element_size(product) &&
	       term->offset % sum.size == 0 && term->offset < product.size;
}

static unsigned int form_of(struct simd sum, unsigned int side,
			    const struct term *term)
{
	unsigned int form = term->is_lane ? FORM_LANE : 0;

	if (sum.kind == FP_SUBTRACT)
		form |= side ? FORM_MINUS_PRODUCT : FORM_MINUS_ADDEND;
	return term->negated ? form | FORM_NEGATED : form;
}

static bool can_absorb(const struct choice_state *state, uint32_t index,
		       unsigned int side, struct term *term)
{
	enum fusing_style style = state->fusing.style;
	const struct fma_node *sum = &state->nodes[index];
	uint32_t product = term->product;

	/* No compiler fuses what asks for a rounding of its own. */
	if (state->items[index].evex.rounding ||
	    state->items[product].evex.rounding)
		return false;
	return is_sum(sum) &&
	       !(sum->simd.kind == FP_ADD_ALTERNATING && term->negated) &&
	       lanes_fit(state, sum->simd, term) &&
	       (style == FUSE_EVERY_USE || style == FUSE_EXPRESSIONS ||
		(sum->region == state->nodes[product].region &&
		 index > product)) &&
	       !(form_of(sum->simd, side, term) & state->fusing.spared) &&
	       !is_doubling(state, index) &&
	       values_unsigned_offset(state->values, index) < 0;
}

static unsigned int count_products(const struct choice_state *state,
				   uint32_t index)
{
	struct simd simd = state->nodes[index].simd;
	unsigned int count = 0;

	if (!(FP_KIND(simd.kind) &
	      (FP_KINDS(FP_ADD, FP_SUBTRACT) | FP_MIXED_SUMS)))
		return 0;
	for (unsigned int side = 0; side < 2; side++)
		count += term_of(state, input_of(state, index, side)).product !=
			 NO_VALUE;
	return count;
}

static void note_use(struct choice_state *state, uint32_t index,
		     unsigned int operand)
{
	uint32_t value = values_source(state->values, index, operand);
	struct term term = term_of(state, value);
	struct fma_node *user = &state->nodes[index], *product;
	unsigned int side = operand - user->simd.first;

	if (value < state->values->count &&
	    (user->simd.kind != FP_MOVE || !state->values->of[index].read))
		state->nodes[value].readers++;
	if (term.product == NO_VALUE || user->simd.kind == FP_MOVE)
		return;
	product = &state->nodes[term.product];
	/* clang contracts a product only along with a sum, and then on its line. */
	if (state->fusing.style == FUSE_EXPRESSIONS &&
	    (is_sum(user) || state->rewrite->compiler != COMPILER_CLANG))
		product->is_part |=
			expression_shares(state, term.product, index);
	if (term_of(state, index).product == term.product && !term.negated &&
	    !simd_is_arithmetic(user->simd)) {
		/* A negation or a shuffle passes it on. */
		product->other_uses |= state->values->of[index].escapes;
	} else if (!can_absorb(state, index, side, &term)) {
		product->other_uses = true;
	} else {
		term.next_use = product->first_use;
		product->first_use = 2 * index + side;
		user->terms[side] = term;
	}
}

/* What is in xmm0 at the call that @block makes for a NaN; or NO_VALUE. */
static uint32_t repair_argument(const struct choice_state *state,
				const struct block *block)
{
	const struct block *handler =
		code_nan_handler(state->rewrite->code, block);

	if (!handler)
		return NO_VALUE;
	for (uint32_t i = handler->end; i-- > handler->first;)
		if (state->items[i].vectors_written & BIT(0))
			return values_original(state->values, i);
	return values_at_end(state->values, block, 0);
}

/*
 * The parts of a complex product are sums of two products each. They are tested
 * for NaN, which __muldc3() is then called to repair.
 */
static void note_nan_test(struct choice_state *state, uint32_t index)
{
	const struct block *block =
		block_of(state->rewrite->code, &state->items[index]);
	uint32_t tested = values_source(state->values, index, 0), real_part;
	unsigned int parts = 0;

	if (!has_kind(&state->items[index], FP_KIND(FP_COMPARE)) ||
	    state->items[index].opcode == OPCODE_COMIS ||
	    tested >= state->values->count || count_products(state, tested) < 2)
		return;
	real_part = repair_argument(state, block);
	if (real_part == NO_VALUE &&
	    tested != values_source(state->values, index, 1))
		return;
	state->nodes[tested].is_complex = true;
	for (uint32_t i = block->end; i-- > block->first && parts < 2;) {
		if (count_products(state, i) < 2)
			continue;
		state->nodes[i].is_complex = true;
		state->nodes[i].real_part = real_part;
		parts++;
	}
}

void uses_find(struct choice_state *state)
{
	find_regions(state);
	for (uint32_t i = 0; i < state->values->count; i++)
		note_nan_test(state, i);
	/* Backwards, so that each list of uses comes out in order. */
	for (uint32_t i = state->values->count; i--;) {
		state->nodes[i].other_uses |= state->values->of[i].escapes;
		for (unsigned int operand = 0; operand < SOURCES_MAX; operand++)
			note_use(state, i, operand);
	}
}
