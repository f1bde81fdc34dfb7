// SPDX-License-Identifier: LGPL-2.1-or-later
/* Translate the instructions that move numbers, or stay as they are. */
#include "rewrite/x86/passes/x87/machine.h"

/* More would crowd the stack, and are better used from the register's home. */
#define DIRECT_LANES_MAX 2

static struct operand memory_part(const struct x87_step *step,
				  unsigned int source, unsigned int width)
{
	return op_part(*instruction_memory(step->instruction),
		       (int)(source - IN_MEMORY) * CELL_SIZE,
		       width * CELL_SIZE);
}

struct x87_input input_from(struct translator *t, const struct x87_step *step,
			    unsigned int source, unsigned int width)
{
	if (!is_in_memory(source))
		return input_from_cell(t, source, width);
	return (struct x87_input){ .memory = memory_part(step, source, width) };
}

static void clear_cells(struct translator *t, unsigned int first,
			unsigned int count)
{
	while (count--)
		cell_clear(t, first++);
}

/* What the instruction does to registers that its step does not list. */
static void clear_others(struct translator *t, const struct x87_step *step)
{
	unsigned int kept = step->kind == STEP_ZERO_UPPER ? XMM_CELLS : 0;

	for_each_bit(i, step->instruction->integers_written)
		if (step->target != FIRST_INTEGER_CELL + i * INTEGER_CELLS)
			clear_cells(t, FIRST_INTEGER_CELL + i * INTEGER_CELLS,
				    INTEGER_CELLS);
	for_each_bit(i, step->instruction->vectors_written)
		if (step->target != i * VECTOR_CELLS)
			clear_cells(t, i * VECTOR_CELLS + kept,
				    VECTOR_CELLS - kept);
}

/* Would a move between registers carry only bits that are stale or unused? */
static bool moves_nothing(const struct translator *t,
			  const struct x87_step *step)
{
	unsigned int cells = t->facts->widest;
	bool any_stale = false;

	if (step->kind != STEP_MOVE || step->target >= FIRST_INTEGER_CELL ||
	    instruction_memory(step->instruction))
		return false;
	for (unsigned int cell = 0; cell < cells; cell++) {
		unsigned int owner = cell_owner(t, step->from[cell]);

		if (owner != NOWHERE && t->machine->is_stale[owner])
			any_stale = true;
		else if (t->live->kinds[step->target + cell] &&
			 (step->from[cell] != step->target + cell ||
			  step->effects[cell]))
			return false;
	}
	return any_stale;
}

void step_run_natively(struct translator *t, const struct x87_step *step)
{
	vectors_refresh(t, step->vectors_seen);
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		for (unsigned int i = 0; i < step->input_count; i++)
			cells_refresh(t, step->inputs[lane][i],
				      step->input_width);
	step_prepare_moves(t, step);
	if (step->instruction->flow != FLOW_NEXT)
		return;
	if (moves_nothing(t, step))
		edit_replace(t->rewrite, step->instruction);
	edit_after(t->rewrite, step->instruction);
	homes_forget(t, step->instruction->vectors_written);
	step_move_values(t, step);
	clear_others(t, step);
}

/* The real register must still get the cells that the step does not compute. */
void step_move_rest(struct translator *t, const struct x87_step *step)
{
	unsigned int cells = t->facts->widest;
	struct operand target = op_vector(step->target / VECTOR_CELLS, 16);
	unsigned int source = NOWHERE;
	bool needed = false;

	for (unsigned int cell = 0;
	     step->target < FIRST_INTEGER_CELL && cell < cells; cell++) {
		unsigned int from = step->from[cell];

		if (is_cell(from) && cell < XMM_CELLS)
			source = from;
		needed |= (is_cell(from) || from == ALL_ZEROS) &&
			  from != step->target + cell &&
			  t->live->kinds[step->target + cell];
	}
	if (!needed)
		return;
	if (source != NOWHERE)
		put(t, VMOVAPS, target, op_vector(source / VECTOR_CELLS, 16));
	else if (is_vex(step->instruction))
		put(t, VXORPS, target, target, target);
	else
		put(t, XORPS, target, target);
	homes_forget(t, BIT(step->target / VECTOR_CELLS));
}

