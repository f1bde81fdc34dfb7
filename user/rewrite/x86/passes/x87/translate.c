// SPDX-License-Identifier: LGPL-2.1-or-later
/* Translate one instruction. Edits start out going before it. */
#include "rewrite/x86/passes/x87/machine.h"

static struct x87_input gather_integer(struct translator *t,
				       const struct x87_step *step,
				       unsigned int source)
{
	struct x87_input input = {
		.memory = op_thread(AREA_VECTOR, step->input_width * CELL_SIZE)
	};

	if (source < FIRST_INTEGER_CELL)
		input.memory = cell_home(t, source, step->input_width);
	else
		put(t, MOV, input.memory, *last_operand(step->instruction));
	return input;
}

static void gather(struct translator *t, const struct x87_step *step,
		   unsigned int lane, struct x87_input *inputs)
{
	for (unsigned int i = 0; i < step->input_count; i++) {
		unsigned int source = step->inputs[lane][i];

		if (step->kind == FP_FROM_INTEGER && !is_in_memory(source))
			inputs[i] = gather_integer(t, step, source);
		else
			inputs[i] =
				input_from(t, step, source, step->input_width);
	}
}

static unsigned int compute_number(struct translator *t,
				   const struct x87_step *step,
				   unsigned int lane,
				   const struct x87_input *in)
{
	bool subtracts = step->subtracting_lanes & BIT(lane);
	unsigned int id;

	switch (step->kind) {
	case FP_FMA:
		return x87_fuse(t, in, step->negates_product, subtracts);
	case FP_FROM_INTEGER:
		stack_make_room(t);
		put(t, FILD, in->memory);
		placebo_round(t, step->width);
		return value_pushed(t, step->width, step_rounds(step));
	case FP_WIDEN:
	case FP_NARROW:
		id = x87_take(t, in);
		value_of(t, id)->width = step->width;
		return id;
	default:
		return x87_compute(t, subtracts ? FP_SUBTRACT : step->kind,
				   &in[0], &in[1]);
	}
}

static void produce_number(struct translator *t, const struct x87_step *step,
			   unsigned int lane, const struct x87_input *in)
{
	unsigned int id = compute_number(t, step, lane, in);

	if (step->kind == FP_NARROW || step->is_rounded || t->is_directed)
		value_round(t, id, step->width);
	if (step->is_spilled_long)
		spill_keep_long(t, step, id);
	cell_set(t, step->target + lane * step->width, id, true);
}

static void produce_bits(struct translator *t, const struct x87_step *step,
			 unsigned int lane, const struct x87_input *in)
{
	const struct operand *last = last_operand(step->instruction);
	struct operand bits = op_thread(AREA_VECTOR, step->width * CELL_SIZE);
	unsigned int id;

	if (step->kind == FP_MASK) {
		bits = op_thread(AREA_MASK + lane * bits.size, bits.size);
		x87_mask(t, in,
			 last->value & (is_vex(step->instruction) ? 31 : 7),
			 bits);
	} else {
		id = x87_take(t, in);
		if (step->kind == FP_TRUNCATE)
			put(t, FISTTP, bits);
		else
			put(t, FISTP, bits);
		stack_popped(t);
		value_unpin(t, id);
	}
	if (step->target < FIRST_INTEGER_CELL)
		cell_insert(t, step->target + lane * step->width, bits);
	else
		put(t, MOV, step->instruction->operands[0], bits);
}

static void produce(struct translator *t, const struct x87_step *step,
		    unsigned int lane, const struct x87_input *in)
{
	if (step->kind == FP_COMPARE)
		x87_compare(t, &in[0], &in[1],
			    step->instruction->opcode == OPCODE_COMIS);
	else if (step->kind > FP_COMPARE)
		produce_bits(t, step, lane, in);
	else
		produce_number(t, step, lane, in);
}

/* One whose input is on top of the stack needs no exchange. */
static unsigned int nearest_lane(const struct translator *t,
				 struct x87_input (*inputs)[INPUTS_MAX],
				 unsigned int lanes)
{
	for (unsigned int lane = 0; lane < VECTOR_CELLS; lane++)
		for (unsigned int i = 0; lanes & BIT(lane) && i < INPUTS_MAX;
		     i++)
			if (!stack_position(t, inputs[lane][i].value))
				return lane;
	return __builtin_ctz(lanes);
}

static void run_later(struct translator *t, const struct x87_step *step)
{
	unsigned int lanes = step_live_lanes(step, t->live);
	struct x87_input inputs[VECTOR_CELLS][INPUTS_MAX] = { 0 };

	edit_replace(t->rewrite, step->instruction);
	inputs_snapshot(t, step, lanes, inputs);
	step_move_rest(t, step);
	step_move_values(t, step);
	for_each_bit(lane, lanes) {
		bool subtracts = step->subtracting_lanes & BIT(lane);
		unsigned int id;

		id = value_postpone(t, subtracts ? FP_SUBTRACT : step->kind,
				    inputs[lane], step->width);
		cell_set(t, step->target + lane * step->width, id, true);
	}
}

