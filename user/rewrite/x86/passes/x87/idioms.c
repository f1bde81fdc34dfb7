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
#include "rewrite/x86/flow/values.h"
#include "rewrite/x86/passes/x87/flow.h"

/* How far apart the compiler may schedule the parts. */
#define WINDOW 8
#define VECTOR_WINDOW 64

#define FLOAT_ALMOST_HALF 0x3effffff
#define DOUBLE_ALMOST_HALF 0x3fdfffff /* its high cell */

/* Is @step in the block of @start, and fewer than @window steps after it? */
static bool is_near(const struct x87_step *step, const struct x87_step *start,
		    int window)
{
	return step - start < window && step->instruction &&
	       step->instruction->block == start->instruction->block;
}

/* Is there a subtraction of what @add adds, and then a copying of the sign? */
static struct x87_step *find_subtraction(struct x87_step *add)
{
	struct x87_step *subtraction = NULL;

	for (struct x87_step *step = add + 1; is_near(step, add, WINDOW + 1);
	     step++) {
		if (step->kind == FP_SUBTRACT && !subtraction &&
		    step->inputs[0][0] == add->target &&
		    step->inputs[0][1] == add->inputs[0][1])
			subtraction = step;
		if (subtraction && step->logic == FP_OR)
			return subtraction;
	}
	return NULL;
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
			    struct x87_step *body)
{
	/* Under -frounding-math the constant takes the sign of x first. */
	unsigned int given_sign = NOWHERE;

	for (struct x87_step *add = body; is_near(add, body, WINDOW); add++) {
		struct x87_step *subtraction;

		if (add->logic == FP_OR)
			given_sign = add->target;
		if (add->kind != FP_ADD || add->lanes != 1 ||
		    !(add->inputs[0][1] == given_sign ||
		      ends_by_comparing(facts, test, add->inputs[0][1])))
			continue;
		subtraction = find_subtraction(add);
		if (subtraction)
			add->is_excluded = subtraction->is_excluded = true;
	}
}

/* This finds the idiom even if the constant has been through the stack. */
static bool is_taken_away(const struct x87_step *add, unsigned int source)
{
	unsigned int sum = add->target;

	for (const struct x87_step *step = add + 1;
	     source != sum && is_near(step, add, VECTOR_WINDOW + 1); step++) {
		if (step->kind == FP_SUBTRACT && step->inputs[0][0] == sum &&
		    step->inputs[0][1] == source)
			return is_cell(source) ||
			       op_equal(instruction_memory(add->instruction),
					instruction_memory(step->instruction));
		if (step->target == sum ||
		    (is_cell(source) && step->target == source))
			break;
	}
	return false;
}

/* Does @load read a variable, or another address each time round its loop? */
static bool reads_data(const struct rewrite *rewrite,
		       const struct instruction *load)
{
	const struct operand *memory = instruction_memory(load);
	const struct code *code = rewrite->code;
	const struct block *block = block_of(code, load);

	if (!memory || memory->index)
		return memory;
	/* A snapshot of generated code lacks its constants. */
	if (memory->base == ZYDIS_REGISTER_RIP)
		return !rewrite->binary->is_snapshot &&
		       !rewrite_read_constant(rewrite, memory);
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct instruction *step = &code->instructions.items[i];

		if (memory->base != ZYDIS_REGISTER_RSP &&
		    step->integers_read & step->integers_written &
			    integer_bit(memory->base))
			return true;
	}
	return false;
}

/* Is input @k of @add surely no constant, but data or a running sum? */
static bool varies(struct values *values, const struct rewrite *rewrite,
		   const struct instruction *add, unsigned int k)
{
	uint32_t at = add - rewrite->code->instructions.items, value;

	if (add->operands[k].kind == OPERAND_MEMORY)
		return reads_data(rewrite, add);
	if (!values->rewrite && values_find(values, rewrite))
		*values = (struct values){ 0 };
	if (!values->rewrite)
		return false;
	value = values_source(values, at, k);
	if (value >= values->count)
		return value != NO_VALUE && values_merges(values, value, at);
	return has_kind(&values->items[value], FP_ARITHMETIC) ||
	       (simd_classify(&values->items[value]).kind == FP_MOVE &&
		reads_data(rewrite, &values->items[value]));
}

