// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Decide what becomes of the original function. An entry that leads to a
 * changed instruction gets a jump to the copy. The other entries, and all that
 * they reach, run in place. What leads to a change but should never run is
 * filled with traps, so that an entry that was missed cannot go unnoticed.
 */
#include "rewrite/x86/copier/session.h"

/* Not past a call: control leaves the copy there, and comes back by an entry. */
static bool spread_need(struct session *session, size_t index)
{
	const struct instruction *at =
		&session->original.instructions.items[index];
	struct fate *fates = session->fates;

	if (fates[index].leads_on)
		return false;
	fates[index].leads_on =
		fates[index].required ||
		(falls_through(at) && fates[index + 1].leads_on) ||
		(branches_to_label(at) &&
		 fates[at->operands[0].value].leads_on);
	return fates[index].leads_on;
}

static bool has_required(const struct session *session, size_t from, size_t end)
{
	while (from < end)
		if (session->fates[from++].required)
			return true;
	return false;
}

static bool spread_native(struct session *session, size_t index)
{
	const struct instruction *at =
		&session->original.instructions.items[index];
	struct fate *fates = session->fates;

	if (!fates[index].native)
		return false;
	fates[index + 1].native |= falls_through(at);
	if (!branches_to_label(at) || fates[at->operands[0].value].native)
		return false;
	fates[at->operands[0].value].native = true;
	return true;
}

/* The index after the last instruction that a jump at @index would touch. */
static size_t covered_end(const struct session *session, size_t index)
{
	uint32_t limit = original_offset(session, index) + JUMP_SIZE;
	size_t end = index + 1;

	while (end < session->original.instructions.count &&
	       original_offset(session, end) < limit)
		end++;
	return end;
}

static bool wants_jump(const struct session *session, size_t index)
{
	return session->fates[index].entry == ENTRY_CERTAIN &&
	       session->fates[index].leads_on;
}

/* Code that would run in place, but lies under a jump, must move too. */
static bool evict_covered_code(struct session *session)
{
	bool changed = false;

	for (size_t i = 0; i < session->original.instructions.count; i++) {
		if (!wants_jump(session, i) || entry_limit(session, i))
			continue;
		for (size_t j = i + 1; j < covered_end(session, i); j++)
			if (session->fates[j].native)
				changed = session->fates[j].leads_on = true;
	}
	return changed;
}

/*
 * Nothing proves that control never arrives at an instruction under the jump: an
 * unwinder may send it there, or Go's recover(). So those must trap.
 */
static void patch(struct session *session, size_t index)
{
	size_t end = covered_end(session, index);

	session->fates[index].patched = true;
	session->fates[index].by_trampoline = end > index + 1;
	for (size_t i = index; i < end; i++)
		session->fates[i].overwritten = true;
}

static void place_certain_entry(struct session *session, size_t index)
{
	size_t end = entry_limit(session, index);

	if (!end)
		patch(session, index);
	else if (has_required(session, index, end))
		session->fates[index].overwritten = true;
	else
		while (index < end)
			session->fates[index++].native = true;
}

/* One that is only possible gets a jump if that disturbs nothing else. */
static void place_possible_entry(struct session *session, size_t index)
{
	const struct instruction *all = session->original.instructions.items;

	if (entry_limit(session, index))
		return;
	for (size_t i = index; i < covered_end(session, index); i++)
		if (session->fates[i].native || session->fates[i].overwritten ||
		    all[i].flow == FLOW_CALL ||
		    (i > index && session->fates[i].entry))
			return;
	patch(session, index);
}

void patches_plan(struct session *session)
{
	const struct code *code = &session->original;
	size_t count = code->instructions.count;
	struct fate *fates = session->fates;

	do {
		solve_backwards(count, spread_need, session);
		for (size_t i = 0; i < count; i++)
			fates[i].native = fates[i].entry == ENTRY_CERTAIN &&
					  !fates[i].leads_on;
		solve_forwards(count, spread_native, session);
	} while (evict_covered_code(session));

	for (size_t i = 0; i < count; i++)
		if (wants_jump(session, i))
			place_certain_entry(session, i);
	for (size_t i = 0; i < count; i++)
		if (fates[i].entry == ENTRY_POSSIBLE && fates[i].leads_on)
			place_possible_entry(session, i);
	array_for_each(instruction, &code->instructions) {
		struct fate *fate = &fates[instruction->origin];

		fate->overwritten |=
			fate->leads_on && !fate->native &&
			instruction->flow != FLOW_CALL &&
			code->blocks.items[instruction->block].reachable;
	}
}
