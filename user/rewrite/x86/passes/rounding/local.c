// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --flush, --ftz, --daz and --round, for some places alone. The copy switches MXCSR
 * before such an instruction, and back before anything else could tell: other
 * arithmetic, a look at the register, a call or an exit. A switch is slow, so it
 * lasts from one block to the next, and thus through a loop, where it can.
 */
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/rounding/controls.h"
#include "rewrite/x86/passes/rounding/sites.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define CONTROLLED_KINDS (FP_KINDS(FP_ADD, FP_OTHER) & ~FP_KIND(FP_BFLOAT))

/* Which controls an instruction must run under. */
enum need {
	NEEDS_EITHER,
	NEEDS_LOCAL,
	NEEDS_PROGRAMS,
};

/* The start or the end of a block. Those that edges join must agree. */
struct boundary {
	uint32_t same_as; /* leads to the one that speaks for them all */
	bool follows_local, precedes_local;
};

struct localising {
	struct rewrite *rewrite;
	const struct code *code;
	struct local_controls local;
	uint8_t *needs; /* for each instruction */
	struct boundary *boundaries;
};

#define START(block) (2 * (block))
#define END(block) (2 * (block) + 1)

static bool shows_controls(const struct instruction *instruction)
{
	static const uint16_t mnemonics[] = {
		M(LDMXCSR),  M(VLDMXCSR),   M(STMXCSR), M(VSTMXCSR),
		M(FXSAVE),   M(FXSAVE64),   M(FXRSTOR), M(FXRSTOR64),
		M(XSAVE),    M(XSAVE64),    M(XSAVEC),	M(XSAVEC64),
		M(XSAVEOPT), M(XSAVEOPT64), M(XRSTOR),	M(XRSTOR64),
		M(SYSCALL),  M(INT),
	};

	for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
		if (instruction->mnemonic == mnemonics[i])
			return true;
	return false;
}

static uint16_t rounding_bits(void)
{
	return setting_table[SETTING_ROUND].mask[FPREG_MXCSR];
}

/* Nothing but the rounding direction bears on a conversion from an integer. */
static bool obeys(const struct localising *state,
		  const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row_unmasked(instruction);

	return fp_is(row, CONTROLLED_KINDS) &&
	       (row->kind != FP_FROM_INTEGER ||
		state->local.mask & rounding_bits());
}

static enum need need_of(const struct localising *state,
			 const struct instruction *instruction)
{
	const struct block *block = block_of(state->code, instruction);

	if (obeys(state, instruction))
		return rewrite_claim(state->rewrite, instruction) ?
			       NEEDS_LOCAL :
			       NEEDS_PROGRAMS;
	if (instruction->flow == FLOW_CALL || shows_controls(instruction) ||
	    (block->leaves && instruction == block_last(state->code, block)))
		return NEEDS_PROGRAMS;
	return NEEDS_EITHER;
}

/* The first need in instructions @from to @end, going either way; or @otherwise. */
static enum need next_need(const struct localising *state, uint32_t from,
			   uint32_t end, enum need otherwise)
{
	for (uint32_t i = from; i != end; i += from < end ? 1 : -1)
		if (state->needs[i])
			return state->needs[i];
	return otherwise;
}

static struct boundary *boundary_at(const struct localising *state,
				    uint32_t index)
{
	struct boundary *all = state->boundaries;

	while (all[index].same_as != index)
		index = all[index].same_as = all[all[index].same_as].same_as;
	return &all[index];
}

static void join_edges(const struct localising *state)
{
	for (uint32_t i = 0; i < 2 * state->code->blocks.count; i++)
		state->boundaries[i].same_as = i;
	for (uint32_t i = 0; i < state->code->blocks.count; i++) {
		const struct block *block = &state->code->blocks.items[i];

		/* A call comes back by way of an entry. */
		if (ends_in_call(state->code, block))
			continue;
		for_each_successor(next, block)
			boundary_at(state, START(next))->same_as =
				boundary_at(state, END(i))->same_as;
	}
}

static enum need need_if(bool is_local)
{
	return is_local ? NEEDS_LOCAL : NEEDS_PROGRAMS;
}

