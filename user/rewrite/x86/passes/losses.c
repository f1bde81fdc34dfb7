// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A copy does not compute what the program never reads, and borrows registers that
 * it is done with. Debug information may still place a variable in those. So this
 * finds the registers that may differ from the original's, whichever pass is the
 * cause, and lists their numbers as not kept. It makes no edit.
 */
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/list.h"

/* Sets of vector registers, at the start of an original instruction. */
struct losses {
	uint32_t noted, stale; /* by a pass, of their first numbers */
	uint32_t written; /* by the code that stands for the instruction */
	uint32_t skipped; /* the original has written them, and the copy has not */
	uint32_t borrowed; /* the other way round */
};

static bool reach(struct losses *next, uint32_t skipped, uint32_t borrowed)
{
	bool changed = skipped & ~next->skipped || borrowed & ~next->borrowed;

	next->skipped |= skipped;
	next->borrowed |= borrowed;
	return changed;
}

static bool spread(const struct code *code, struct losses *all, size_t index)
{
	const struct instruction *at = &code->instructions.items[index];
	const struct losses *here = &all[index];
	uint32_t original = at->vectors_written & vectors_named(at);
	uint32_t skipped = here->skipped | here->stale | original;
	uint32_t borrowed = (here->borrowed | here->written) & ~original;
	bool changed = false;

	skipped &= ~here->written;
	if (falls_through(at))
		changed = reach(&all[index + 1], skipped, borrowed);
	if (branches_to_label(at))
		changed |=
			reach(&all[at->operands[0].value], skipped, borrowed);
	return changed;
}

static int compare_displaced(const void *left, const void *right)
{
	const struct displaced *a = left, *b = right;

	if (a->original != b->original)
		return a->original < b->original ? -1 : 1;
	return a->vector - b->vector ?: a->offset - b->offset;
}

static uint32_t offset_of(const struct code *code, size_t index)
{
	return code->instructions.items[index].address -
	       code->instructions.items->address;
}

static void gather(const struct rewrite *rewrite, struct losses *all)
{
	displaced_list *list = rewrite_displaced(rewrite);
	size_t index = 0;

	array_for_each(instruction, &rewrite->code->instructions)
		all[instruction->origin].written |=
			instruction->vectors_written &
			vectors_named(instruction);
	array_sort(list, compare_displaced);
	array_for_each(number, list) {
		while (offset_of(rewrite_original(rewrite), index) <
		       number->original)
			index++;
		if (number->offset)
			continue;
		all[index].noted |= BIT(number->vector);
		all[index].stale |= number->is_stale ? BIT(number->vector) : 0;
	}
}

/* Those that the original needs after each of its instructions. */
static const uint32_t *original_liveness(struct rewrite *rewrite)
{
	const struct code *edited = rewrite->code;
	const uint32_t *live;

	rewrite->code = rewrite_original(rewrite);
	live = vectors_live(rewrite);
	rewrite->code = edited;
	return live;
}

static int find_losses(struct rewrite *rewrite)
{
	const struct code *code = rewrite_original(rewrite);
	size_t count = code->instructions.count;
	struct losses *all = rewrite_array(rewrite, count + 1, struct losses);
	const uint32_t *live = original_liveness(rewrite);
	displaced_list *list = rewrite_displaced(rewrite);

	if (!all || !live)
		return -ENOMEM;
	gather(rewrite, all);
	solve_forwards(count, spread, code, all);
	for (size_t i = 0; i < count; i++) {
		const struct instruction *at = &code->instructions.items[i];
		uint32_t needed = at->vectors_read |
				  (live[i] & ~at->vectors_written);

		if (at->flow == FLOW_CALL)
			needed |= vectors_passed(rewrite, at);
		for_each_bit(vector,
			     (all[i].skipped | (all[i].borrowed & ~needed)) &
				     ~all[i].noted)
			if (array_append(list,
					 (struct displaced){
						 offset_of(code, i), vector, 0,
						 ZMM_SIZE, .is_stale = true }))
				return -ENOMEM;
	}
	array_sort(list, compare_displaced);
	return 0;
}

const struct pass losses_pass = {
	.name = "losses",
	.reaches_c_library = true,
	.every_function = true,
	.run = find_losses,
};
