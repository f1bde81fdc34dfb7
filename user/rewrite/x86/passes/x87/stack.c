// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keep values on the x87 stack, and in slots when that is full. */
#include "rewrite/x86/passes/x87/machine.h"

/* An 80-bit store and load cost about as much as this many steps. */
#define SPILL_COST 16

void put_operands(struct translator *t, ZydisMnemonic mnemonic,
		  const struct operand *operands, unsigned int count)
{
	t->emitted++;
	if (!t->is_trial)
		emit_operands(t->rewrite, mnemonic, operands, count);
}

struct operand op_slot(int slot, unsigned int size)
{
	return op_thread(AREA_SLOTS + slot * SLOT_SIZE, size);
}

static struct operand slot_of(const struct x87_value *value)
{
	return op_slot(value->slot,
		       value->is_long ? LONG_SIZE : value->width * CELL_SIZE);
}

static uint16_t *stack_item(const struct translator *t, unsigned int below_top)
{
	return &t->machine->stack[(t->machine->depth - 1 - below_top) %
				  X87_REGISTERS];
}

int stack_position(const struct translator *t, unsigned int id)
{
	for (unsigned int i = 0; i < t->machine->depth; i++)
		if (*stack_item(t, i) == id)
			return (int)i;
	return -1;
}

void stack_exchange(struct translator *t, unsigned int below_top)
{
	uint16_t top = *stack_item(t, 0);

	if (!below_top)
		return;
	put(t, FXCH, op_stack(below_top));
	*stack_item(t, 0) = *stack_item(t, below_top);
	*stack_item(t, below_top) = top;
}

void stack_popped(struct translator *t)
{
	if (rewrite_assert(t->rewrite, t->machine->depth))
		t->machine->depth--;
}

/* Storing the top over it and popping is one instruction, wherever it is. */
static void remove_from_stack(struct translator *t, unsigned int below_top)
{
	put(t, FSTP, op_stack(below_top));
	*stack_item(t, below_top) = *stack_item(t, 0);
	stack_popped(t);
}

static int find_slot(const struct translator *t, unsigned int id)
{
	const struct x87_state *machine = t->machine;
	int slot = JOIN_SLOTS;

	/* Where the next join would want it, if that is free. */
	for_each_vector_cell(cell, t->facts)
		if (machine->value_in[cell] == id &&
		    !machine->slot_used[cell] && machine->values[id].is_long &&
		    !t->at_join)
			return (int)cell;
	while (machine->slot_used[slot])
		slot++;
	return slot;
}

void stack_spill(struct translator *t)
{
	unsigned int id = *stack_item(t, 0);
	struct x87_value *value = value_of(t, id);

	value->slot = (int16_t)find_slot(t, id);
	t->machine->slot_used[value->slot] = true;
	put(t, FSTP, slot_of(value));
	stack_popped(t);
}

void slot_free(struct translator *t, unsigned int id)
{
	struct x87_value *value = value_of(t, id);

	if (value->slot != NO_SLOT)
		t->machine->slot_used[value->slot] = false;
	value->slot = NO_SLOT;
}

struct outlook {
	unsigned int distance;
	bool needs_precision;
};

static struct outlook outlook_of(const struct translator *t, unsigned int id)
{
	const struct x87_value *value = value_of(t, id);
	struct outlook outlook = { value->pins ? 0 : DISTANCE_MAX,
				   value->pins };

	for_each_cell(cell, t->facts) {
		if (t->machine->value_in[cell] != id)
			continue;
		outlook.distance =
			MIN(outlook.distance, t->live->distances[cell]);
		outlook.needs_precision |=
			(live_kinds(t->live, cell, value->width) |
			 live_kinds(t->live_before, cell, value->width)) &
			(LIVE_NUMBER | LIVE_RESULT);
	}
	outlook.needs_precision &= value->is_long;
	return outlook;
}

static void evict(struct translator *t, unsigned int below_top)
{
	unsigned int id = *stack_item(t, below_top);
	struct x87_value *value = value_of(t, id);

	if (value->slot != NO_SLOT) {
		remove_from_stack(t, below_top);
		return;
	}
	value->is_long = outlook_of(t, id).needs_precision;
	stack_exchange(t, below_top);
	stack_spill(t);
}

