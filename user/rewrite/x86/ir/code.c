// SPDX-License-Identifier: LGPL-2.1-or-later
/* The blocks of a function, and where its status flags are live. */
#include "rewrite/x86/ir/code.h"

#include <errno.h>

static int split_into_blocks(struct code *code)
{
	struct instruction *all = code->instructions.items;
	size_t count = code->instructions.count;
	struct block *block = NULL;

	/* Until it is filled in, the field says whether a block starts here. */
	for (size_t i = 0; i < count; i++)
		all[i].block = !i || all[i - 1].flow != FLOW_NEXT;
	for (size_t i = 0; i < count; i++)
		if (branches_to_label(&all[i]))
			all[code->labels.items[all[i].operands[0].value]].block =
				true;
	array_for_each(entry, &code->entries)
		all[code->labels.items[entry->label]].block = true;

	code->blocks.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (all[i].block || !block) {
			block = array_push(&code->blocks);
			if (!block)
				return -ENOMEM;
			*block = (struct block){ .first = i,
						 .next = NO_BLOCK,
						 .taken = NO_BLOCK };
		}
		block->end = i + 1;
		all[i].block = code->blocks.count - 1;
	}
	return 0;
}

static void link_block(const struct code *code, struct block *block)
{
	const struct instruction *last = block_last(code, block);

	if (goes_on(last) && block->end < code->instructions.count)
		block->next = last->block + 1;
	if (branches_to_label(last))
		block->taken = block_at_label(code, last->operands[0].value);
	block->leaves = last->flow == FLOW_RETURN ||
			last->flow == FLOW_INDIRECT ||
			last->flow == FLOW_STOP ||
			(last->flow != FLOW_CALL &&
			 last->operands[0].kind == OPERAND_ADDRESS);
}

static int link_reachable_blocks(struct code *code)
{
	uint32_t *pending = calloc(code->blocks.count + 1, sizeof(*pending));
	struct block *blocks = code->blocks.items;
	size_t count = 0;

	if (!pending)
		return -ENOMEM;
	array_for_each(entry, &code->entries) {
		uint32_t index = block_at_label(code, entry->label);

		if (entry->kind > blocks[index].entry)
			blocks[index].entry = entry->kind;
		if (!blocks[index].reachable)
			pending[count++] = index;
		blocks[index].reachable = true;
	}
	while (count) {
		struct block *block = &blocks[pending[--count]];

		link_block(code, block);
		for (int side = 0; side < 2; side++) {
			uint32_t index = side ? block->taken : block->next;

			if (index == NO_BLOCK)
				continue;
			blocks[index].predecessors++;
			if (!blocks[index].reachable)
				pending[count++] = index;
			blocks[index].reachable = true;
		}
	}
	free(pending);
	return 0;
}

static uint16_t flags_live_into(const struct code *code, uint32_t block)
{
	if (block == NO_BLOCK)
		return 0;
	return flags_live_before(
		&code->instructions.items[code->blocks.items[block].first]);
}

static bool update_live_flags(struct code *code, const struct block *block)
{
	struct instruction *all = code->instructions.items;
	uint16_t live = flags_live_into(code, block->next) |
			flags_live_into(code, block->taken);
	uint16_t before = all[block->first].flags_live;

	/* A jump out may lead to another part of the same function. */
	if (block->leaves && all[block->end - 1].flow != FLOW_RETURN)
		live = STATUS_FLAGS;
	for (uint32_t i = block->end; i-- > block->first;) {
		all[i].flags_live = live;
		live = flags_live_before(&all[i]);
	}
	return all[block->first].flags_live != before;
}

int code_analyse(struct code *code)
{
	int ret = split_into_blocks(code) ?: link_reachable_blocks(code);
	bool changed = !ret;

	array_for_each(instruction, &code->instructions)
		instruction->flags_live = 0;
	while (changed) {
		changed = false;
		for (size_t i = code->blocks.count; i--;)
			changed |=
				update_live_flags(code, &code->blocks.items[i]);
	}
	return ret;
}

bool code_has(const struct code *code, uint64_t kinds)
{
	array_for_each(instruction, &code->instructions)
		if (has_kind(instruction, kinds) && !is_evex(instruction))
			return true;
	return false;
}

void code_free(struct code *code)
{
	array_free(&code->instructions);
	array_free(&code->blocks);
	array_free(&code->labels);
	array_free(&code->entries);
}