/* Does adding input @i round on purpose, as only x86-64 code would? */
static bool rounds_by_adding(const struct known_bits *known,
			     struct values *values, const struct x87_step *step,
			     unsigned int i)
{
	unsigned int source = step->inputs[0][i];
	unsigned int operand =
		step->kind == FP_FMA ?
			simd_fma_roles(simd_classify(step->instruction))[i] :
			is_vex(step->instruction) + i;
	uint32_t high = known_at(known, step, source + step->width - 1) &
			~SIGN_BIT;
	bool is_float = step->width == FLOAT;
	/* Its last bit is worth exactly 1. */
	bool shifts = is_float ? high >> 23 == 127 + 23 :
				 high >> 20 == 1023 + 52;

	if (high == (is_float ? FLOAT_ALMOST_HALF : DOUBLE_ALMOST_HALF))
		return true;
	if (step->lanes > 1)
		return shifts || (is_taken_away(step, source) &&
				  !varies(values, known->rewrite,
					  step->instruction, operand));
	return shifts &&
	       rewrite_build(known->rewrite)->compiler == COMPILER_RUST;
}

static bool must_stay_exact(const struct known_bits *known,
			    struct values *values, const struct x87_step *step)
{
	if (step->kind == FP_FMA)
		return rounds_by_adding(known, values, step, 2);
	return step->kind == FP_ADD &&
	       (rounds_by_adding(known, values, step, 0) ||
		rounds_by_adding(known, values, step, 1));
}

/* The first conversion of a 64-bit integer from @first on, or NULL. */
static struct x87_step *find_conversion(struct x87_step *first)
{
	for (struct x87_step *step = first; is_near(step, first, WINDOW);
	     step++)
		if (step->kind == FP_FROM_INTEGER &&
		    step->input_width == DOUBLE)
			return step;
	return NULL;
}

/* The next addition after @start, or NULL. */
static struct x87_step *find_addition(struct x87_step *start)
{
	for (struct x87_step *step = start + 1; is_near(step, start, WINDOW);
	     step++)
		if (step->kind == FP_ADD)
			return step;
	return NULL;
}

/* A uint64_t with its top bit set is halved, converted and doubled. */
static void exclude_halving(struct x87_step *large, struct x87_step *small)
{
	struct x87_step *halved = find_conversion(large);
	struct x87_step *plain = find_conversion(small);
	struct x87_step *add = halved && plain ? find_addition(halved) : NULL;

	if (add && add->inputs[0][0] == halved->target &&
	    add->inputs[0][1] == halved->target)
		halved->is_excluded = plain->is_excluded = add->is_excluded =
			true;
}

/* LLVM makes doubles of its two halves, by way of 2^52 and 2^84, and adds them. */
static void exclude_halves(const struct known_bits *known,
			   struct x87_step *step)
{
	struct x87_step *add;

	if (step->kind != FP_SUBTRACT || step->lanes != 2 ||
	    known_at(known, step, step->inputs[1][1] + 1) >> 20 != 1023 + 84)
		return;
	add = find_addition(step);
	if (add)
		step->is_excluded = add->is_excluded = true;
}

void idioms_exclude(struct flow_facts *facts)
{
	const struct block *blocks = facts->code->blocks.items;
	struct known_bits known = { .rewrite = facts->rewrite };
	struct values values = { 0 }; /* found when they are first needed */

	for (struct x87_step *step = facts->steps; step->instruction; step++) {
		step->is_excluded |= must_stay_exact(&known, &values, step);
		exclude_halves(&known, step);
		known_step_forward(&known, step);
	}
	array_for_each(test, &facts->code->blocks) {
		ZydisMnemonic branch = block_last(facts->code, test)->mnemonic;
		struct x87_step *taken, *next;

		if (test->taken == NO_BLOCK || test->next == NO_BLOCK)
			continue;
		taken = &facts->steps[blocks[test->taken].first];
		next = &facts->steps[blocks[test->next].first];
		exclude_rint_in(facts, test, taken);
		exclude_rint_in(facts, test, next);
		if (branch == ZYDIS_MNEMONIC_JS)
			exclude_halving(taken, next);
		if (branch == ZYDIS_MNEMONIC_JNS)
			exclude_halving(next, taken);
	}
}
