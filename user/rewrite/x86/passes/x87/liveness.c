// SPDX-License-Identifier: LGPL-2.1-or-later
/* Backwards: how, and how soon, the contents of each cell may be used. */
#include <string.h>

#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/x87/flow.h"

/* Two by the ABI, and more between LLVM's own functions. */
#define C_RESULTS 0xf

static void add_use(struct liveness *live, unsigned int source,
		    unsigned int width, uint8_t kinds, uint8_t distance)
{
	for (unsigned int cell = source;
	     kinds && is_cell(source) && cell < source + width; cell++) {
		live->kinds[cell] |= kinds;
		live->distances[cell] = MIN(live->distances[cell], distance);
	}
}

static void clear_uses(struct liveness *live, unsigned int first,
		       unsigned int count)
{
	memset(&live->kinds[first], 0, count);
	memset(&live->distances[first], DISTANCE_MAX, count);
}

void live_outside(const struct flow_facts *facts,
		  const struct instruction *instruction, struct liveness *live)
{
	const struct rewrite *rewrite = facts->rewrite;
	uint32_t vectors = UINT32_MAX;

	if (instruction->flow == FLOW_CALL)
		vectors = vectors_passed(rewrite, instruction);
	if (instruction->flow == FLOW_RETURN && follows_c_convention(rewrite))
		vectors = C_RESULTS;
	clear_uses(live, 0, CELL_COUNT);
	for_each_bit(number, vectors)
		memset(&live->kinds[number * VECTOR_CELLS], LIVE_BITS,
		       VECTOR_CELLS);
	if (instruction->flow == FLOW_RETURN && facts->passes_long_results)
		live->kinds[0] |= LIVE_RESULT;
}

/* Written so that it compiles to vector instructions. */
static void merge(struct liveness *restrict live,
		  const struct liveness *restrict its, uint8_t further)
{
	const uint8_t limit = DISTANCE_MAX - further;

	for (unsigned int cell = 0; cell < CELL_COUNT; cell++) {
		uint8_t distance = its->distances[cell];

		distance = (distance < limit ? distance : limit) + further;
		live->kinds[cell] |= its->kinds[cell] & ~LIVE_SOON;
		live->distances[cell] = MIN(live->distances[cell], distance);
	}
}

static void keep_as_bits(uint8_t *restrict kinds, const uint8_t *restrict later)
{
	for (unsigned int cell = 0; cell < FIRST_INTEGER_CELL; cell++)
		kinds[cell] |= later[cell] ? LIVE_BITS : 0;
}

void live_at_end(const struct flow_facts *facts, const struct block *block,
		 struct liveness *live)
{
	const struct instruction *last = block_last(facts->code, block);
	bool loops = block->taken <= last->block;

	if (block->leaves || last->flow == FLOW_CALL)
		live_outside(facts, last, live);
	else
		clear_uses(live, 0, CELL_COUNT);
	for_each_successor(next, block) {
		bool exits = loops && next != block->taken;

		/* A compiler that knows the callee keeps values in other registers. */
		if (last->flow == FLOW_CALL)
			keep_as_bits(live->kinds, facts->live[next].kinds);
		else
			merge(live, &facts->live[next],
			      exits ? DISTANCE_FAR : 0);
	}
}

unsigned int step_live_lanes(const struct x87_step *step,
			     const struct liveness *after)
{
	unsigned int lanes = 0, all = BIT(step->lanes) - 1;

	if (!step_rounds(step) || step->is_excluded)
		return all;
	for (unsigned int cell = 0; cell < step->lanes * step->width; cell++)
		if (after->kinds[step->target + cell])
			lanes |= BIT(cell / step->width);
	/* With no result in use, it is there for its exceptions. */
	return lanes ?: all;
}

/* Changing the sign of a result shows which kind of number it is. */
static void infer_result_width(const struct x87_step *step, uint8_t *kinds)
{
	bool low = step->effects[0] && step->effects[0] != EFFECT_SCRAMBLE;
	bool high = step->effects[1] && step->effects[1] != EFFECT_SCRAMBLE;

	if (!(kinds[0] & LIVE_RESULT))
		return;
	if (low) {
		kinds[0] |= LIVE_FLOAT;
	} else if (high && !step->effects[0]) {
		kinds[0] |= LIVE_DOUBLE;
		kinds[1] |= LIVE_DOUBLE;
	}
}