void stack_make_room(struct translator *t)
{
	unsigned int victim = 0, best = 0;

	if (t->machine->depth < t->free_depth)
		return;
	for (unsigned int i = 0; i < t->machine->depth; i++) {
		const struct x87_value *value = value_of(t, *stack_item(t, i));
		struct outlook outlook = outlook_of(t, *stack_item(t, i));
		unsigned int score = 1 + outlook.distance;

		if (!outlook.needs_precision)
			score += 2 * SPILL_COST;
		else if (value->slot != NO_SLOT && !value->pins)
			score += SPILL_COST;
		if (!value->is_locked && score > best) {
			best = score;
			victim = i;
		}
	}
	/* The real build is short of registers here too, and rounds some value. */
	if (t->facts->spills_round && !t->is_trial &&
	    outlook_of(t, *stack_item(t, victim)).needs_precision)
		rewrite_guess(t->rewrite, NULL, GUESS_SPILL);
	evict(t, victim);
}

void stack_clear(struct translator *t)
{
	while (t->machine->depth)
		evict(t, 0);
}

unsigned int value_new(struct translator *t, unsigned int width, bool is_long)
{
	unsigned int id = 1;

	while (value_of(t, id)->width)
		id++;
	*value_of(t, id) = (struct x87_value){
		.width = width, .is_long = is_long, .pins = 1, .slot = NO_SLOT
	};
	return id;
}

static void note_pushed(struct translator *t, unsigned int id)
{
	rewrite_assert(t->rewrite, t->machine->depth < X87_REGISTERS);
	t->machine->depth++;
	*stack_item(t, 0) = id;
}

unsigned int value_pushed(struct translator *t, unsigned int width,
			  bool is_long)
{
	unsigned int id = value_new(t, width, is_long);

	note_pushed(t, id);
	return id;
}

void value_load(struct translator *t, unsigned int id)
{
	if (stack_position(t, id) >= 0)
		return;
	stack_make_room(t);
	put(t, FLD, slot_of(value_of(t, id)));
	note_pushed(t, id);
}

void value_release(struct translator *t, unsigned int id)
{
	struct x87_value *value = value_of(t, id);
	int position = stack_position(t, id);

	if (!id || value->cells || value->pins)
		return;
	if (position >= 0)
		remove_from_stack(t, position);
	slot_free(t, id);
	value->width = 0;
}

void value_unpin(struct translator *t, unsigned int id)
{
	if (!id)
		return;
	value_of(t, id)->pins--;
	value_release(t, id);
}

bool input_is_last(const struct translator *t, const struct x87_input *input)
{
	const struct x87_value *value = value_of(t, input->value);

	return input->value && !value->cells && value->pins == 1;
}

unsigned int x87_take(struct translator *t, const struct x87_input *input)
{
	const struct x87_value *value = value_of(t, input->value);
	unsigned int id = input->value;
	int position;

	if (input_is_last(t, input)) {
		value_load(t, id);
		stack_exchange(t, stack_position(t, id));
		slot_free(t, id);
		return id;
	}
	stack_make_room(t);
	if (!id) {
		put(t, FLD, input->memory);
		return value_pushed(t, input->memory.size / CELL_SIZE, false);
	}
	position = stack_position(t, id);
	put(t, FLD, position >= 0 ? op_stack(position) : slot_of(value));
	id = value_pushed(t, value->width, value->is_long);
	value_unpin(t, input->value);
	return id;
}

void x87_store(struct translator *t, const struct x87_input *input,
	       struct operand memory)
{
	int position = input->value ? stack_position(t, input->value) : -1;
	unsigned int id;

	/* Only the form that pops can store 80 bits. */
	if (position >= 0 && !input_is_last(t, input) &&
	    memory.size != LONG_SIZE) {
		stack_exchange(t, position);
		put(t, FST, memory);
		value_unpin(t, input->value);
		return;
	}
	id = x87_take(t, input);
	put(t, FSTP, memory);
	stack_popped(t);
	value_unpin(t, id);
}
