// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * x86-64 converts a number to long double by way of the stack:
 *
 *	movsd [rsp+8], xmm0
 *	fld   qword [rsp+8]
 *
 * On i386 the number is on the x87 already, and keeps its excess precision. So
 * such a load takes the register as its input. GLib's assertions depend on this.
 */
#include "binary/source/outline.h"
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/flow/values.h"
#include "rewrite/x86/passes/fma/rules.h"
#include "rewrite/x86/passes/x87/machine.h"

#define DISTANCE 8 /* instructions from the store to the load, at most */
#define WORD 8 /* a return address, or a saved frame pointer */

/* What tells a temporary from a variable. It is read when it is first needed. */
struct frame_facts {
	bool is_known, is_optimised, has_volatile;
	int64_t lowest;
	struct outline outline;
	struct values values; /* if the outline has volatile_offsets */
};

static void read_frame(struct frame_facts *frame, const struct rewrite *rewrite)
{
	frame->is_known = true;
	frame->is_optimised = optimisation_of(rewrite) > OPTIMISE_NONE;
	frame->has_volatile = outline_read(&frame->outline,
					   rewrite_source(rewrite),
					   rewrite->function) ||
			      frame->outline.has_volatile;
	if (frame->outline.volatile_offsets.count &&
	    values_find(&frame->values, rewrite))
		array_free(&frame->outline.volatile_offsets);
	array_for_each(instruction, &rewrite->code->instructions) {
		const struct operand *memory = instruction_memory(instruction);

		if (memory && memory->base == ZYDIS_REGISTER_RBP)
			frame->lowest = MIN(frame->lowest, memory->value);
	}
}

/* Whether the debug information puts such a variable where @load reads. */
static bool reads_volatile(const struct frame_facts *frame,
			   const struct instruction *load)
{
	const struct operand *slot = instruction_memory(load);
	const struct values *values = &frame->values;
	int64_t offset = slot->value;

	if (!frame->outline.volatile_offsets.count)
		return false;
	if (rewrite_build(values->rewrite)->compiler != COMPILER_CLANG)
		offset -=
			WORD +
			(slot->base == ZYDIS_REGISTER_RBP ?
				 WORD :
				 values->of[load - values->items].stack_depth);
	array_for_each(its, &frame->outline.volatile_offsets)
		if (*its == offset)
			return true;
	return false;
}

/*
 * A variable that is volatile, or in unoptimised code, goes the same way and does
 * round. But that is mostly assigned on a line of its own, and without optimisation
 * gcc puts it above its temporaries.
 */
static bool is_temporary(struct frame_facts *frame,
			 const struct rewrite *rewrite,
			 const struct instruction *store,
			 const struct instruction *load)
{
	const struct operand *slot = instruction_memory(load);
	bool shares_line = rewrite_position(rewrite, store) >> 32 ==
			   rewrite_position(rewrite, load) >> 32;

	if (!frame->is_known)
		read_frame(frame, rewrite);
	if (slot->base != ZYDIS_REGISTER_RSP &&
	    (slot->base != ZYDIS_REGISTER_RBP || slot->value >= 0))
		return false;
	if (reads_volatile(frame, load))
		return false;
	if (slot->base == ZYDIS_REGISTER_RSP || frame->is_optimised)
		return shares_line || !frame->has_volatile;
	return shares_line && slot->value == frame->lowest;
}

/* The store of a register's first lane that @load reads back, or NULL. */
static const struct instruction *find_store(const struct rewrite *rewrite,
					    uint32_t load)
{
	const struct instruction *items = rewrite->code->instructions.items;
	const struct operand *slot = instruction_memory(&items[load]);
	uint32_t first = block_of(rewrite->code, &items[load])->first;

	for (uint32_t i = load; i-- > first && load - i <= DISTANCE;) {
		const struct operand *operands = items[i].operands;

		if (items[i].integers_written & integer_bit(slot->base))
			return NULL;
		if (!op_equal(operands, slot))
			continue;
		return is_scalar_of(&items[i], FP_KIND(FP_MOVE)) &&
				       operands->size == slot->size &&
				       operand_survives(rewrite, &operands[1],
							i, load) ?
			       &items[i] :
			       NULL;
	}
	return NULL;
}

void widenings_find(struct flow_facts *facts)
{
	struct frame_facts frame = { 0 };

	for (uint32_t i = 0; i < facts->code->instructions.count; i++) {
		struct x87_step *step = &facts->steps[i];
		const struct instruction *load = step->instruction, *store;
		const struct operand *slot = instruction_memory(load);

		if (load->mnemonic != ZYDIS_MNEMONIC_FLD || !slot ||
		    slot->index)
			continue;
		store = find_store(facts->rewrite, i);
		if (!store ||
		    !is_temporary(&frame, facts->rewrite, store, load) ||
		    !rewrite_claim(facts->rewrite, load))
			continue;
		if (!rewrite_position(facts->rewrite, load))
			rewrite_guess(facts->rewrite, load, GUESS_VOLATILE);
		step->store =
			&facts->steps[store - facts->code->instructions.items];
		step->lanes = step->input_count = 1;
		step->input_width = slot->size / CELL_SIZE;
		step->inputs[0][0] = cell_of(&store->operands[1]);
	}
	outline_free(&frame.outline);
}

bool widening_translate(struct translator *t, const struct x87_step *step)
{
	struct operand kept = op_thread(AREA_WIDENED, LONG_SIZE);
	unsigned int cell = step->inputs[0][0];
	const struct x87_value *value = value_of(t, t->machine->value_in[cell]);
	struct x87_input input;

	if (!step->store || !value->is_long ||
	    value->width != step->input_width)
		return false;
	edit_prefer(t->rewrite, step->instruction);
	input = input_from_cell(t, cell, step->input_width);
	value_settle(t, input.value);
	x87_store(t, &input, kept);
	cells_drop_dead(t);
	stack_clear(t);
	edit_after(t->rewrite, step->instruction);
	put(t, FLD, kept);
	put(t, FSTP, op_stack(1));
	return true;
}
