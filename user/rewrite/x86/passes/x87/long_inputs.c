// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Give a step the inputs that are long on i386 but not in the code at hand: its
 * constants, and results that are spilled around a call. The frame has no room
 * for 80 bits, so such a result also waits in the thread's cache. The callee may
 * overwrite it there, and then it is only as precise as its spilled bits.
 */
#include "rewrite/x86/passes/x87/machine.h"

#define ENTRY_SIZE 32

/* The bits that it was rounded to follow it. */
static unsigned int entry_of(const struct translator *t,
			     const struct x87_step *step)
{
	uint64_t hash = (t->rewrite->function->address >> 4) * 61 +
			(step - t->facts->steps);

	return THREAD_CACHE + hash * ENTRY_SIZE % THREAD_CACHE_SIZE;
}

void spill_keep_long(struct translator *t, const struct x87_step *step,
		     unsigned int id)
{
	const struct x87_input input = { .value = id };
	unsigned int entry = entry_of(t, step);

	value_of(t, id)->pins += 2;
	x87_store(t, &input, op_thread(entry, LONG_SIZE));
	x87_store(t, &input,
		  op_thread(entry + SLOT_SIZE, step->width * CELL_SIZE));
}

static void push_spilled(struct translator *t, const struct x87_step *step,
			 const struct x87_step *spilled,
			 struct x87_input *input)
{
	uint16_t flags = flags_live_before(step->instruction);
	uint32_t rounded = label_new(t->rewrite), done = label_new(t->rewrite);
	struct operand bits =
		op_thread(AREA_VECTOR, step->input_width * CELL_SIZE);
	unsigned int entry = entry_of(t, spilled);

	x87_store(t, input, bits);
	stack_make_room(t);
	flags_save(t->rewrite, flags);
	bits_compare(t, bits, entry + SLOT_SIZE);
	put(t, JNZ, op_label(rounded));
	put(t, FLD, op_thread(entry, LONG_SIZE));
	put(t, JMP, op_label(done));
	label_place(t->rewrite, rounded);
	put(t, FLD, bits);
	label_place(t->rewrite, done);
	flags_restore(t->rewrite, flags);
}

static void push_constant(struct translator *t, long double constant,
			  struct x87_input *input)
{
	value_unpin(t, input->value);
	stack_make_room(t);
	put(t, FLD, op_constant(t->rewrite, &constant, LONG_SIZE));
}

void inputs_lengthen(struct translator *t, const struct x87_step *step,
		     unsigned int lane, struct x87_input *inputs)
{
	for (unsigned int i = 0; step->long_inputs && i < step->input_count;
	     i++) {
		const struct long_input *input = &step->long_inputs[lane][i];

		if (input->spilled && input->spilled->is_spilled_long)
			push_spilled(t, step, input->spilled, &inputs[i]);
		else if (input->constant)
			push_constant(t, input->constant, &inputs[i]);
		else
			continue;
		inputs[i] = (struct x87_input){
			.value = value_pushed(t, step->input_width, true)
		};
	}
}
