// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Compilers select, negate and copy signs with logic on masks that are not
 * known here. So the logic runs on the rounded bits. If a result then equals an
 * input, or its negation, it is given that input's precision.
 */
#include "rewrite/x86/passes/x87/machine.h"

struct logic_lane {
	unsigned int width; /* zero if no precision is to be kept */
	struct x87_input inputs[2]; /* a long value and its bits, or neither */
	struct operand mask; /* the other input, if it may be a sign mask */
};

static void find_lane(struct translator *t, const struct x87_step *step,
		      unsigned int cell, struct logic_lane *lane)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(lane->inputs); i++) {
		unsigned int from = step->inputs[cell][i];
		unsigned int id = value_at(t, from);
		struct x87_value *value = value_of(t, id);

		if (!id || !value->is_long ||
		    (lane->width && lane->width != value->width) ||
		    !(live_kinds(t->live, step->target + cell, value->width) &
		      (value->width | LIVE_RESULT)))
			continue;
		lane->width = value->width;
		lane->inputs[i] =
			(struct x87_input){ id,
					    cell_home(t, from, lane->width) };
		value->pins++;
	}
}

/* It may be that of a negation or fabs(), set far away, or copysign()'s sign. */
static void find_mask(struct translator *t, const struct x87_step *step,
		      struct logic_lane *lane)
{
	unsigned int from = step->inputs[0][!!lane->inputs[0].value];

	if (step->logic != FP_AND_NOT && step->logic != FP_BLEND &&
	    from < FIRST_INTEGER_CELL)
		lane->mask = cell_home(t, from, lane->width);
}

/* The top becomes @source if @bits are @its_bits, but with the sign of @bits. */
static void put_inheritance(struct translator *t, struct operand bits,
			    struct operand source, struct operand its_bits)
{
	struct operand rax = op_integer(0, bits.size);

	put(t, MOV, rax, bits);
	put(t, XOR, rax, its_bits);
	put(t, FCMOVE, op_stack(0), source);
	put(t, ROL, rax, op_immediate(1));
	put(t, CMP, rax, op_immediate(1));
	put(t, FCHS);
	put(t, FCMOVE, op_stack(0), source);
	put(t, FCHS);
}

static void inherit(struct translator *t, unsigned int result,
		    struct operand bits, const struct x87_input *input)
{
	value_load(t, input->value);
	stack_exchange(t, stack_position(t, result));
	put_inheritance(t, bits, op_stack(stack_position(t, input->value)),
			input->memory);
	value_unpin(t, input->value);
}

static void finish_lane(struct translator *t, const struct x87_step *step,
			unsigned int cell, const struct logic_lane *lane)
{
	struct x87_input bits = { .memory = op_thread(
					  AREA_VECTOR + cell * CELL_SIZE,
					  lane->width * CELL_SIZE) };
	unsigned int result = x87_take(t, &bits);
	struct x87_value *value = value_of(t, result);

	value->is_long = value->is_locked = true;
	for (unsigned int i = 0; i < ARRAY_SIZE(lane->inputs); i++)
		if (lane->inputs[i].value)
			inherit(t, result, bits.memory, &lane->inputs[i]);
	value->is_locked = false;
	cell_set(t, step->target + cell, result, false);
}

/* Apply @mask to the top, or go to @other if it is not only for the sign. */
static void put_sign_change(struct translator *t, enum fp_kind logic,
			    struct operand mask, uint32_t other)
{
	if (logic == FP_OR) {
		put(t, ADD, mask, mask);
		put(t, JNZ, op_label(other));
		put(t, FLD, op_stack(0));
		effect_apply(t, EFFECT_SET_SIGN);
		put(t, FCMOVNB, op_stack(0), op_stack(1));
		put(t, FSTP, op_stack(1));
		return;
	}
	put(t, ROL, mask, op_immediate(1));
	put(t, CMP, mask, op_immediate(logic == FP_XOR ? 1 : ~1));
	put(t, JNZ, op_label(other));
	effect_apply(t, logic == FP_XOR ? EFFECT_NEGATE : EFFECT_CLEAR_SIGN);
}

/*
 * With the sign's mask, the result need not wait for its bits to go through memory
 * and back. The branch is on the mask and never on the number, so it is predicted.
 */
static void finish_masked(struct translator *t, const struct x87_step *step,
			  const struct logic_lane *lane)
{
	const struct x87_input *input = &lane->inputs[!lane->inputs[0].value];
	struct operand bits = op_thread(AREA_VECTOR, lane->mask.size);
	struct operand rax = op_integer(0, bits.size);
	uint32_t other = label_new(t->rewrite), done = label_new(t->rewrite);
	unsigned int result = x87_take(t, input);

	value_of(t, result)->is_locked = true;
	stack_make_room(t);
	value_of(t, result)->is_locked = false;
	stack_exchange(t, stack_position(t, result));
	put(t, MOV, rax, lane->mask);
	put_sign_change(t, step->logic, rax, other);
	put(t, JMP, op_label(done));
	label_place(t->rewrite, other);
	put(t, FLD, bits);
	put_inheritance(t, bits, op_stack(1), input->memory);
	put(t, FSTP, op_stack(1));
	label_place(t->rewrite, done);
	cell_set(t, step->target, result, false);
}

void bitwise_translate(struct translator *t, const struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	unsigned int size = step->lanes * CELL_SIZE;
	struct logic_lane lanes[VECTOR_CELLS] = { 0 };
	unsigned int count = 0;

	vectors_refresh(t, step->vectors_seen);
	for (unsigned int cell = 0; cell < step->lanes; cell++) {
		if (!cell || lanes[cell - 1].width != DOUBLE)
			find_lane(t, step, cell, &lanes[cell]);
		count += !!lanes[cell].width;
	}
	if (count == 1 && !lanes->inputs[0].value != !lanes->inputs[1].value)
		find_mask(t, step, lanes);
	edit_after(t->rewrite, instruction);
	homes_forget(t, instruction->vectors_written);
	step_move_values(t, step);
	if (!count)
		return;
	put_mnemonic(t,
		     is_vex(instruction) ? ZYDIS_MNEMONIC_VMOVAPS :
					   ZYDIS_MNEMONIC_MOVAPS,
		     op_thread(AREA_VECTOR, size),
		     op_vector(step->target / VECTOR_CELLS, size));
	flags_save(t->rewrite, instruction->flags_live);
	rax_borrow(t);
	for (unsigned int cell = 0; cell < step->lanes; cell++)
		if (lanes[cell].mask.size)
			finish_masked(t, step, &lanes[cell]);
		else if (lanes[cell].width)
			finish_lane(t, step, cell, &lanes[cell]);
	rax_return(t);
	flags_restore(t->rewrite, instruction->flags_live);
	edit_prefer(t->rewrite, instruction);
}