static void run_on_x87(struct translator *t, const struct x87_step *step)
{
	unsigned int lanes = step_live_lanes(step, t->live);
	bool compares = step->kind == FP_MINIMUM || step->kind == FP_MAXIMUM ||
			step->kind == FP_MASK;
	uint8_t rounding = step->instruction->evex.rounding;
	uint16_t flags = compares || rounding ? step->instruction->flags_live :
						0;
	struct x87_input inputs[VECTOR_CELLS][INPUTS_MAX] = { 0 };

	if (!rounding && step_may_wait(t, step)) {
		run_later(t, step);
		return;
	}
	edit_replace(t->rewrite, step->instruction);
	vectors_refresh(t, step->vectors_seen);
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		if (lanes & BIT(lane))
			gather(t, step, lane, inputs[lane]);
	step_move_rest(t, step);
	step_move_values(t, step);
	cells_drop_dead(t);
	flags_save(t->rewrite, flags);
	if (rounding)
		directed_begin(t, rounding);
	while (lanes) {
		unsigned int lane = nearest_lane(t, inputs, lanes);

		for (unsigned int i = 0; i < step->input_count; i++)
			value_settle(t, inputs[lane][i].value);
		inputs_lengthen(t, step, lane, inputs[lane]);
		produce(t, step, lane, inputs[lane]);
		lanes &= ~BIT(lane);
	}
	if (rounding)
		directed_end(t);
	flags_restore(t->rewrite, flags);
}

enum input_state {
	INPUT_STALE = 1,
	INPUT_LONG = 2,
};

static unsigned int state_of_inputs(const struct translator *t,
				    const struct x87_step *step)
{
	unsigned int state = 0;

	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		for (unsigned int i = 0; i < step->input_count; i++) {
			unsigned int cell = step->inputs[lane][i];

			if (!is_cell(cell))
				continue;
			if (t->machine->is_stale[cell])
				state |= INPUT_STALE;
			if (value_of(t, t->machine->value_in[cell])->is_long)
				state |= INPUT_LONG;
		}
	}
	return state;
}

/* What is exact either way runs wherever its inputs and its uses are. */
static bool belongs_on_x87(struct translator *t, const struct x87_step *step)
{
	unsigned int state = state_of_inputs(t, step);

	if (step->is_excluded || t->free_depth < FREE_DEPTH_MIN)
		return false;
	if (step_rounds(step) || step->long_inputs) {
		edit_require(t->rewrite, step->instruction);
		return true;
	}
	if (step->kind == FP_WIDEN || step->kind == FP_FROM_INTEGER)
		if (t->live->kinds[step->target] & LIVE_SOON)
			state |= INPUT_STALE;
	if (state & INPUT_LONG)
		edit_prefer(t->rewrite, step->instruction);
	return state;
}

/* A result that has been through memory has lost its excess precision. */
static void check_reloaded_result(struct translator *t,
				  const struct x87_step *step)
{
	unsigned int target = cell_of(step->instruction->operands);

	if (step->instruction->operands[1].kind != OPERAND_MEMORY ||
	    !is_cell(target) ||
	    (step->kind != STEP_MOVE &&
	     step->instruction->mnemonic != ZYDIS_MNEMONIC_MOV) ||
	    !(t->live->kinds[target] & LIVE_RESULT))
		return;
	result_withdraw(t);
	edit_prefer(t->rewrite, step->instruction);
}

static void keep_mask(struct translator *t, const struct x87_step *step)
{
	for (unsigned int cell = 0; cell < step->lanes * step->width;
	     cell += XMM_CELLS)
		quarter_copy(t, (step->target + cell) / XMM_CELLS,
			     AREA_MASK + cell * CELL_SIZE);
}

/* False if it is to run as it is. */
static bool translate_by_kind(struct translator *t, const struct x87_step *step)
{
	switch (step->kind) {
	case STEP_MOVE:
		return transfer_load(t, step);
	case STEP_STORE:
		return transfer_store(t, step);
	case STEP_X87:
		if (widening_translate(t, step))
			return true;
		stack_clear(t);
		return false;
	case STEP_BITWISE:
		if (!selection_translate(t, step))
			bitwise_translate(t, step);
		return true;
	default:
		if (!step_takes_numbers(step) || !belongs_on_x87(t, step))
			return false;
		run_on_x87(t, step);
		return true;
	}
}

void step_translate(struct translator *t, const struct x87_step *step)
{
	if (step->instruction->integers_written ||
	    step->instruction->evex.rounding)
		values_settle(t);
	else if (step->kind == STEP_STORE)
		loads_settle(t);
	check_reloaded_result(t, step);
	if (!translate_by_kind(t, step)) {
		step_run_natively(t, step);
		if (step->kind == FP_MASK)
			keep_mask(t, step);
	}
	if (step->instruction->flow == FLOW_NEXT)
		cells_drop_dead(t);
}