static bool spread(const struct localising *state, uint32_t index)
{
	const struct block *block = &state->code->blocks.items[index];
	struct boundary *start = boundary_at(state, START(index));
	struct boundary *end = boundary_at(state, END(index));
	bool changed = false;

	if (!start->precedes_local &&
	    next_need(state, block->first, block->end,
		      need_if(end->precedes_local)) == NEEDS_LOCAL)
		changed = start->precedes_local = true;
	if (!end->follows_local &&
	    next_need(state, block->end - 1, block->first - 1,
		      need_if(start->follows_local)) == NEEDS_LOCAL)
		changed = end->follows_local = true;
	return changed;
}

static bool is_local_at(const struct localising *state, uint32_t index)
{
	const struct boundary *boundary = boundary_at(state, index);

	return boundary->follows_local && boundary->precedes_local;
}

static void switch_controls(const struct localising *state, bool to_local,
			    uint16_t live)
{
	if (to_local)
		controls_switch(state->rewrite, state->local, live);
	else
		controls_switch_back(state->rewrite, state->local, live);
}

/* It switches as late as it can, and back as early. */
static void edit_block(const struct localising *state, uint32_t index)
{
	struct rewrite *rewrite = state->rewrite;
	const struct block *block = &state->code->blocks.items[index];
	const struct instruction *last = block_last(state->code, block);
	bool is_local = is_local_at(state, START(index));
	bool ends_local = is_local_at(state, END(index));

	if (is_local && block->entry != ENTRY_NONE) {
		edit_entry(rewrite, block);
		controls_switch(
			rewrite, state->local,
			flags_live_before(block_first(state->code, block)));
	}
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct instruction *at = instruction_at(rewrite, i);
		bool wants_local = state->needs[i] == NEEDS_LOCAL;

		if (!state->needs[i] && is_local &&
		    (i == block->first || state->needs[i - 1]))
			wants_local = next_need(state, i, block->end,
						need_if(ends_local)) ==
				      NEEDS_LOCAL;
		else if (!state->needs[i])
			wants_local = is_local || (at == last && ends_local);
		if (wants_local == is_local)
			continue;
		edit_before(rewrite, at);
		is_local = wants_local;
		switch_controls(state, is_local, flags_live_before(at));
	}
	if (is_local != ends_local) {
		edit_after(rewrite, last);
		switch_controls(state, ends_local, last->flags_live);
	}
}

/* long double has no loops worth the trouble: it switches for each instruction. */
static void round_x87(const struct localising *state,
		      const struct instruction *instruction)
{
	const struct operand *memory = instruction_memory(instruction);
	bool narrows = is_x87_of(instruction, FP_KIND(FP_NARROW)) && memory &&
		       memory->size <= sizeof(double);

	if ((!narrows && !is_x87_of(instruction, FP_ARITHMETIC)) ||
	    !rewrite_claim(state->rewrite, instruction))
		return;
	edit_require(state->rewrite, instruction);
	edit_before(state->rewrite, instruction);
	controls_switch_x87(state->rewrite, state->local,
			    flags_live_before(instruction));
	edit_after(state->rewrite, instruction);
	controls_switch_x87_back(state->rewrite);
}

static int localise(struct rewrite *rewrite)
{
	const struct code *code = rewrite->code;
	struct localising state = {
		.rewrite = rewrite,
		.code = code,
		.local = arithmetic_local_controls(rewrite->arithmetic),
		.needs = rewrite_array(rewrite, code->instructions.count,
				       uint8_t),
		.boundaries = rewrite_array(rewrite, 2 * code->blocks.count,
					    struct boundary),
	};

	if (!state.needs || !state.boundaries)
		return -ENOMEM;
	/* Its maths looks at the rounding direction, and then counts on what it saw. */
	if (rewrite->function->flags & FUNCTION_C_LIBRARY)
		state.local.mask &= ~rounding_bits();
	if (!state.local.mask)
		return 0;
	for (uint32_t i = 0; i < code->instructions.count; i++) {
		state.needs[i] = need_of(&state, instruction_at(rewrite, i));
		if (state.needs[i] == NEEDS_LOCAL)
			edit_require(rewrite, instruction_at(rewrite, i));
		if (state.local.mask & rounding_bits())
			round_x87(&state, instruction_at(rewrite, i));
	}
	join_edges(&state);
	solve_forwards(code->blocks.count, spread, &state);
	for (uint32_t i = 0; i < code->blocks.count; i++)
		edit_block(&state, i);
	return 0;
}

const struct pass local_pass = {
	.name = "local",
	.kinds = CONTROLLED_KINDS,
	.sequences = X87_SEQUENCES,
	.reaches_c_library = true,
	.states_requirements = true,
	.run = localise,
};
