// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Keep values and the real registers in step. The legacy encodings are used
 * where they reach, because they leave the rest of a register alone.
 */
#include "rewrite/x86/passes/x87/machine.h"

void cell_set(struct translator *t, unsigned int cell, unsigned int id,
	      bool is_stale)
{
	t->machine->value_in[cell] = id;
	t->machine->is_stale[cell] = is_stale;
	t->machine->filled++;
	value_of(t, id)->cells++;
	value_of(t, id)->pins--;
}

void cell_clear(struct translator *t, unsigned int cell)
{
	unsigned int id = t->machine->value_in[cell];

	if (!id)
		return;
	t->machine->value_in[cell] = 0;
	t->machine->is_stale[cell] = false;
	t->machine->filled--;
	value_of(t, id)->cells--;
	value_release(t, id);
}

static unsigned int width_in(const struct translator *t, unsigned int cell)
{
	return value_of(t, t->machine->value_in[cell])->width;
}

unsigned int cell_owner(const struct translator *t, unsigned int cell)
{
	if (!is_cell(cell))
		return NOWHERE;
	if (t->machine->value_in[cell])
		return cell;
	return cell % 2 && width_in(t, cell - 1) == DOUBLE ? cell - 1 : NOWHERE;
}

uint8_t live_kinds(const struct liveness *live, unsigned int cell,
		   unsigned int width)
{
	return live->kinds[cell] | live->kinds[cell + (width == DOUBLE)];
}

void cells_drop_dead(struct translator *t)
{
	for_each_cell(cell, t->facts) {
		uint8_t kinds;

		if (!t->machine->filled)
			return;
		if (!t->machine->value_in[cell])
			continue;
		kinds = live_kinds(t->live, cell, width_in(t, cell));
		if (!t->machine->is_stale[cell])
			kinds &= LIVE_NUMBER | LIVE_RESULT;
		if (!kinds)
			cell_clear(t, cell);
	}
}

void homes_forget(struct translator *t, unsigned int vectors)
{
	for_each_bit(i, vectors)
		t->machine->homed &= ~(0xf * quarter_bit(i * VECTOR_CELLS));
}

void quarter_copy(struct translator *t, unsigned int quarter,
		  unsigned int offset)
{
	struct operand copy = op_thread(offset, XMM_SIZE);
	unsigned int part = quarter % 4;
	struct operand whole = op_vector(quarter / 4, (part + 1) * XMM_SIZE);

	if (part)
		put(t, VEXTRACTF128, copy, whole, op_immediate(part));
	else if (vector_bit(&whole) > LOW_VECTORS)
		put(t, VMOVAPS, copy, whole);
	else
		put(t, MOVAPS, copy, whole);
}

struct operand cell_home(struct translator *t, unsigned int cell,
			 unsigned int width)
{
	unsigned int quarter = cell % FIRST_INTEGER_CELL / XMM_CELLS;

	if (!(t->machine->homed & quarter_bit(cell))) {
		values_settle(t);
		quarter_copy(t, quarter, AREA_HOMES + quarter * XMM_SIZE);
	}
	t->machine->homed |= quarter_bit(cell);
	return op_thread(AREA_HOMES + cell * CELL_SIZE, width * CELL_SIZE);
}

/* The high half of a ymm register is changed by way of memory. */
static void insert_high(struct translator *t, unsigned int cell,
			struct operand memory)
{
	struct operand whole = op_vector(cell / VECTOR_CELLS, 32);
	struct operand half = op_thread(AREA_HIGH_HALF, 16);
	struct operand part = op_integer(0, memory.size);

	put(t, VEXTRACTF128, half, whole, op_immediate(1));
	rax_borrow(t);
	put(t, MOV, part, memory);
	put(t, MOV,
	    op_part(half, (int)(cell % XMM_CELLS * CELL_SIZE), memory.size),
	    part);
	rax_return(t);
	put(t, VINSERTF128, whole, whole, half, op_immediate(1));
}

void cell_insert(struct translator *t, unsigned int cell, struct operand memory)
{
	struct operand vector = op_vector(cell / VECTOR_CELLS, 16);
	struct operand whole = op_part(vector, 0, t->facts->widest * CELL_SIZE);
	unsigned int lane = cell % VECTOR_CELLS;

	if (vector_bit(&whole) > LOW_VECTORS ||
	    (lane >= XMM_CELLS && whole.size == ZMM_SIZE))
		put_mnemonic(t,
			     memory.size == CELL_SIZE ? ZYDIS_MNEMONIC_VPINSRD :
							ZYDIS_MNEMONIC_VPINSRQ,
			     whole, whole, memory,
			     op_immediate(lane * CELL_SIZE / memory.size));
	else if (lane >= XMM_CELLS)
		insert_high(t, cell, memory);
	else if (memory.size == CELL_SIZE)
		put(t, INSERTPS, vector, memory, op_immediate(lane << 4));
	else if (lane)
		put(t, MOVHPD, vector, memory);
	else
		put(t, MOVLPD, vector, memory);
	t->machine->homed &= ~quarter_bit(cell);
}

