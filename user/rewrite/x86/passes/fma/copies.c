// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A compiler makes copies of one sum in the source: for a vector loop and its
 * scalar tail, and wherever it unrolls or inlines. Guesses that depend on how each
 * copy was scheduled would make equal inputs give unequal results, which programs
 * notice. So the copies are found by the shapes of their operands, and then vote.
 */
#include "base/hash.h"
#include "base/order.h"
#include "rewrite/x86/passes/fma/uses.h"

#define SHAPE_DEPTH 3
#define ANONYMOUS 0
#define UNFUSED 2 /* a choice beside the two sides */

struct sum_copy {
	uint64_t key; /* the same for all copies */
	uint32_t sum;
	bool is_addition;
	bool is_flipped; /* its sides are the other way round than in the key */
	/* If its sides have one shape: a key that tells their arrays apart too. */
	uint64_t array_key;
};

struct copy_finder {
	struct choice_state *state;
	/* The names of the numbers that are spread over a vector, in order. */
	uint64_t *spread;
	uint32_t spread_count;
	bool by_arrays; /* tell array elements apart by their base registers */
};

/* An operand of an instruction. */
struct input {
	uint32_t index;
	unsigned int operand;
	unsigned int lane; /* in units of 4 bytes */
};

DEFINE_ORDER(by_name, uint64_t, compare_numbers(*a, *b))
DEFINE_ORDER(by_key, struct sum_copy, BY(is_addition) ?: BY(key) ?: BY(sum))

/* As permuted_operand(), but a broadcast counts too. */
static int shuffled_operand(const struct choice_state *state, uint32_t index,
			    uint8_t *selector)
{
	const struct instruction *instruction = &state->items[index];

	*selector = 0;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_VBROADCASTSS ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_VBROADCASTSD)
		return instruction->operand_count - 1;
	return permuted_operand(state, index, selector);
}

static uint32_t value_of(const struct choice_state *state, struct input input)
{
	return values_source(state->values, input.index, input.operand);
}

/* Follow @input back through shuffles and a load, to what was computed or read. */
static struct input origin_of(const struct choice_state *state,
			      struct input input)
{
	for (int step = 0; step < 4; step++) {
		uint32_t value = value_of(state, input);
		uint8_t selector = SELECTOR_IDENTITY;
		int source;

		if (value >= state->values->count)
			break;
		source = state->nodes[value].simd.kind == FP_MOVE ?
				 state->nodes[value].simd.first :
				 shuffled_operand(state, value, &selector);
		if (source < 0)
			break;
		input = (struct input){ value, source,
					selector >> 2 * input.lane & 3 };
	}
	return input;
}

bool factor_is_assembled(const struct choice_state *state, uint32_t product,
			 unsigned int side)
{
	struct input factor = { product,
				state->nodes[product].simd.first + side, 0 };
	uint32_t value = value_of(state, origin_of(state, factor));

	return value < state->values->count &&
	       state->nodes[value].simd.kind == FP_NONE &&
	       state->nodes[value].region == state->nodes[product].region &&
	       state->items[value].vectors_read;
}

static uint64_t name_of(const struct choice_state *state, struct input origin)
{
	const struct operand *memory =
		&state->items[origin.index].operands[origin.operand];
	int64_t offset = memory->value + 4 * origin.lane;

	if (value_of(state, origin) != NO_VALUE)
		return hash_word(1 + origin.lane, value_of(state, origin));
	if (memory->base == ZYDIS_REGISTER_RSP)
		offset -= state->values->of[origin.index].stack_depth;
	return hash_word(memory->base << 16 | memory->index, offset);
}

/* Whether all the lanes in use, which may be only two floats, get one number. */
static bool spreads(unsigned int selector)
{
	return selector % 4 == selector / 4 % 4 || selector == 0x44 ||
	       selector == 0xee;
}

