// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The lanes of a few vectors do not fit on the x87 stack. So arithmetic on wide
 * vectors is put off until a lane is needed, and its whole expression is then
 * computed at once, as scalar code would. Nothing is put off past its block.
 */
#include "rewrite/x86/passes/x87/machine.h"

static struct postponed *waiting_for(struct translator *t, unsigned int id)
{
	for (unsigned int i = 0; id && i < t->postponed_count; i++)
		if (t->postponed[i].value == id)
			return &t->postponed[i];
	return NULL;
}

/* Its inputs are ready. The result takes over the value that stood for it. */
static void carry_out(struct translator *t, struct postponed *work)
{
	unsigned int result =
		x87_compute(t, work->kind, &work->inputs[0], &work->inputs[1]);
	unsigned int id = work->value;

	t->machine->stack[t->machine->depth - 1 - stack_position(t, result)] =
		id;
	value_of(t, result)->width = 0;
	work->value = 0;
	value_unpin(t, id);
}

void value_settle(struct translator *t, unsigned int id)
{
	while (waiting_for(t, id)) {
		struct postponed *work = waiting_for(t, id), *input;

		while ((input = waiting_for(t, work->inputs[0].value) ?:
					waiting_for(t, work->inputs[1].value)))
			work = input;
		carry_out(t, work);
	}
}

void values_settle(struct translator *t)
{
	while (t->postponed_count) {
		value_settle(t, t->postponed[t->postponed_count - 1].value);
		t->postponed_count--;
	}
	t->snapshot_count = 0;
}

static bool reads_program_memory(const struct x87_input *input)
{
	return !input->value && (input->memory.segment != ZYDIS_REGISTER_GS ||
				 input->memory.value < THREAD_X87 ||
				 input->memory.value >= THREAD_SAVED_SIZE);
}

void loads_settle(struct translator *t)
{
	for (unsigned int i = t->postponed_count; i--;)
		if (reads_program_memory(&t->postponed[i].inputs[0]) ||
		    reads_program_memory(&t->postponed[i].inputs[1]))
			value_settle(t, t->postponed[i].value);
}

static unsigned int values_in_use(const struct translator *t)
{
	unsigned int count = 0;

	for (unsigned int id = 0; id < VALUES_MAX; id++)
		count += value_of(t, id)->width != 0;
	return count;
}

bool step_may_wait(struct translator *t, const struct x87_step *step)
{
	if (step->kind > FP_DIVIDE || step->lanes < POSTPONED_LANES_MIN ||
	    step->is_rounded || step->long_inputs)
		return false;
	if (t->postponed_count + step->lanes > POSTPONED_MAX ||
	    t->snapshot_count + step->lanes * step->width / XMM_CELLS *
					step->input_count >
		    SNAPSHOTS_MAX ||
	    values_in_use(t) > FIRST_INTEGER_CELL)
		values_settle(t);
	return true;
}

static struct operand snapshot_of(struct translator *t, unsigned int quarter,
				  unsigned int first)
{
	unsigned int i = first;

	while (i < t->snapshot_count && t->snapshots[i] != quarter)
		i++;
	if (i == t->snapshot_count) {
		t->snapshots[t->snapshot_count++] = quarter;
		quarter_copy(t, quarter, AREA_SNAPSHOTS + i * XMM_SIZE);
	}
	return op_thread(AREA_SNAPSHOTS + i * XMM_SIZE, XMM_SIZE);
}

static bool needs_bits(const struct translator *t, unsigned int source,
		       unsigned int width)
{
	return is_cell(source) &&
	       value_of(t, t->machine->value_in[source])->width != width;
}

/* A register's home could be overwritten too soon, so it is copied elsewhere. */
void inputs_snapshot(struct translator *t, const struct x87_step *step,
		     unsigned int lanes, struct x87_input (*inputs)[INPUTS_MAX])
{
	unsigned int width = step->width, first = t->snapshot_count;

	for_each_bit(lane, lanes)
		for (unsigned int i = 0; i < step->input_count; i++)
			if (needs_bits(t, step->inputs[lane][i], width))
				cells_refresh(t, step->inputs[lane][i], width);
	for_each_bit(lane, lanes) {
		for (unsigned int i = 0; i < step->input_count; i++) {
			unsigned int cell = step->inputs[lane][i],
				     quarter = cell / XMM_CELLS;

			if (!needs_bits(t, cell, width) ||
			    t->machine->homed & quarter_bit(cell))
				inputs[lane][i] =
					input_from(t, step, cell, width);
			else
				inputs[lane][i].memory = op_part(
					snapshot_of(t, quarter, first),
					(int)(cell % XMM_CELLS * CELL_SIZE),
					width * CELL_SIZE);
		}
	}
}

unsigned int value_postpone(struct translator *t, enum fp_kind kind,
			    const struct x87_input *inputs, unsigned int width)
{
	unsigned int id = value_new(t, width, true);

	t->postponed[t->postponed_count++] =
		(struct postponed){ { inputs[0], inputs[1] }, id, kind };
	value_of(t, id)->pins++;
	return id;
}
