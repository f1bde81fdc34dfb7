// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Adding 2^52 and taking it away again rounds to an integer, unless the sum has
 * excess precision. A program that does so has just the bug that i386 shows. But
 * some code does it only on x86-64, and must stay exact:
 *
 * - gcc's inline rint(), for which it has frndint on the x87:
 *
 *	if (fabs(x) < 0x1p52)
 *		x = copysign(fabs(x) + 0x1p52 - 0x1p52, x);
 *
 * - vector maths written with intrinsics, which never runs on an x87;
 * - the rint() that Rust links into each program.
 *
 * Likewise, -ffast-math makes round() add the number just below a half and then
 * truncate, which is right only if that sum is rounded. And i386 compilers round a
 * uint64_t that they convert, which x86-64 code does in several steps.
 */
#include "rewrite/x86/passes/x87/flow.h"

/* How far apart the compiler may schedule the parts. */
#define WINDOW 8
#define VECTOR_WINDOW 64

#define FLOAT_ALMOST_HALF 0x3effffff
#define DOUBLE_ALMOST_HALF 0x3fdfffff /* its high cell */

/* Is there a subtraction of what step @add adds, and then a copying of the sign? */
static uint32_t find_subtraction(const struct flow_facts *facts,
				 const struct block *block, uint32_t add)
{
	uint32_t subtraction = 0;

	for (uint32_t i = add + 1; i < block->end && i <= add + WINDOW; i++) {
		const struct x87_step *step = &facts->steps[i];

		if (step->kind == FP_SUBTRACT && !subtraction &&
		    step->inputs[0][0] == facts->steps[add].target &&
		    step->inputs[0][1] == facts->steps[add].inputs[0][1])
			subtraction = i;
		if (subtraction && step->logic == FP_OR)
			return subtraction;
	}
	return 0;
}

/* Does @block compare something with the register at @source just before its end? */
static bool ends_by_comparing(const struct flow_facts *facts,
			      const struct block *block, unsigned int source)
{
	for (uint32_t i = block->end;
	     i-- > block->first && i + WINDOW > block->end;)
		if (facts->steps[i].kind == FP_COMPARE)
			return facts->steps[i].inputs[0][0] == source;
	return false;
}

static void exclude_rint_in(struct flow_facts *facts, const struct block *test,
			    uint32_t body)
{
	const struct block *block = &facts->code->blocks.items[body];
	/* Under -frounding-math the constant takes the sign of x first. */
	unsigned int given_sign = NOWHERE;

	for (uint32_t i = block->first;
	     i < block->end && i < block->first + WINDOW; i++) {
		struct x87_step *add = &facts->steps[i];
		uint32_t subtraction;

		if (add->logic == FP_OR)
			given_sign = add->target;
		if (add->kind != FP_ADD || add->lanes != 1 ||
		    !(add->inputs[0][1] == given_sign ||
		      ends_by_comparing(facts, test, add->inputs[0][1])))
			continue;
		subtraction = find_subtraction(facts, block, i);
		if (subtraction)
			add->is_excluded =
				facts->steps[subtraction].is_excluded = true;
	}
}

/* This finds the idiom even if the constant has been through the stack. */
static bool is_taken_away(const struct flow_facts *facts, uint32_t add,
			  unsigned int source)
{
	const struct instruction *all = facts->code->instructions.items;
	uint32_t end = facts->code->blocks.items[all[add].block].end;
	unsigned int sum = facts->steps[add].target;

	for (uint32_t i = add + 1;
	     source != sum && i < end && i <= add + VECTOR_WINDOW; i++) {
		const struct x87_step *step = &facts->steps[i];

		if (step->kind == FP_SUBTRACT && step->inputs[0][0] == sum &&
		    step->inputs[0][1] == source)
			return is_cell(source) ||
			       op_equal(instruction_memory(&all[add]),
					instruction_memory(&all[i]));
		if (step->target == sum ||
		    (is_cell(source) && step->target == source))
			break;
	}
	return false;
}

