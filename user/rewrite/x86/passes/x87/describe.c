// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell a debugger where the vector registers' numbers are. */
#include "rewrite/x86/passes/x87/machine.h"

static void describe_cell(struct translator *t, const struct instruction *at,
			  unsigned int cell)
{
	unsigned int id = t->machine->value_in[cell];
	const struct x87_value *value = value_of(t, id);
	int position = stack_position(t, id);
	struct displaced number = {
		.vector = cell / VECTOR_CELLS,
		.offset = cell % VECTOR_CELLS * CELL_SIZE,
		.size = value->width * CELL_SIZE,
		.is_stale = t->machine->is_stale[cell],
	};

	if (position >= 0) {
		number.whereabouts = ON_X87_STACK;
		number.at = position;
		number.kept_size = LONG_SIZE;
		rewrite_note_displaced(t->rewrite, at, number);
	}
	/* One that has neither place has been postponed. */
	if (value->slot == NO_SLOT && position >= 0)
		return;
	number.whereabouts = value->slot == NO_SLOT ? NOT_KEPT : IN_THREAD_AREA;
	number.at = op_slot(value->slot, 0).value;
	number.kept_size = value->is_long ? LONG_SIZE : number.size;
	rewrite_note_displaced(t->rewrite, at, number);
}

void machine_describe(struct translator *t, const struct instruction *at)
{
	if (!rewrite_displaced(t->rewrite))
		return;
	for_each_vector_cell(cell, t->facts)
		if (t->machine->value_in[cell])
			describe_cell(t, at, cell);
}
