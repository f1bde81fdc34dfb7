// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Code for long double keeps values of its own on the x87 stack. Ours go on top
 * of those, and are moved off before each of its instructions.
 */
#include "rewrite/x86/passes/x87/flow.h"

/* Upper bounds, where the depth cannot be known. */
#define RESULT_DEPTH 2 /* a complex long double */
#define ENTRY_DEPTH 4

static bool follow_block(struct flow_facts *facts, uint8_t *depths,
			 size_t index)
{
	const struct block *block = &facts->code->blocks.items[index];
	int depth = depths[index];
	bool changed = false;

	for (uint32_t i = block->first; i < block->end; i++) {
		facts->steps[i].free_depth = X87_REGISTERS - depth;
		depth += fp_row(facts->steps[i].instruction)->pushes;
		depth = MIN(MAX(depth, 0), X87_REGISTERS);
	}
	if (ends_in_call(facts->code, block))
		return false;
	for_each_successor(next, block) {
		changed |= depths[next] < depth;
		depths[next] = MAX(depths[next], depth);
	}
	return changed;
}

/*
 * Without any x87 code, a function can only pass on what a callee returns. Every
 * call needs an empty stack, so nothing is there in a block that may reach one.
 */
static bool becomes_empty(const struct code *code, bool *is_empty, size_t index)
{
	const struct block *block = &code->blocks.items[index];

	if (is_empty[index])
		return false;
	is_empty[index] = ends_in_call(code, block);
	for_each_successor(next, block)
		is_empty[index] |= is_empty[next];
	return is_empty[index];
}

/* @unknown is the depth where nothing shows it. */
static int entry_depth(const struct flow_facts *facts, size_t index,
		       int unknown)
{
	const struct block *block = &facts->code->blocks.items[index];
	uint32_t origin = block_first(facts->code, block)->origin;

	if (!block->entry)
		return 0;
	if (facts->follows_call[origin])
		return RESULT_DEPTH;
	if (origin || facts->rewrite->function->flags & FUNCTION_FRAGMENT)
		return unknown;
	return 0;
}

int free_depth_find(struct flow_facts *facts)
{
	const struct code *code = facts->code;
	size_t count = code->blocks.count;
	uint8_t *depths = rewrite_array(facts->rewrite, count, uint8_t);
	bool *is_empty = rewrite_array(facts->rewrite, count, bool);
	int unknown = 0;

	if (!depths || !is_empty)
		return -ENOMEM;
	for (size_t i = 0; i < code->instructions.count; i++) {
		if (facts->steps[i].kind == STEP_X87)
			unknown = ENTRY_DEPTH;
		if (code->instructions.items[i].flow == FLOW_CALL)
			unknown = MAX(unknown, RESULT_DEPTH);
	}
	if (unknown == RESULT_DEPTH)
		solve_backwards(count, becomes_empty, code, is_empty);
	for (size_t i = 0; i < count; i++)
		depths[i] = is_empty[i] ? 0 : entry_depth(facts, i, unknown);
	solve_forwards(count, follow_block, facts, depths);
	return 0;
}
