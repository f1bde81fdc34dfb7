// SPDX-License-Identifier: LGPL-2.1-or-later
/* Backwards: how, and how soon, the contents of each cell may be used. */
#include <string.h>

#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/x87/flow.h"

/* Two by the ABI, and more between LLVM's own functions. */
#define C_RESULTS 0xf

static void add_need(struct needs *needs, unsigned int place,
		     unsigned int width, uint8_t kinds, uint8_t distance)
{
	for (unsigned int cell = place;
	     kinds && is_cell(place) && cell < place + width; cell++) {
		needs->kinds[cell] |= kinds;
		needs->distances[cell] = MIN(needs->distances[cell], distance);
	}
}

static void clear_needs(struct needs *needs, unsigned int first,
			unsigned int count)
{
	memset(&needs->kinds[first], 0, count);
	memset(&needs->distances[first], DISTANCE_MAX, count);
}

void needs_of_outside(const struct flow_facts *facts,
		      const struct instruction *instruction,
		      struct needs *needs)
{
	const struct rewrite *rewrite = facts->rewrite;
	uint16_t vectors = UINT16_MAX;

	if (instruction->flow == FLOW_CALL)
		vectors = argument_vectors(rewrite, instruction);
	if (instruction->flow == FLOW_RETURN && follows_c_convention(rewrite))
		vectors = C_RESULTS;
	clear_needs(needs, 0, CELL_COUNT);
	for_each_bit(number, vectors)
		memset(&needs->kinds[number * VECTOR_CELLS], NEED_BITS,
		       VECTOR_CELLS);
	if (instruction->flow == FLOW_RETURN && facts->passes_long_results)
		needs->kinds[0] |= NEED_RESULT;
}

/* Written so that it compiles to vector instructions. */
static void merge(struct needs *restrict needs,
		  const struct needs *restrict its, uint8_t further)
{
	const uint8_t limit = DISTANCE_MAX - further;

	for (unsigned int cell = 0; cell < CELL_COUNT; cell++) {
		uint8_t distance = its->distances[cell];

		distance = (distance < limit ? distance : limit) + further;
		needs->kinds[cell] |= its->kinds[cell] & ~NEED_SOON;
		needs->distances[cell] = MIN(needs->distances[cell], distance);
	}
}

static void keep_as_bits(uint8_t *restrict kinds, const uint8_t *restrict later)
{
	for (unsigned int cell = 0; cell < FIRST_INTEGER_CELL; cell++)
		kinds[cell] |= later[cell] ? NEED_BITS : 0;
}

void needs_at_end(const struct flow_facts *facts, const struct block *block,
		  struct needs *needs)
{
	const struct instruction *last = block_last(facts->code, block);
	bool loops = block->taken <= last->block;

	if (block->leaves || last->flow == FLOW_CALL)
		needs_of_outside(facts, last, needs);
	else
		clear_needs(needs, 0, CELL_COUNT);
	for_each_successor(next, block) {
		bool exits = loops && next != block->taken;

		/* A compiler that knows the callee keeps values in other registers. */
		if (last->flow == FLOW_CALL)
			keep_as_bits(needs->kinds, facts->needs[next].kinds);
		else
			merge(needs, &facts->needs[next],
			      exits ? DISTANCE_FAR : 0);
	}
}

unsigned int live_lanes(const struct step *step, const struct needs *after)
{
	unsigned int live = 0, all = BIT(step->lanes) - 1;

	if (!step_rounds(step) || step->is_excluded)
		return all;
	for (unsigned int cell = 0; cell < step->lanes * step->width; cell++)
		if (after->kinds[step->target + cell])
			live |= BIT(cell / step->width);
	/* With no result in use, it is there for its exceptions. */
	return live ?: all;
}

/* Changing the sign of a result shows which kind of number it is. */
static void infer_result_width(const struct step *step, uint8_t *kinds)
{
	bool low = step->effects[0] && step->effects[0] != EFFECT_SCRAMBLE;
	bool high = step->effects[1] && step->effects[1] != EFFECT_SCRAMBLE;

	if (!(kinds[0] & NEED_RESULT))
		return;
	if (low) {
		kinds[0] |= NEED_FLOAT;
	} else if (high && !step->effects[0]) {
		kinds[0] |= NEED_DOUBLE;
		kinds[1] |= NEED_DOUBLE;
	}
}

