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

/* Once for each block that control reaches. True if it reaches an earlier one. */
static bool link_block(struct code *code, size_t index)
{
	struct block *blocks = code->blocks.items, *block = &blocks[index];
	const struct instruction *last = block_last(code, block);

	if (block->reachable || (!block->entry && !block->predecessors))
		return false;
	block->reachable = true;
	if (goes_on(last) && block->end < code->instructions.count)
		block->next = index + 1;
	if (branches_to_label(last))
		block->taken = block_at_label(code, last->operands[0].value);
	block->leaves = last->flow == FLOW_RETURN ||
			last->flow == FLOW_INDIRECT ||
			last->flow == FLOW_STOP ||
			(last->flow != FLOW_CALL &&
			 last->operands[0].kind == OPERAND_ADDRESS);
	for_each_successor(next, block)
		blocks[next].predecessors++;
	return block->taken < index && !blocks[block->taken].reachable;
}

static bool update_live_flags(struct code *code, size_t index)
{
	const struct block *block = &code->blocks.items[index];
	struct instruction *all = code->instructions.items;
	uint16_t live = 0, before = all[block->first].flags_live;

	for_each_successor(next, block)
		live |= flags_live_before(&all[code->blocks.items[next].first]);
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
	int ret = split_into_blocks(code);

	if (ret)
		return ret;
	array_for_each(entry, &code->entries) {
		struct block *block =
			&code->blocks.items[block_at_label(code, entry->label)];

		block->entry = MAX(block->entry, entry->kind);
	}
	solve_forwards(code->blocks.count, link_block, code);
	array_for_each(instruction, &code->instructions)
		instruction->flags_live = 0;
	solve_backwards(code->blocks.count, update_live_flags, code);
	return 0;
}

int64_t code_eax_before(const struct code *code,
			const struct instruction *instruction)
{
	const struct instruction *first =
		block_first(code, block_of(code, instruction));

	for (const struct instruction *at = instruction; at-- > first;) {
		const struct operand *operands = at->operands;

		if (at->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
			break;
		if (!(at->integers_written & RAX_BIT))
			continue;
		if (operands[0].size < 4)
			break;
		if (at->mnemonic == ZYDIS_MNEMONIC_XOR)
			return op_equal(&operands[0], &operands[1]) ? 0 : -1;
		if (at->mnemonic == ZYDIS_MNEMONIC_MOV &&
		    operands[1].kind == OPERAND_IMMEDIATE)
			return operands[1].value;
		break;
	}
	return -1;
}

const struct block *code_nan_handler(const struct code *code,
				     const struct block *block)
{
	ZydisMnemonic branch = block_last(code, block)->mnemonic;
	uint32_t index = branch == ZYDIS_MNEMONIC_JP ? block->taken :
						       block->next;

	if ((branch != ZYDIS_MNEMONIC_JP && branch != ZYDIS_MNEMONIC_JNP) ||
	    index == NO_BLOCK ||
	    !ends_in_call(code, &code->blocks.items[index]))
		return NULL;
	return &code->blocks.items[index];
}

void code_free(struct code *code)
{
	array_free(&code->instructions);
	array_free(&code->blocks);
	array_free(&code->labels);
	array_free(&code->entries);
}
