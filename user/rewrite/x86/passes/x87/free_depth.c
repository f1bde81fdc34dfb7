// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Code for long double keeps values of its own on the x87 stack. Ours go on top
 * of those, and are moved off before each of its instructions.
 */
#include "rewrite/x86/passes/x87/flow.h"

/* Upper bounds, where the depth cannot be known. */
#define RESULT_DEPTH 2 /* a complex long double */
#define ENTRY_DEPTH 4

static bool raise_depth(uint8_t *depths, uint32_t block, int depth)
{
	if (block == NO_BLOCK || depths[block] >= depth)
		return false;
	depths[block] = depth;
	return true;
}

static bool follow_block(struct flow_facts *facts, size_t index,
			 uint8_t *depths)
{
	const struct block *block = &facts->code->blocks.items[index];
	const struct instruction *all = facts->code->instructions.items;
	int depth = depths[index];
	bool changed;

	for (uint32_t i = block->first; i < block->end; i++) {
		facts->steps[i].capacity = X87_REGISTERS - depth;
		depth += fp_row(&all[i])->pushes;
		depth = MIN(MAX(depth, 0), X87_REGISTERS);
	}
	if (ends_in_call(facts->code, block))
		return false;
	changed = raise_depth(depths, block->next, depth);
	return raise_depth(depths, block->taken, depth) || changed;
}

/*
 * Without any x87 code, a function can only pass on what a callee returns. Every
 * call needs an empty stack, so nothing is there in a block that may reach one.
 */
static void find_empty_blocks(const struct code *code, bool *is_empty)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = code->blocks.count; i--;) {
			const struct block *block = &code->blocks.items[i];

			if (is_empty[i])
				continue;
			is_empty[i] = ends_in_call(code, block) ||
				      (block->next != NO_BLOCK &&
				       is_empty[block->next]) ||
				      (block->taken != NO_BLOCK &&
				       is_empty[block->taken]);
			changed |= is_empty[i];
		}
	}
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

static void find_depths(struct flow_facts *facts, uint8_t *depths,
			bool *is_empty)
{
	const struct code *code = facts->code;
	int unknown = 0;

	for (size_t i = 0; i < code->instructions.count; i++) {
		if (facts->steps[i].kind == STEP_X87)
			unknown = ENTRY_DEPTH;
		if (code->instructions.items[i].flow == FLOW_CALL)
			unknown = MAX(unknown, RESULT_DEPTH);
	}
	if (unknown == RESULT_DEPTH)
		find_empty_blocks(code, is_empty);
	for (size_t i = 0; i < code->blocks.count; i++)
		depths[i] = is_empty[i] ? 0 : entry_depth(facts, i, unknown);
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < code->blocks.count; i++)
			changed |= follow_block(facts, i, depths);
	}
}

int find_capacities(struct flow_facts *facts)
{
	size_t count = facts->code->blocks.count;
	uint8_t *depths = calloc(count, sizeof(*depths));
	bool *is_empty = calloc(count, sizeof(*is_empty));
	int ret = depths && is_empty ? 0 : -ENOMEM;

	if (!ret)
		find_depths(facts, depths, is_empty);
	free(is_empty);
	free(depths);
	return ret;
}
