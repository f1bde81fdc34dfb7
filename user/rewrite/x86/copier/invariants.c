// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * What must hold after each pass and for each finished copy. These checks are
 * cheap enough for every run; tests/verify has the thorough ones.
 */
#include "rewrite/x86/copier/session.h"

/* rbx, rsp, rbp and r12 to r15. */
#define PRESERVED_INTEGERS 0xf038

bool rewrite_check(struct rewrite *rewrite, bool holds, const char *invariant)
{
	struct session *session = session_of(rewrite);

	/* After a failure to emit, the code is not meant to make sense. */
	if (!holds && !session->error) {
		session->refusal = invariant;
		session->error = COPIER_BUG;
	}
	return holds;
}

static void check_emitted(struct session *session,
			  const struct instruction *emitted)
{
	const struct instruction *original =
		&session->original.instructions.items[emitted->origin];
	struct rewrite *rewrite = &session->rewrite;
	/* A substitute for a whole function has a frame of its own, and returns. */
	uint32_t allowed = original->integers_written |
			   (rewrite->routine.pass ? RSP_BIT : 0);

	/* A signal handler may unwind from any point in it. */
	rewrite_assert(rewrite, !(emitted->integers_written & ~allowed &
				  PRESERVED_INTEGERS));
	rewrite_assert(rewrite, emitted->flow != FLOW_CALL);
}

int code_check(struct session *session, const struct code *code)
{
	struct rewrite *rewrite = &session->rewrite;
	size_t count = code->instructions.count;

	array_for_each(instruction, &code->instructions) {
		uint32_t label = instruction->operands[0].value;

		if (instruction->emitted)
			check_emitted(session, instruction);
		if (branches_to_label(instruction))
			rewrite_assert(rewrite,
				       code->labels.items[label] < count);
	}
	array_for_each(entry, &code->entries)
		rewrite_assert(rewrite,
			       code->labels.items[entry->label] < count);
	rewrite_assert(rewrite,
		       !falls_through(&code->instructions.items[count - 1]));
	return session->error;
}

static void check_entries(struct session *session, const struct copy *copy)
{
	struct rewrite *rewrite = &session->rewrite;
	uint32_t free_from = 0;

	array_for_each(entry, &copy->entries) {
		rewrite_assert(rewrite, entry->original >= free_from);
		free_from = entry->original + (entry->is_jump ? JUMP_SIZE : 1);
		rewrite_assert(rewrite, free_from <= copy->patched.count);
		rewrite_assert(rewrite, entry->offset < copy->bytes.count);
	}
}

/* An instruction is whole or gone, and one that must change is gone. */
static void check_fate(struct session *session, const struct copy *copy,
		       const struct instruction *instruction)
{
	const struct fate *fate = &session->fates[instruction->origin];
	uint32_t offset = original_offset(session, instruction->origin);
	struct rewrite *rewrite = &session->rewrite;
	const uint8_t *file = binary_bytes(rewrite->binary,
					   instruction->address - rewrite->bias,
					   instruction->length);

	if (fate->overwritten)
		return;
	rewrite_assert(rewrite, !memcmp(copy->patched.items + offset, file,
					instruction->length));
	if (block_of(&session->original, instruction)->reachable &&
	    instruction->flow != FLOW_CALL)
		rewrite_assert(rewrite, !fate->required);
}

int copy_check(struct session *session, const struct copy *copy)
{
	if (!copy->bytes.count)
		return 0;
	check_entries(session, copy);
	array_for_each(instruction, &session->original.instructions)
		if (!instruction->emitted)
			check_fate(session, copy, instruction);
	return session->error;
}