static void write_back(struct translator *t, unsigned int cell, bool keep)
{
	struct x87_input input = { .value = t->machine->value_in[cell] };
	struct x87_value *value = value_of(t, input.value);
	struct operand bits = op_thread(AREA_NUMBER, value->width * CELL_SIZE);

	value_settle(t, input.value);
	value->pins++;
	if (!keep)
		cell_clear(t, cell);
	if (!value->is_long && value->slot != NO_SLOT) {
		bits = op_slot(value->slot, bits.size);
		value_unpin(t, input.value);
	} else {
		x87_store(t, &input, bits);
	}
	cell_insert(t, cell, bits);
	t->machine->is_stale[cell] = false;
}

void cells_refresh(struct translator *t, unsigned int first, unsigned int count)
{
	for (unsigned int cell = first; cell < first + count; cell++) {
		unsigned int owner = cell_owner(t, cell);

		if (owner != NOWHERE && t->machine->is_stale[owner])
			write_back(t, owner, true);
	}
}

void vectors_refresh(struct translator *t, unsigned int vectors)
{
	for_each_bit(i, vectors)
		cells_refresh(t, i * VECTOR_CELLS, VECTOR_CELLS);
}

void cell_retire(struct translator *t, unsigned int cell)
{
	if (t->machine->is_stale[cell])
		write_back(t, cell, false);
	else
		cell_clear(t, cell);
}

struct x87_input input_from_cell(struct translator *t, unsigned int cell,
				 unsigned int width)
{
	unsigned int id = t->machine->value_in[cell];

	if (id && value_of(t, id)->width == width) {
		value_of(t, id)->pins++;
		return (struct x87_input){ .value = id };
	}
	cells_refresh(t, cell, width);
	return (struct x87_input){ .memory = cell_home(t, cell, width) };
}

/* The value that arrives whole at @cell of the target, or zero. */
static unsigned int arriving(const struct translator *t,
			     const struct x87_step *step, unsigned int cell)
{
	unsigned int from = step->from[cell];
	unsigned int id = value_at(t, from);

	if (!id || step->effects[cell] == EFFECT_SCRAMBLE)
		return 0;
	if (value_of(t, id)->width == FLOAT)
		return id;
	if (cell % 2 || cell + 1 >= step->target_cells ||
	    step->from[cell + 1] != from + 1)
		return 0;
	/* Only a double's high cell holds its sign. */
	if (step->effects[cell] || step->effects[cell + 1] == EFFECT_SCRAMBLE)
		return 0;
	return id;
}

void step_prepare_moves(struct translator *t, const struct x87_step *step)
{
	bool leaves_vectors = step->target >= FIRST_INTEGER_CELL;

	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int id = arriving(t, step, cell);

		if (id && !leaves_vectors)
			cell += value_of(t, id)->width - 1;
		/* What a computation leaves of a double is of no use. */
		else if (is_cell(step->from[cell]) && !step->lanes &&
			 (leaves_vectors ||
			  t->live->kinds[step->target + cell]))
			cells_refresh(t, step->from[cell], 1);
	}
}

void step_move_values(struct translator *t, const struct x87_step *step)
{
	struct x87_input moved[VECTOR_CELLS] = { 0 };
	bool is_stale[VECTOR_CELLS];

	if (!is_cell(step->target))
		return;
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int id = arriving(t, step, cell);

		if (!id || !live_kinds(t->live, step->target + cell,
				       value_of(t, id)->width))
			continue;
		moved[cell].value = id;
		is_stale[cell] = t->machine->is_stale[step->from[cell]];
		value_of(t, id)->pins++;
	}
	for (unsigned int cell = 0; cell < step->target_cells; cell++)
		cell_clear(t, step->target + cell);
	cells_drop_dead(t);
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		unsigned int id = moved[cell].value;
		enum effect effect;

		if (!id)
			continue;
		effect = step->effects[cell + value_of(t, id)->width - 1];
		if (effect) {
			value_settle(t, id);
			id = x87_take(t, &moved[cell]);
			effect_apply(t, effect);
		}
		cell_set(t, step->target + cell, id, is_stale[cell]);
	}
}