/* Is it a plain load, whose other cells step_move_rest() can see to? */
static bool keeps_or_zeroes_the_rest(const struct x87_step *step, bool vex)
{
	bool keeps = false, zeroes = false;

	if (step->target >= FIRST_INTEGER_CELL || step->logic)
		return false;
	for (unsigned int cell = 0; cell < VECTOR_CELLS; cell++) {
		unsigned int from = step->from[cell];

		if (from == step->target + cell && (cell < XMM_CELLS || !vex))
			keeps |= cell < XMM_CELLS;
		else if (from == ALL_ZEROS)
			zeroes |= cell < XMM_CELLS;
		else if (!is_in_memory(from))
			return false;
	}
	return !(keeps && zeroes);
}

/* The width in which a load should go straight to the x87, or zero. */
static unsigned int direct_load_width(const struct translator *t,
				      const struct x87_step *step, bool vex)
{
	unsigned int width = 0, count = 0;

	if (!keeps_or_zeroes_the_rest(step, vex) ||
	    t->free_depth < FREE_DEPTH_MIN)
		return 0;
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int from = step->from[cell];
		uint8_t kinds = t->live->kinds[step->target + cell];

		if (!is_in_memory(from) || !kinds)
			continue;
		if (!(kinds & LIVE_SOON) ||
		    (width && width != (kinds & LIVE_NUMBER)))
			return 0;
		width = kinds & LIVE_NUMBER;
		if (width == DOUBLE && step->from[cell ^ 1] != (from ^ 1))
			return 0;
		if (width == DOUBLE && (from - IN_MEMORY) % 2 != cell % 2)
			return 0;
		count++;
	}
	if (!width || width == LIVE_NUMBER ||
	    count > DIRECT_LANES_MAX * width ||
	    t->machine->depth >= t->free_depth)
		return 0;
	return width;
}

bool transfer_load(struct translator *t, const struct x87_step *step)
{
	unsigned int width =
		direct_load_width(t, step, is_vex(step->instruction));

	if (!width)
		return false;
	step_prepare_moves(t, step);
	edit_replace(t->rewrite, step->instruction);
	step_move_rest(t, step);
	step_move_values(t, step);
	for (unsigned int cell = 0; cell < step->target_cells; cell += width) {
		struct x87_input input = { 0 };
		unsigned int id;

		if (!is_in_memory(step->from[cell]) ||
		    !live_kinds(t->live, step->target + cell, width))
			continue;
		input.memory = memory_part(step, step->from[cell], width);
		id = x87_take(t, &input);
		/* A slot is quicker to fill than the register, after narrower stores. */
		if (t->machine->depth == t->free_depth)
			stack_spill(t);
		cell_set(t, step->target + cell, id, true);
	}
	return true;
}

/* Unless all of it is on the x87, the real register is stored. */
bool transfer_store(struct translator *t, const struct x87_step *step)
{
	struct x87_input inputs[VECTOR_CELLS] = { 0 };
	bool any_stale = false;

	for (unsigned int cell = 0, width; cell < step->target_cells;
	     cell += width) {
		unsigned int from = step->from[cell];

		inputs[cell].value = value_at(t, from);
		width = value_of(t, inputs[cell].value)->width;
		if (!width || cell + width > step->target_cells)
			return false;
		any_stale |= t->machine->is_stale[from];
	}
	if (!any_stale)
		return false;
	edit_replace(t->rewrite, step->instruction);
	for (unsigned int cell = 0; cell < step->target_cells; cell++)
		if (inputs[cell].value)
			value_of(t, inputs[cell].value)->pins++;
	cells_drop_dead(t);
	for (unsigned int cell = step->target_cells; cell--;) {
		if (!inputs[cell].value)
			continue;
		value_settle(t, inputs[cell].value);
		x87_store(t, &inputs[cell],
			  memory_part(step, IN_MEMORY + cell,
				      value_of(t, inputs[cell].value)->width));
	}
	return true;
}