/* Coefficients are spread before the loop that uses them. */
static void find_spread(struct copy_finder *finder)
{
	const struct choice_state *state = finder->state;

	for (uint32_t use = 0; use < 2 * state->values->count; use++) {
		const struct fma_node *user = &state->nodes[use / 2];
		struct input input = { use / 2, user->simd.first + use % 2, 0 };
		uint8_t selector;
		uint32_t value;

		if (!simd_is_arithmetic(user->simd))
			continue;
		value = value_of(state, input);
		if (value < state->values->count &&
		    state->nodes[value].region != user->region &&
		    shuffled_operand(state, value, &selector) >= 0 &&
		    spreads(selector))
			finder->spread[finder->spread_count++] =
				name_of(state, origin_of(state, input));
	}
	qsort(finder->spread, finder->spread_count, sizeof(uint64_t), by_name);
}

/* NOLINTBEGIN(misc-no-recursion): the depth falls with each level. */
static uint64_t shape_of(const struct copy_finder *finder, struct input input,
			 unsigned int element, int depth);

/* A hash of an operation's expression, which vectorising leaves as it is. */
static uint64_t shape_of_result(const struct copy_finder *finder,
				uint32_t index, int depth)
{
	struct simd simd = finder->state->nodes[index].simd;
	struct input input = { index, simd.first, 0 };
	uint64_t operands = 0;

	for (; input.operand < finder->state->items[index].operand_count;
	     input.operand++)
		operands += hash_word(0, shape_of(finder, input,
						  simd_element_size(simd),
						  depth - 1));
	return hash_word(simd.kind, operands);
}

static uint64_t shape_of(const struct copy_finder *finder, struct input input,
			 unsigned int element, int depth)
{
	const struct choice_state *state = finder->state;
	struct input origin = origin_of(state, input);
	struct operand memory =
		state->items[origin.index].operands[origin.operand];
	uint64_t name = name_of(state, origin);
	uint32_t value = value_of(state, origin);
	const uint8_t *constant = NULL;

	if (memory.kind == OPERAND_MEMORY && memory.size >= element)
		constant = rewrite_read_constant(state->rewrite, &memory);
	if (constant)
		return hash_bytes(0, (const char *)constant, element);
	if (bsearch(&name, finder->spread, finder->spread_count, sizeof(name),
		    by_name))
		return name;
	if (value == NO_VALUE && finder->by_arrays)
		return memory.base;
	if (value >= state->values->count || !depth ||
	    !simd_is_arithmetic(state->nodes[value].simd))
		return ANONYMOUS;
	return shape_of_result(finder, value, depth);
}
/* NOLINTEND(misc-no-recursion) */

static uint64_t shape_of_side(const struct copy_finder *finder, uint32_t index,
			      unsigned int side)
{
	const struct fma_node *sum = &finder->state->nodes[index];
	uint32_t product = sum->terms[side].product;

	return product == NO_VALUE ?
		       ANONYMOUS :
		       shape_of_result(finder, product, SHAPE_DEPTH) | 1;
}

/* Gives a key, and sets @copy->is_flipped. *@alike says that the sides are. */
static uint64_t key_of(const struct copy_finder *finder, struct sum_copy *copy,
		       bool *alike)
{
	const struct fma_node *sum = &finder->state->nodes[copy->sum];
	uint64_t shapes[] = { shape_of_side(finder, copy->sum, 0),
			      shape_of_side(finder, copy->sum, 1) };
	/* One guess is better made for all the lines that look the same. */
	uint64_t key = sum->guesses ? 0 : position_of(finder->state, copy->sum);

	*alike = copy->is_addition && shapes[0] == shapes[1];
	copy->is_flipped = copy->is_addition && shapes[0] > shapes[1];
	key = hash_word(key, simd_element_size(sum->simd));
	return hash_word(hash_word(key, shapes[copy->is_flipped]),
			 shapes[!copy->is_flipped]);
}

/* False if nothing sets it apart from sums that are no copies of it. */
static bool describe(struct copy_finder *finder, struct sum_copy *copy)
{
	const struct fma_node *sum = &finder->state->nodes[copy->sum];
	bool alike;

	finder->by_arrays = false;
	copy->key = key_of(finder, copy, &alike);
	finder->by_arrays = true;
	if (alike)
		copy->array_key = key_of(finder, copy, &alike);
	/* As with the addition and subtraction that make a complex product. */
	return !copy->array_key || simd_is_scalar(sum->simd) ||
	       has_one_use(finder->state, &sum->terms[0]);
}