static void pass_on(const struct step *step, const uint8_t *kinds,
		    const uint8_t *distances, struct needs *needs)
{
	bool leaves_vectors = step->target >= FIRST_INTEGER_CELL;

	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int from = step->from[cell];

		if (step->effects[cell] == EFFECT_SCRAMBLE)
			add_need(needs, from, 1, kinds[cell] ? NEED_BITS : 0,
				 0);
		else
			add_need(needs, from, 1, kinds[cell], distances[cell]);
		if (leaves_vectors)
			add_need(needs, from, 1, NEED_BITS, 0);
		if (step->kind != STEP_BITWISE || from != COMPUTED)
			continue;
		for (unsigned int i = 0; i < step->input_count; i++)
			add_need(needs, step->inputs[cell][i], 1,
				 kinds[cell] & ~NEED_SOON, 0);
	}
}

static void need_inputs(const struct step *step, unsigned int lanes,
			struct needs *needs)
{
	uint8_t kinds = step->input_width | NEED_SOON;

	if (step->is_excluded)
		kinds = NEED_BITS;
	if (step->kind == STEP_BITWISE || step->kind == FP_FROM_INTEGER)
		return;
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		for (unsigned int i = 0;
		     lanes & BIT(lane) && i < step->input_count; i++)
			add_need(needs, step->inputs[lane][i],
				 step->input_width, kinds, 0);
}

void needs_step_back(const struct flow_facts *facts, uint32_t index,
		     struct needs *needs)
{
	const struct step *step = &facts->steps[index];
	uint16_t integers =
		facts->code->instructions.items[index].integers_written;
	uint8_t kinds[VECTOR_CELLS] = { 0 }, distances[VECTOR_CELLS] = { 0 };
	unsigned int lanes = step->lanes ? live_lanes(step, needs) : 0;

	if (is_cell(step->target)) {
		memcpy(kinds, &needs->kinds[step->target], step->target_cells);
		memcpy(distances, &needs->distances[step->target],
		       step->target_cells);
		clear_needs(needs, step->target, step->target_cells);
	}
	for_each_bit(i, integers)
		clear_needs(needs, FIRST_INTEGER_CELL + i * INTEGER_CELLS,
			    INTEGER_CELLS);
	for_each_bit(i, step->kind == STEP_ZERO_UPPER ? UINT16_MAX : 0)
		clear_needs(needs, i * VECTOR_CELLS + XMM_CELLS, XMM_CELLS);
	for_each_bit(i, step->vectors_seen)
		add_need(needs, i * VECTOR_CELLS, VECTOR_CELLS, NEED_BITS, 0);
	if (step->kind == STEP_OTHER && !step->target_cells)
		return;
	infer_result_width(step, kinds);
	pass_on(step, kinds, distances, needs);
	need_inputs(step, lanes, needs);
	for (unsigned int cell = 0; cell < CELL_COUNT; cell++)
		needs->distances[cell] += needs->distances[cell] < DISTANCE_MAX;
}

/* Distances are only advice, so they need not settle. */
static bool follow_block(struct flow_facts *facts, size_t index)
{
	const struct block *block = &facts->code->blocks.items[index];
	struct needs needs, *known = &facts->needs[index];

	needs_at_end(facts, block, &needs);
	for (uint32_t i = block->end; i-- > block->first;)
		needs_step_back(facts, i, &needs);
	memcpy(known->distances, needs.distances, CELL_COUNT);
	return accumulate(known->kinds, needs.kinds);
}

void find_needs(struct flow_facts *facts)
{
	for (size_t i = 0; i < facts->code->blocks.count; i++)
		clear_needs(&facts->needs[i], 0, CELL_COUNT);
	solve_backwards(facts->code->blocks.count, follow_block, facts);
}
