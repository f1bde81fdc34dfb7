// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Static single assignment for vector registers and the slots that they are spilled
 * to. Each block starts with a join in each of those homes. A join that is read
 * takes the value that all predecessors agree on, if there is one.
 */
#include "rewrite/x86/flow/values.h"

#include <string.h>

#include "base/order.h"

#define NO_HOME UINT32_MAX
#define UNSEEN UINT32_MAX
#define UNDECIDED (UINT32_MAX - 1)
#define NO_DEPTH INT32_MIN
#define PRESERVED_INTEGERS 0xf028 /* rbx, rbp and r12 to r15 */
#define INTEGER_KEY(number) (INT64_MIN + (number))
/* Bounds the tables: a function with more blocks follows fewer slots. */
#define CELLS_MAX (1 << 20)
#define OPEN_ROUNDS 8
#define ROUNDS_MAX 32 /* then every join is taken to merge */

static int32_t depth_after(const struct instruction *instruction, int32_t depth)
{
	const struct operand *amount = &instruction->operands[1];

	if (!(instruction->integers_written & RSP_BIT))
		return depth;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return depth + 8;
	case ZYDIS_MNEMONIC_POP:
		return depth - 8;
	case ZYDIS_MNEMONIC_SUB:
		return depth + (int16_t)amount->value;
	case ZYDIS_MNEMONIC_ADD:
		return depth - (int16_t)amount->value;
	case ZYDIS_MNEMONIC_LEAVE:
		return 0;
	default:
		return depth;
	}
}

static void find_depths(struct values *values)
{
	const struct code *code = values->rewrite->code;
	int32_t deepest = 0;

	for (uint32_t i = 0; i < values->count; i++)
		values->of[i].stack_depth = NO_DEPTH;
	array_for_each(block, &code->blocks) {
		int32_t depth = values->of[block->first].stack_depth;

		if (depth == NO_DEPTH)
			depth = deepest;
		for (uint32_t i = block->first; i < block->end; i++) {
			values->of[i].stack_depth = depth;
			depth = depth_after(&values->items[i], depth) %
				(1 << 30);
		}
		deepest = MAX(deepest, depth);
		for_each_successor(next, block) {
			uint32_t first = code->blocks.items[next].first;

			if (first >= block->end)
				values->of[first].stack_depth = depth;
		}
	}
}

/*
 * A slot is on the stack, with an odd key if it is off the frame pointer. Or it is a
 * general register that outlasts a call, as no vector register does.
 */
static bool slot_key(const struct values *values, uint32_t index,
		     const struct operand *operand, int64_t *key)
{
	int number = integer_number(operand);

	if (number >= 0) {
		*key = INTEGER_KEY(number);
		return PRESERVED_INTEGERS & BIT(number);
	}
	if (operand->kind != OPERAND_MEMORY || operand->index ||
	    operand->segment)
		return false;
	if (operand->base == ZYDIS_REGISTER_RSP)
		*key = 2 * (operand->value - values->of[index].stack_depth);
	else
		*key = 2 * operand->value + 1;
	return operand->base == ZYDIS_REGISTER_RSP ||
	       (operand->base == ZYDIS_REGISTER_RBP && operand->value < 0);
}

static uint32_t home_of_slot(const struct values *values, int64_t key)
{
	for (uint32_t i = VECTOR_REGISTERS; i < values->homes; i++)
		if (values->slots[i - VECTOR_REGISTERS] == key)
			return i;
	return NO_HOME;
}

static uint32_t home_of(const struct values *values, uint32_t index,
			const struct operand *operand)
{
	int number = vector_number(operand);
	int64_t key;

	if (number >= 0)
		return number;
	if (!slot_key(values, index, operand, &key))
		return NO_HOME;
	return home_of_slot(values, key);
}

static void find_slots(struct values *values)
{
	size_t limit =
		MIN(SLOTS_MAX, CELLS_MAX / values->rewrite->code->blocks.count);

	for (uint32_t i = 0; i < values->count; i++) {
		const struct instruction *store = &values->items[i];
		size_t count = values->homes - VECTOR_REGISTERS;

		if (count < limit && simd_classify(store).kind == FP_MOVE &&
		    slot_key(values, i, store->operands,
			     &values->slots[count]) &&
		    home_of(values, i, store->operands) == NO_HOME)
			values->homes++;
	}
}

/* What an earlier pass put in with edit_entry() is not the compiler's. */
static bool is_way_in(const struct code *code, const struct block *block)
{
	const struct instruction *last = block_last(code, block);

	return block->first && !block->predecessors && last->emitted &&
	       last->flow == FLOW_JUMP;
}

