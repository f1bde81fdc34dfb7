// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Compute as an i386 compiler's code would: on the x87, where a number keeps its
 * excess precision for as long as it stays in a register.
 */
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/x87/flow.h"

/* Gives whether any instruction bears on precision, or a negative errno. */
static int describe_steps(struct flow_facts *facts)
{
	bool has_numbers = false, sets_xmm0 = false, calls = false;
	bool has_mmx = code_uses_mmx(facts->code);
	struct x87_step *step = facts->steps;

	for (size_t i = 0; i < facts->code->instructions.count; i++)
		step[i] = step_describe(instruction_at(facts->rewrite, i));
	idioms_exclude(facts);
	widenings_find(facts);
	array_for_each(instruction, &facts->code->instructions) {
		if (step_rounds(step) && !step->is_excluded)
			step->is_excluded =
				!rewrite_claim(facts->rewrite, instruction);
		step->is_rounded = step_rounds(step) &&
				   is_stored_at_once(facts, step->width);
		if (instruction->flow == FLOW_CALL)
			facts->follows_call[instruction->origin + 1] = true;
		has_numbers |= step_takes_numbers(step) || step->store;
		sets_xmm0 |= step->kind == STEP_MOVE && !step->target;
		calls |= instruction->flow == FLOW_CALL;
		step++;
	}
	if (has_numbers && has_mmx)
		return rewrite_refuse(
			facts->rewrite,
			"uses MMX, which shares the x87's registers");
	/* It may also round a callee's result, by storing it before it returns it. */
	return has_numbers || (sets_xmm0 && calls && !has_mmx);
}

static void list_cells(struct flow_facts *facts)
{
	uint32_t named = BIT(0); /* a callee's result may only pass through */
	unsigned int size = XMM_SIZE;

	array_for_each(instruction, &facts->code->instructions) {
		named |= vectors_named(instruction);
		for (unsigned int i = 0; i < instruction->operand_count; i++)
			size = MAX(size,
				   vector_size(&instruction->operands[i]));
	}
	/* Other passes save whole registers, whatever the function uses of them. */
	facts->widest = MIN(size / CELL_SIZE, facts->rewrite->has_evex ?
						      VECTOR_CELLS :
						      YMM_CELLS);
	for_each_bit(number, named)
		for (unsigned int cell = 0; cell < facts->widest; cell++)
			facts->cells[facts->cell_count++] =
				number * VECTOR_CELLS + cell;
	facts->vector_cell_count = facts->cell_count;
	for (unsigned int cell = FIRST_INTEGER_CELL; cell < CELL_COUNT; cell++)
		facts->cells[facts->cell_count++] = cell;
}

static int translate_function(struct rewrite *rewrite)
{
	const struct code *code = rewrite->code;
	size_t count = code->blocks.count;
	struct flow_facts facts = {
		.rewrite = rewrite,
		.code = code,
		.steps = rewrite_array(rewrite, code->instructions.count + 1,
				       struct x87_step),
		.follows_call =
			rewrite_array(rewrite, code->labels.count + 1, bool),
		.precision = rewrite_array(rewrite, count, struct precision),
		.live = rewrite_array(rewrite, count, struct liveness),
		.copies = rewrite_array(rewrite, count, struct copies),
		.loops = rewrite_array(rewrite, count, struct loop),
		.visits = rewrite_array(rewrite, count, struct block_visit),
		/* Go for the 386 returns its results in memory. */
		.passes_long_results =
			rewrite->compiler != COMPILER_GO &&
			rewrite->arithmetic->of[SETTING_FLOAT_STORE] !=
				FLOAT_STORE_ALL,
	};
	int rules, ret = -ENOMEM;

	if (facts.steps && facts.follows_call && facts.precision &&
	    facts.live && facts.copies && facts.loops && facts.visits)
		ret = describe_steps(&facts);
	if (ret <= 0)
		return ret;
	list_cells(&facts);
	precision_find(&facts);
	rules = dialect_excess(&facts);
	facts.spills_round = rules == EXCESS_FAST &&
			     rewrite->arithmetic->of[SETTING_AS_BUILT];
	if (rules < 0 ||
	    (rules != EXCESS_FAST && expressions_find(&facts, rules)))
		return -ENOMEM;
	liveness_find(&facts);
	copies_find(&facts);
	loops_find(&facts);
	return free_depth_find(&facts) ?: x87_translate(&facts);
}

static int x87_run(struct rewrite *rewrite)
{
	return dialect_uses_x87(rewrite) ? translate_function(rewrite) : 0;
}

const struct pass x87_pass = {
	.name = "x87",
	/* Arithmetic, and all that may take a callee's long result. */
	.kinds = FP_KINDS(FP_ADD, FP_TRUNCATE),
	/* Unoptimised code that keeps such a result in a variable. */
	.sequences = { BYTES(0xf2, 0x0f, 0x11, 0x45),
		       BYTES(0xf3, 0x0f, 0x11, 0x45), BYTES(0x0f, 0x7e, 0xc0),
		       /* Or makes it a long double. */
		       MASKED_BYTES((0xf2, 0x0f, 0x11, 0x85),
				    (0xfe, 0xff, 0xff, 0xff)),
		       MASKED_BYTES((0xd9, 0x04, 0x24), (0xfb, 0x3f, 0xff)) },
	/* sqrtf() is one instruction, and on i386 returns a long result. */
	.c_library_exception = BYTES(0xf3, 0x0f, 0x51, 0xc0, 0xc3),
	.states_requirements = true,
	.run = x87_run,
};