/*
 * The scalar copies are the nearest to the source. But a packed addition that has
 * its products in common with a subtraction has learnt their order from that.
 */
static uint64_t weight_of(const struct choice_state *state,
			  const struct sum_copy *copy)
{
	const struct fma_node *sum = &state->nodes[copy->sum];

	if (copy->is_addition && !simd_is_scalar(sum->simd) && sum->taken &&
	    (sum->simd.kind == FP_ADD_ALTERNATING ||
	     (!sum->order_is_known &&
	      sum->terms[!sum->side].product != NO_VALUE &&
	      !has_one_use(state, &sum->terms[sum->side]))))
		return UINT64_C(1) << 48;
	if (!simd_is_scalar(sum->simd))
		return 1;
	return sum->guesses ? UINT64_C(1) << 16 : UINT64_C(1) << 32;
}

static void vote(struct choice_state *state, const struct sum_copy *first,
		 const struct sum_copy *end, bool vectorised)
{
	uint64_t votes[UNFUSED + 1] = { 0 };
	unsigned int best = UNFUSED;
	uint32_t guesses = 0;

	for (const struct sum_copy *copy = first; copy < end; copy++) {
		const struct fma_node *sum = &state->nodes[copy->sum];
		unsigned int choice =
			sum->taken ? sum->side ^ copy->is_flipped : UNFUSED;

		votes[choice] += weight_of(state, copy);
		best = votes[choice] > votes[best] ? choice : best;
		guesses |= sum->guesses;
	}
	for (const struct sum_copy *copy = first; copy < end; copy++) {
		struct fma_node *sum = &state->nodes[copy->sum];

		/* Other likenesses may be chance, so only a lone tie gives way. */
		if (!vectorised &&
		    (!(sum->guesses & BIT(GUESS_TIE)) || !sum->taken ||
		     !has_one_use(state, &sum->terms[sum->side])))
			continue;
		sum->taken = best != UNFUSED;
		sum->side = sum->taken && best ^ copy->is_flipped;
		sum->guesses = guesses;
	}
}

static void settle(struct choice_state *state, struct sum_copy *first,
		   struct sum_copy *end)
{
	bool has_scalar = false, has_packed = false, same_arrays = true;
	bool knows_order = true;

	for (const struct sum_copy *copy = first; copy < end; copy++) {
		has_scalar |= simd_is_scalar(state->nodes[copy->sum].simd);
		has_packed |= !simd_is_scalar(state->nodes[copy->sum].simd);
		same_arrays &= copy->array_key == first->array_key;
		knows_order &= state->nodes[copy->sum].order_is_known;
	}
	/* Like sides go by the source's order, their arrays, or which is on the left. */
	for (struct sum_copy *copy = first; first->array_key && copy < end;
	     copy++)
		if (knows_order)
			copy->is_flipped = state->nodes[copy->sum].first;
		else if (!same_arrays)
			copy->is_flipped = false;
	if ((has_scalar && has_packed) || !first->array_key)
		vote(state, first, end, has_scalar && has_packed);
}

int copies_agree(struct choice_state *state)
{
	uint32_t count = state->values->count;
	struct sum_copy *copies =
		rewrite_array(state->rewrite, 2 * count, struct sum_copy);
	struct copy_finder finder = {
		.state = state,
		.spread = rewrite_array(state->rewrite, 2 * count, uint64_t),
	};
	struct sum_copy *end = copies;

	if (!copies || !finder.spread)
		return -ENOMEM;
	find_spread(&finder);
	for (uint32_t i = 0; i < 2 * count; i++) {
		const struct fma_node *sum = &state->nodes[i / 2];

		*end = (struct sum_copy){ .sum = i / 2, .is_addition = i % 2 };
		if ((sum->terms[0].product != NO_VALUE ||
		     sum->terms[1].product != NO_VALUE) &&
		    sum->simd.kind != (end->is_addition ? FP_SUBTRACT : FP_ADD))
			end += describe(&finder, end);
	}
	qsort(copies, end - copies, sizeof(*copies), by_key);
	for (struct sum_copy *first = copies, *next = first; first < end;
	     first = next) {
		while (next < end && next->key == first->key &&
		       next->is_addition == first->is_addition)
			next++;
		settle(state, first, next);
	}
	return 0;
}
