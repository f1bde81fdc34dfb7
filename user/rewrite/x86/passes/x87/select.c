// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Compilers choose between two numbers with a comparison's mask, by a blend or as
 * (mask & a) | (~mask & b). Each of those steps is a conditional move on the x87,
 * which is far quicker than to go by the rounded bits as bitwise.c does.
 */
#include "rewrite/x86/passes/x87/machine.h"

/* Does @source start one of the vector registers in @set? */
static bool is_in(uint32_t set, unsigned int source)
{
	return source < FIRST_INTEGER_CELL && source % VECTOR_CELLS == 0 &&
	       set & BIT(source / VECTOR_CELLS);
}

static bool blends_by_mask(const struct selection *selection,
			   const struct instruction *blend)
{
	bool by_double = blend->mnemonic == ZYDIS_MNEMONIC_BLENDVPD ||
			 blend->mnemonic == ZYDIS_MNEMONIC_VBLENDVPD;

	if (is_evex(blend) || (by_double && selection->width != DOUBLE))
		return false;
	return is_in(selection->masks,
		     is_vex(blend) ? cell_of(last_operand(blend)) : 0);
}

/* Where the result comes from if the mask is set, and if it is clear. */
struct x87_choice {
	unsigned int sources[2];
};

static struct x87_choice choice_of(const struct selection *selection,
				   const struct x87_step *step)
{
	unsigned int a = step->inputs[0][0], b = step->inputs[0][1];
	enum fp_kind logic = step->logic;

	if (step->kind != STEP_BITWISE || step->lanes < selection->cells)
		return (struct x87_choice){ { NOWHERE, NOWHERE } };
	if (logic == FP_AND && is_in(selection->masks, a))
		return (struct x87_choice){ { b, ALL_ZEROS } };
	if (logic == FP_AND && is_in(selection->masks, b))
		return (struct x87_choice){ { a, ALL_ZEROS } };
	if (logic == FP_AND_NOT && is_in(selection->masks, a))
		return (struct x87_choice){ { ALL_ZEROS, b } };
	if (logic == FP_OR && is_in(selection->if_set, a) &&
	    is_in(selection->if_clear, b))
		return (struct x87_choice){ { a, b } };
	if (logic == FP_OR && is_in(selection->if_set, b) &&
	    is_in(selection->if_clear, a))
		return (struct x87_choice){ { b, a } };
	if (logic == FP_BLEND && blends_by_mask(selection, step->instruction))
		return (struct x87_choice){ { b, a } };
	return (struct x87_choice){ { NOWHERE, NOWHERE } };
}

static bool copies_cells(const struct x87_step *step, unsigned int count)
{
	for (unsigned int cell = 0; cell < count; cell++)
		if (step->effects[cell] ||
		    step->from[cell] != step->from[0] + cell)
			return false;
	return step->kind == STEP_MOVE;
}

void selection_track(struct translator *t, const struct x87_step *step)
{
	struct selection *now = &t->selection, old = *now;
	uint32_t target = vector_bit(step->instruction->operands);
	struct x87_choice choice;

	if (step->kind == FP_MASK) {
		*now = (struct selection){ .width = step->width,
					   .cells = step->lanes * step->width,
					   .masks = target };
		return;
	}
	if (!old.width)
		return;
	now->masks &= ~step->instruction->vectors_written;
	now->if_set &= ~step->instruction->vectors_written;
	now->if_clear &= ~step->instruction->vectors_written;
	if (copies_cells(step, old.cells)) {
		now->masks |= is_in(old.masks, step->from[0]) ? target : 0;
		now->if_set |= is_in(old.if_set, step->from[0]) ? target : 0;
		now->if_clear |= is_in(old.if_clear, step->from[0]) ? target :
								      0;
	}
	choice = choice_of(&old, step);
	now->if_set |= choice.sources[1] == ALL_ZEROS ? target : 0;
	now->if_clear |= choice.sources[0] == ALL_ZEROS ? target : 0;
}

/* The first cells of the lanes that choose from a long number, as bits. */
static unsigned int long_lanes(const struct translator *t,
			       const struct x87_step *step,
			       struct x87_choice choice)
{
	unsigned int width = t->selection.width, lanes = 0;

	if (choice.sources[0] == NOWHERE || t->free_depth < FREE_DEPTH_MIN)
		return 0;
	for (unsigned int cell = t->selection.cells; cell < step->lanes; cell++)
		if (t->live->kinds[step->target + cell] & LIVE_NUMBER)
			return 0;
	for (unsigned int cell = 0; cell < t->selection.cells; cell += width) {
		for (unsigned int i = 0; i < 2; i++) {
			const struct x87_value *value = value_of(
				t, value_at(t, choice.sources[i] + cell));

			if (value->is_long && value->width == width &&
			    live_kinds(t->live, step->target + cell, width) &
				    (width | LIVE_RESULT))
				lanes |= BIT(cell);
		}
	}
	return lanes;
}

static struct x87_input gather_choice(struct translator *t,
				      const struct x87_step *step,
				      unsigned int source, unsigned int cell)
{
	static const uint64_t zero;
	unsigned int width = t->selection.width;

	if (source != ALL_ZEROS)
		return input_from(t, step, source + cell, width);
	return (struct x87_input){ .memory = op_constant(t->rewrite, &zero,
							 width * CELL_SIZE) };
}

/* The instruction still runs, for the other lanes. */
bool selection_translate(struct translator *t, const struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	struct x87_choice choice = choice_of(&t->selection, step);
	unsigned int lanes = long_lanes(t, step, choice);
	unsigned int chosen =
		t->selection.width == DOUBLE ? lanes | lanes << 1 : lanes;
	struct x87_input inputs[VECTOR_CELLS][2];

	if (!lanes)
		return false;
	for_each_bit(number, step->vectors_seen)
		for (unsigned int cell = 0; cell < VECTOR_CELLS; cell++)
			if (!(chosen & BIT(cell)))
				cells_refresh(t, number * VECTOR_CELLS + cell,
					      1);
	for_each_bit(cell, lanes)
		for (unsigned int i = 0; i < 2; i++)
			inputs[cell][i] =
				gather_choice(t, step, choice.sources[i], cell);
	edit_after(t->rewrite, instruction);
	homes_forget(t, instruction->vectors_written);
	step_move_values(t, step);
	flags_save(t->rewrite, instruction->flags_live);
	for_each_bit(cell, lanes) {
		unsigned int id;

		value_settle(t, inputs[cell][0].value);
		value_settle(t, inputs[cell][1].value);
		id = x87_select(t, inputs[cell], cell);
		cell_set(t, step->target + cell, id, true);
	}
	flags_restore(t->rewrite, instruction->flags_live);
	edit_prefer(t->rewrite, instruction);
	return true;
}
