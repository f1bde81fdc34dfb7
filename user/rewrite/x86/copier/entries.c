// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Find where control may enter a function. Decoding has marked the
 * entries that its instructions name.
 */
#include "binary/elf/walk.h"
#include "rewrite/x86/copier/session.h"

/* Another part of this function may be listed as a function of its own. */
static void scan_neighbour(struct session *session,
			   const struct function *other)
{
	for_each_instruction(walk, session->rewrite.binary, other) {
		uint64_t target = walk.target + session->rewrite.bias;

		if (walk.decoded.raw.imm[0].is_relative &&
		    is_inside(session, target))
			entry_mark(session, target);
	}
}

static int scan_neighbours(struct session *session)
{
	ARRAY(uint64_t) seen CLEANUP_ARRAY = { 0 };
	int ret = 0;

	array_for_each(instruction, &session->original.instructions) {
		uint64_t target =
			instruction->operands[0].value - session->rewrite.bias;
		const struct function *other;

		if (instruction->operands[0].kind != OPERAND_ADDRESS ||
		    instruction->flow == FLOW_CALL)
			continue;
		other = functions_find(session->job->functions, target);
		array_for_each(address, &seen)
			if (other && other->address == *address)
				other = NULL;
		if (!other || other->flags & FUNCTION_UNLISTED ||
		    (target == other->address &&
		     !(other->flags & FUNCTION_FRAGMENT)))
			continue;
		ret = ret ?: array_append(&seen, other->address);
		scan_neighbour(session, other);
	}
	return ret;
}

static void flood(const struct code *code, size_t from, bool *reached,
		  uint32_t *pending)
{
	const struct instruction *all = code->instructions.items;
	size_t count = 0;

	pending[count++] = from;
	while (count) {
		for (size_t i = pending[--count];
		     i < code->instructions.count && !reached[i]; i++) {
			reached[i] = true;
			if (branches_to_label(&all[i]))
				pending[count++] = all[i].operands[0].value;
			if (!goes_on(&all[i]))
				break;
		}
	}
}

/* Code that no branch leads to is a case of a switch, or a landing pad. */
static int enter_unreached_code(struct session *session)
{
	const struct code *code = &session->original;
	size_t count = code->instructions.count;
	uint32_t *pending =
		rewrite_array(&session->rewrite, count + 1, uint32_t);
	bool *reached = rewrite_array(&session->rewrite, count + 1, bool);

	if (!pending || !reached)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const struct instruction *instruction =
			&code->instructions.items[i];

		if (reached[i] || instruction->emitted ||
		    (is_filler(instruction) && !session->fates[i].entry))
			continue;
		session->fates[i].entry = ENTRY_CERTAIN;
		flood(code, i, reached, pending);
	}
	return 0;
}

static void add_possible_entries(struct session *session)
{
	cases_find(session);
	array_for_each(instruction, &session->original.instructions) {
		struct fate *fate = &session->fates[instruction->origin];

		if (fate->is_case)
			fate->entry = ENTRY_CERTAIN;
		if (!branches_to_label(instruction))
			continue;
		fate = &session->fates[instruction->operands[0].value];
		fate->entry = fate->entry ?: ENTRY_POSSIBLE;
	}
}

size_t entry_limit(const struct session *session, size_t index)
{
	uint32_t limit = original_offset(session, index) + JUMP_SIZE;
	size_t count = session->original.instructions.count;

	for (size_t i = index + 1;
	     i <= count && original_offset(session, i) < limit; i++)
		if (i == count || session->fates[i].entry == ENTRY_CERTAIN)
			return i;
	return 0;
}

/*
 * An entry with no room for a jump may run in place. It flows into the next
 * entry, which is what cramps it, and the targets of its branches become
 * entries too.
 */
static bool widen_cramped_entry(struct session *session, size_t index)
{
	const struct instruction *all = session->original.instructions.items;
	bool is_entry = session->fates[index].entry == ENTRY_CERTAIN;
	size_t end = is_entry ? entry_limit(session, index) : 0;
	bool changed = false;

	for (size_t i = index; i < end; i++) {
		if (branches_to_label(&all[i])) {
			struct fate *fate =
				&session->fates[all[i].operands[0].value];

			changed |= fate->entry != ENTRY_CERTAIN;
			fate->entry = ENTRY_CERTAIN;
		}
		if (!goes_on(&all[i]))
			break;
	}
	return changed;
}

static int list_entries(struct session *session)
{
	struct code *code = &session->original;

	solve_forwards(code->instructions.count, widen_cramped_entry, session);
	for (size_t i = 0; i < code->instructions.count; i++) {
		struct code_entry entry = { i, i, session->fates[i].entry };

		if (entry.kind && array_append(&code->entries, entry))
			return -ENOMEM;
	}
	return 0;
}

int entries_find(struct session *session)
{
	int ret = scan_neighbours(session) ?: enter_unreached_code(session);

	if (ret)
		return ret;
	if (session->original.has_indirect_jump)
		add_possible_entries(session);
	return list_entries(session) ?: code_analyse(&session->original);
}