static void find_predecessors(struct values *values)
{
	const struct code *code = values->rewrite->code;
	uint32_t *first = values->first_edge;

	array_for_each(block, &code->blocks)
		for_each_successor(next, block)
			first[next] += !is_way_in(code, block);
	for (size_t b = 0; b < code->blocks.count; b++)
		first[b + 1] += first[b];
	array_for_each(block, &code->blocks)
		for_each_successor(next, block)
			if (!is_way_in(code, block))
				values->edges[--first[next]] =
					block - code->blocks.items;
}

static uint32_t written_by(const struct rewrite *rewrite,
			   const struct instruction *instruction)
{
	/* Whatever else is read after a call, the callee has preserved. */
	if (instruction->flow == FLOW_CALL)
		return rewrite->compiler == COMPILER_GO ? ~BIT(15) : 0x3;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
		return 0;
	return instruction->vectors_written;
}

/* Clearing a register, or filling its low lane, is no use of what it held. */
static bool reads(const struct instruction *instruction, unsigned int k)
{
	if (k >= instruction->operand_count || !instruction->operands[k].read ||
	    simd_clears(instruction))
		return false;
	/* cvtsi2sd, cvtss2sd and their kin */
	if (is_scalar_of(instruction, FP_KIND(FP_FROM_INTEGER)) ||
	    has_kind(instruction, FP_KINDS(FP_WIDEN, FP_NARROW)))
		return k + 1 == instruction->operand_count;
	return k >= simd_classify(instruction).first;
}

static void number_instruction(struct values *values, uint32_t index,
			       uint32_t *state)
{
	const struct instruction *instruction = &values->items[index];
	uint32_t *sources = values->of[index].sources;
	const struct operand *memory = instruction_memory(instruction);

	for (unsigned int k = 0; k < SOURCES_MAX; k++) {
		uint32_t home = NO_HOME;

		if (reads(instruction, k))
			home = home_of(values, index,
				       &instruction->operands[k]);
		sources[k] = home == NO_HOME ? NO_VALUE : state[home];
	}
	for_each_bit(number, written_by(values->rewrite, instruction))
		state[number] = index;
	for_each_bit(number,
		     instruction->integers_written & PRESERVED_INTEGERS) {
		uint32_t home = home_of_slot(values, INTEGER_KEY(number));

		if (home == NO_HOME)
			continue;
		state[home] = simd_classify(instruction).kind == FP_MOVE ?
				      index :
				      NO_VALUE;
	}
	if (memory && memory->written &&
	    home_of(values, index, memory) != NO_HOME)
		state[home_of(values, index, memory)] = index;
}

static void number_blocks(struct values *values)
{
	const struct code *code = values->rewrite->code;

	for (uint32_t b = 0; b < code->blocks.count; b++) {
		const struct block *block = &code->blocks.items[b];
		uint32_t *state = values->at_end + (size_t)b * values->homes;
		bool continues = b && block->predecessors == 1 &&
				 block[-1].next == b;

		for (uint32_t home = 0; home < values->homes; home++)
			state[home] = values->count + b * values->homes + home;
		if (continues)
			memcpy(state, state - values->homes,
			       values->homes * sizeof(*state));
		for (uint32_t i = block->first; i < block->end; i++)
			number_instruction(values, i, state);
	}
}

/* Each value that flows into the join whose cell in the tables is @join. */
#define INPUT(values, join, edge)                                   \
	((values)->at_end[(values)->edges[edge] * (values)->homes + \
			  (join) % (values)->homes])
#define FIRST_EDGE(values, join) \
	((values)->first_edge[(join) / (values)->homes])
#define END_EDGE(values, join) FIRST_EDGE(values, (join) + (values)->homes)
#define for_each_edge(edge, values, join)              \
	for (uint32_t edge = FIRST_EDGE(values, join); \
	     edge < END_EDGE(values, join); edge++)
/* Joins that are added on the way are visited too. */
#define for_each_join(join, values)                  \
	for (const uint32_t *join = (values)->joins; \
	     join < (values)->joins + (values)->join_count; join++)

static void mark_read(struct values *values, uint32_t value)
{
	uint32_t join = value - values->count;

	if (value < values->count) {
		values->of[value].read = true;
	} else if (value != NO_VALUE && values->at_start[join] == UNSEEN) {
		values->joins[values->join_count++] = join;
		values->at_start[join] = UNDECIDED;
	}
}

static void find_reads(struct values *values)
{
	for (uint32_t i = 0; i < values->count; i++)
		for (unsigned int k = 0; k < SOURCES_MAX; k++)
			mark_read(values, values->of[i].sources[k]);
	for_each_join(join, values)
		for_each_edge(edge, values, *join)
			mark_read(values, INPUT(values, *join, edge));
}

