// SPDX-License-Identifier: LGPL-2.1-or-later
/* Forwards: which cells may have excess precision, and which hold sign masks. */
#include <string.h>

#include "rewrite/x86/passes/x87/flow.h"

/* In the order of their classes, from MAY_BE_ZEROS on. */
static const uint32_t masks[] = { 0, UINT32_MAX, SIGN_BIT, ~SIGN_BIT };

static uint8_t precision_at(const struct flow_facts *facts,
			    const struct x87_step *step,
			    const struct precision *precision,
			    unsigned int source)
{
	uint32_t bits;

	if (is_cell(source))
		return precision->of[source];
	if (cell_read_constant(facts->rewrite, step, source, &bits))
		for (unsigned int i = 0; i < ARRAY_SIZE(masks); i++)
			if (bits == masks[i])
				return MAY_BE_ZEROS << i;
	return MAY_BE_ANYTHING;
}

/* Zeros, ones, sign and magnitude are 0 to 3. Anything else is -1. */
static int mask_number(uint8_t content)
{
	for (int i = 0; i < 4; i++)
		if (content == MAY_BE_ZEROS << i)
			return i;
	return -1;
}

/* Make @step a move, if its input @which is a known mask throughout. */
static bool apply_mask(const struct flow_facts *facts,
		       const struct precision *precision, struct x87_step *step,
		       unsigned int which)
{
	static const uint8_t effects[FP_KIND_COUNT][4] = {
		[FP_AND] = { EFFECT_SCRAMBLE, EFFECT_NONE, EFFECT_SCRAMBLE,
			     EFFECT_CLEAR_SIGN },
		[FP_AND_NOT] = { EFFECT_NONE, EFFECT_SCRAMBLE,
				 EFFECT_CLEAR_SIGN, EFFECT_SCRAMBLE },
		[FP_OR] = { EFFECT_NONE, EFFECT_SCRAMBLE, EFFECT_SET_SIGN,
			    EFFECT_SCRAMBLE },
		[FP_XOR] = { EFFECT_NONE, EFFECT_SCRAMBLE, EFFECT_NEGATE,
			     EFFECT_SCRAMBLE },
	};
	unsigned int mask = step->inputs[0][which];
	struct x87_step move = *step;

	if (step->logic == FP_BLEND || (step->logic == FP_AND_NOT && which))
		return false;
	for (unsigned int cell = 0; cell < step->lanes; cell++) {
		int number = mask_number(
			precision_at(facts, step, precision, mask + cell));

		if (number < 0)
			return false;
		move.from[cell] = step->inputs[cell][!which];
		move.effects[cell] = effects[step->logic][number];
		if (step->logic == FP_AND && !number) {
			move.from[cell] = ALL_ZEROS;
			move.effects[cell] = EFFECT_NONE;
		}
	}
	move.kind = STEP_MOVE;
	move.lanes = move.input_count = 0;
	move.vectors_seen =
		mask < FIRST_INTEGER_CELL ? BIT(mask / VECTOR_CELLS) : 0;
	*step = move;
	return true;
}

static uint8_t precision_of_result(const struct precision *precision,
				   const struct x87_step *step,
				   unsigned int lane)
{
	uint8_t inputs = 0;

	if (step->is_excluded)
		return 0;
	if (step_rounds(step))
		return step->is_rounded ? 0 : step->width;
	for (unsigned int i = 0; i < step->input_count; i++)
		if (is_cell(step->inputs[lane][i]))
			inputs |= precision->of[step->inputs[lane][i]] &
				  MAY_BE_LONG;
	if (step->kind == STEP_BITWISE)
		return inputs;
	if (step->kind >= FP_MINIMUM && step->kind <= FP_WIDEN && inputs)
		return step->width;
	return 0;
}

static void forget(struct precision *precision, unsigned int first,
		   unsigned int count)
{
	memset(&precision->of[first], MAY_BE_ANYTHING, count);
}

static void step_forward(const struct flow_facts *facts, struct x87_step *step,
			 struct precision *precision)
{
	const struct instruction *instruction = step->instruction;
	unsigned int kept = step->kind == STEP_ZERO_UPPER ? XMM_CELLS : 0;
	uint8_t results[VECTOR_CELLS];

	if (step->kind == STEP_BITWISE &&
	    !apply_mask(facts, precision, step, 1))
		apply_mask(facts, precision, step, 0);
	if (step->kind == STEP_BITWISE && step->target >= FIRST_INTEGER_CELL)
		*step = (struct x87_step){ instruction, .target = NOWHERE };
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		results[cell] =
			precision_at(facts, step, precision, step->from[cell]);
		if (step->effects[cell])
			results[cell] |= MAY_BE_ANYTHING;
		if (step->from[cell] == COMPUTED && step->lanes)
			results[cell] |= precision_of_result(
				precision, step, cell / step->width);
	}
	for_each_bit(i, instruction->integers_written)
		forget(precision, FIRST_INTEGER_CELL + i * INTEGER_CELLS,
		       INTEGER_CELLS);
	for_each_bit(i, instruction->vectors_written)
		forget(precision, i * VECTOR_CELLS + kept, VECTOR_CELLS - kept);
	if (is_cell(step->target))
		memcpy(&precision->of[step->target], results,
		       step->target_cells);
}

/* Until the facts are @final, a mask may yet turn out to be unknown. */
static bool follow_block(struct flow_facts *facts, bool final, size_t index)
{
	const struct block *block = &facts->code->blocks.items[index];
	struct block_visit *visit = &facts->visits[index];
	struct precision precision;
	bool changed = false;

	if (!facts->precision[index].of[0] ||
	    (!final && visit->walked_at > visit->changed_at))
		return false;
	visit->walked_at = ++facts->clock;
	precision = facts->precision[index];
	for (uint32_t i = block->first; i < block->end; i++) {
		struct x87_step trial = facts->steps[i];

		step_forward(facts, final ? &facts->steps[i] : &trial,
			     &precision);
	}
	if (ends_in_call(facts->code, block))
		return false;
	for_each_successor(next, block) {
		if (!accumulate(facts->precision[next].of, precision.of))
			continue;
		facts->visits[next].changed_at = facts->clock;
		changed = true;
	}
	return changed;
}

void precision_find(struct flow_facts *facts)
{
	const struct code *code = facts->code;

	for (size_t i = 0; i < code->blocks.count; i++) {
		struct precision *precision = &facts->precision[i];

		if (code->blocks.items[i].entry)
			forget(precision, 0, CELL_COUNT);
		if (!is_return_site(facts, &code->blocks.items[i]))
			continue;
		precision->of[0] |= MAY_BE_LONG;
		precision->of[1] |= MAY_BE_LONG_DOUBLE;
	}
	solve_forwards(code->blocks.count, follow_block, facts, false);
	for (size_t i = 0; i < code->blocks.count; i++)
		follow_block(facts, true, i);
}