static void pass_on(const struct x87_step *step, const uint8_t *kinds,
		    const uint8_t *distances, struct liveness *live)
{
	bool leaves_vectors = step->target >= FIRST_INTEGER_CELL;

	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int from = step->from[cell];

		if (step->effects[cell] == EFFECT_SCRAMBLE)
			add_use(live, from, 1, kinds[cell] ? LIVE_BITS : 0, 0);
		else
			add_use(live, from, 1, kinds[cell], distances[cell]);
		if (leaves_vectors)
			add_use(live, from, 1, LIVE_BITS, 0);
		if (step->kind != STEP_BITWISE || from != COMPUTED)
			continue;
		for (unsigned int i = 0; i < step->input_count; i++)
			add_use(live, step->inputs[cell][i], 1,
				kinds[cell] & ~LIVE_SOON, 0);
	}
}

static void use_inputs(const struct x87_step *step, unsigned int lanes,
		       struct liveness *live)
{
	uint8_t kinds = step->input_width | LIVE_SOON;

	if (step->is_excluded)
		kinds = LIVE_BITS;
	if (step->kind == STEP_BITWISE || step->kind == FP_FROM_INTEGER)
		return;
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		for (unsigned int i = 0;
		     lanes & BIT(lane) && i < step->input_count; i++)
			add_use(live, step->inputs[lane][i], step->input_width,
				kinds, 0);
}

void live_step_back(const struct x87_step *step, struct liveness *live)
{
	uint8_t kinds[VECTOR_CELLS] = { 0 }, distances[VECTOR_CELLS] = { 0 };
	unsigned int lanes = step->lanes ? step_live_lanes(step, live) : 0;

	if (is_cell(step->target)) {
		memcpy(kinds, &live->kinds[step->target], step->target_cells);
		memcpy(distances, &live->distances[step->target],
		       step->target_cells);
		clear_uses(live, step->target, step->target_cells);
	}
	for_each_bit(i, step->instruction->integers_written)
		clear_uses(live, FIRST_INTEGER_CELL + i * INTEGER_CELLS,
			   INTEGER_CELLS);
	for_each_bit(i, step->kind == STEP_ZERO_UPPER ? LOW_VECTORS : 0)
		clear_uses(live, i * VECTOR_CELLS + XMM_CELLS,
			   VECTOR_CELLS - XMM_CELLS);
	for_each_bit(i, step->vectors_seen)
		add_use(live, i * VECTOR_CELLS, VECTOR_CELLS, LIVE_BITS, 0);
	if (step->kind == STEP_OTHER && !step->target_cells)
		return;
	infer_result_width(step, kinds);
	pass_on(step, kinds, distances, live);
	use_inputs(step, lanes, live);
	for (unsigned int cell = 0; cell < CELL_COUNT; cell++)
		live->distances[cell] += live->distances[cell] < DISTANCE_MAX;
}

static bool has_news(const struct flow_facts *facts, size_t index)
{
	uint32_t walked_at = facts->visits[index].walked_at;

	for_each_successor(next, &facts->code->blocks.items[index])
		if (facts->visits[next].changed_at >= walked_at)
			return true;
	return !walked_at;
}

/* Distances are only advice, so they need not settle. */
static bool follow_block(struct flow_facts *facts, size_t index)
{
	const struct block *block = &facts->code->blocks.items[index];
	struct liveness live, *known = &facts->live[index];

	if (!has_news(facts, index))
		return false;
	facts->visits[index].walked_at = ++facts->clock;
	live_at_end(facts, block, &live);
	for (uint32_t i = block->end; i-- > block->first;)
		live_step_back(&facts->steps[i], &live);
	if (memcmp(known, &live, sizeof(live)) != 0)
		facts->visits[index].changed_at = facts->clock;
	memcpy(known->distances, live.distances, CELL_COUNT);
	return accumulate(known->kinds, live.kinds);
}

void liveness_find(struct flow_facts *facts)
{
	for (size_t i = 0; i < facts->code->blocks.count; i++) {
		clear_uses(&facts->live[i], 0, CELL_COUNT);
		facts->visits[i] = (struct block_visit){};
	}
	solve_backwards(facts->code->blocks.count, follow_block, facts);
}