uint32_t values_original(const struct values *values, uint32_t value)
{
	/* Within a block's numbering a copy comes after what it copies. */
	while (value < values->count) {
		struct simd simd = simd_classify(&values->items[value]);
		uint32_t source = values->of[value].sources[simd.first];

		if (simd.kind != FP_MOVE || source == NO_VALUE)
			return value;
		value = source;
	}
	if (value == NO_VALUE)
		return value;
	return values->at_start[value - values->count];
}

/* What a join's inputs agree on. The join itself if they do not. */
static uint32_t meet(const struct values *values, uint32_t join)
{
	uint32_t self = values->count + join, agreed = UNDECIDED;

	if (join < values->homes ||
	    FIRST_EDGE(values, join) == END_EDGE(values, join))
		return self;
	for_each_edge(edge, values, join) {
		uint32_t input =
			values_original(values, INPUT(values, join, edge));

		if (input == UNDECIDED || input == self)
			continue;
		if (agreed != UNDECIDED && agreed != input)
			return self;
		agreed = input;
	}
	return agreed;
}

DEFINE_ORDER(by_number, uint32_t, compare_numbers(*a, *b))

/*
 * Sweeps in block order settle in a few rounds. A join whose input has merely
 * not caught up looks like a merge, so merges are final only after those.
 */
static void resolve_joins(struct values *values)
{
	bool changed = true;

	qsort(values->joins, values->join_count, sizeof(*values->joins),
	      by_number);
	for (int round = 0; changed; round++) {
		changed = false;
		for_each_join(join, values) {
			uint32_t self = values->count + *join;
			uint32_t *known = &values->at_start[*join];
			uint32_t value = meet(values, *join);

			if (round == ROUNDS_MAX)
				value = self;
			if (value == *known ||
			    (round > OPEN_ROUNDS && *known == self))
				continue;
			*known = round > OPEN_ROUNDS ? self : value;
			changed = true;
		}
	}
}

static void escape(struct values *values, uint32_t value)
{
	value = values_original(values, value);
	if (value < values->count)
		values->of[value].escapes = true;
}

static void find_escapes(struct values *values)
{
	for (uint32_t i = 0; i < values->count; i++)
		if (!values->of[i].read)
			escape(values, i);
	for_each_join(join, values) {
		if (values->at_start[*join] != values->count + *join)
			continue;
		for_each_edge(edge, values, *join)
			escape(values, INPUT(values, *join, edge));
	}
}

int values_find(struct values *values, const struct rewrite *rewrite)
{
	size_t blocks = rewrite->code->blocks.count, cells;

	*values = (struct values){ .rewrite = rewrite,
				   .items = rewrite->code->instructions.items,
				   .count = rewrite->code->instructions.count,
				   .homes = VECTOR_REGISTERS };
	values->of = rewrite_array(rewrite, values->count, struct value);
	if (!values->of)
		return -ENOMEM;
	find_depths(values);
	find_slots(values);

	cells = blocks * values->homes;
	values->at_end =
		rewrite_array(rewrite, 3 * cells + 3 * blocks + 1, uint32_t);
	if (!values->at_end)
		return -ENOMEM;
	values->at_start = values->at_end + cells;
	values->joins = values->at_start + cells;
	values->edges = values->joins + cells;
	values->first_edge = values->edges + 2 * blocks;
	memset(values->at_start, 0xff, cells * sizeof(uint32_t));

	find_predecessors(values);
	number_blocks(values);
	find_reads(values);
	resolve_joins(values);
	find_escapes(values);
	return 0;
}

uint32_t values_source(const struct values *values, uint32_t instruction,
		       unsigned int operand)
{
	uint32_t value = values_original(
		values, values->of[instruction].sources[operand]);

	return value == UNDECIDED ? NO_VALUE : value;
}

uint32_t values_input(const struct values *values, uint32_t join,
		      unsigned int path)
{
	uint32_t edge;

	if (join < values->count || join >= UNDECIDED)
		return NO_VALUE;
	join -= values->count;
	edge = FIRST_EDGE(values, join) + path;
	return edge < END_EDGE(values, join) ?
		       values_original(values, INPUT(values, join, edge)) :
		       NO_VALUE;
}

bool values_merges(const struct values *values, uint32_t join, uint32_t input)
{
	uint32_t each = values_input(values, join, 0);

	for (unsigned int path = 1; each != NO_VALUE && each != input; path++)
		each = values_input(values, join, path);
	return each != NO_VALUE;
}

uint32_t values_at_end(const struct values *values, const struct block *block,
		       unsigned int number)
{
	size_t index = block - values->rewrite->code->blocks.items;

	return values_original(values,
			       values->at_end[index * values->homes + number]);
}

uint32_t values_predecessor(const struct values *values, uint32_t block)
{
	const uint32_t *first = &values->first_edge[block];

	return first[1] - first[0] == 1 ? values->edges[*first] : NO_BLOCK;
}