/* Does adding the number at @source round on purpose, as only x86-64 code would? */
static bool rounds_by_adding(const struct flow_facts *facts,
			     const struct known_bits *known, uint32_t index,
			     unsigned int source)
{
	const struct x87_step *step = &facts->steps[index];
	uint32_t high =
		known_at(facts, known, index, source + step->width - 1) &
		~SIGN_BIT;
	bool is_float = step->width == FLOAT;
	/* Its last bit is worth exactly 1. */
	bool shifts = is_float ? high >> 23 == 127 + 23 :
				 high >> 20 == 1023 + 52;

	if (high == (is_float ? FLOAT_ALMOST_HALF : DOUBLE_ALMOST_HALF))
		return true;
	if (step->lanes > 1)
		return shifts || is_taken_away(facts, index, source);
	return shifts &&
	       binary_compiler(facts->rewrite->binary) == COMPILER_RUST;
}

static bool must_stay_exact(const struct flow_facts *facts,
			    const struct known_bits *known, uint32_t index)
{
	const struct x87_step *step = &facts->steps[index];

	if (step->kind == FP_FMA)
		return rounds_by_adding(facts, known, index,
					step->inputs[0][2]);
	return step->kind == FP_ADD &&
	       (rounds_by_adding(facts, known, index, step->inputs[0][0]) ||
		rounds_by_adding(facts, known, index, step->inputs[0][1]));
}

/* The first conversion of a 64-bit integer in @block, or NULL. */
static struct x87_step *find_conversion(struct flow_facts *facts,
					uint32_t index)
{
	const struct block *block = &facts->code->blocks.items[index];

	for (uint32_t i = block->first;
	     i < block->end && i < block->first + WINDOW; i++)
		if (facts->steps[i].kind == FP_FROM_INTEGER &&
		    facts->steps[i].input_width == DOUBLE)
			return &facts->steps[i];
	return NULL;
}

/* The next addition after @step, which is in @block, or NULL. */
static struct x87_step *find_addition(struct flow_facts *facts,
				      const struct block *block,
				      struct x87_step *step)
{
	const struct x87_step *end =
		MIN(step + WINDOW, &facts->steps[block->end]);

	while (++step < end)
		if (step->kind == FP_ADD)
			return step;
	return NULL;
}

/* A uint64_t with its top bit set is halved, converted and doubled. */
static void exclude_halving(struct flow_facts *facts, uint32_t large,
			    uint32_t small)
{
	struct x87_step *halved = find_conversion(facts, large), *add = NULL;
	struct x87_step *plain = find_conversion(facts, small);

	if (halved && plain)
		add = find_addition(facts, &facts->code->blocks.items[large],
				    halved);
	if (add && add->inputs[0][0] == halved->target &&
	    add->inputs[0][1] == halved->target)
		halved->is_excluded = plain->is_excluded = add->is_excluded =
			true;
}

/* LLVM makes doubles of its two halves, by way of 2^52 and 2^84, and adds them. */
static void exclude_halves(struct flow_facts *facts,
			   const struct known_bits *known, uint32_t index)
{
	const struct code *code = facts->code;
	struct x87_step *step = &facts->steps[index], *add;

	if (step->kind != FP_SUBTRACT || step->lanes != 2 ||
	    known_at(facts, known, index, step->inputs[1][1] + 1) >> 20 !=
		    1023 + 84)
		return;
	add = find_addition(
		facts, block_of(code, &code->instructions.items[index]), step);
	if (add)
		step->is_excluded = add->is_excluded = true;
}

void idioms_exclude(struct flow_facts *facts)
{
	struct known_bits known = { 0 };

	for (uint32_t i = 0; i < facts->code->instructions.count; i++) {
		facts->steps[i].is_excluded |=
			must_stay_exact(facts, &known, i);
		exclude_halves(facts, &known, i);
		known_step_forward(facts, &known, i);
	}
	array_for_each(test, &facts->code->blocks) {
		ZydisMnemonic branch = block_last(facts->code, test)->mnemonic;

		if (test->taken == NO_BLOCK || test->next == NO_BLOCK)
			continue;
		exclude_rint_in(facts, test, test->taken);
		exclude_rint_in(facts, test, test->next);
		if (branch == ZYDIS_MNEMONIC_JS)
			exclude_halving(facts, test->taken, test->next);
		if (branch == ZYDIS_MNEMONIC_JNS)
			exclude_halving(facts, test->next, test->taken);
	}
}
