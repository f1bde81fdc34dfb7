// SPDX-License-Identifier: LGPL-2.1-or-later
/* The x87 instructions for one lane of an operation. */
#include "rewrite/x86/passes/x87/machine.h"

#define FORMS(name, reversed)                                                  \
	{                                                                      \
		{ ZYDIS_MNEMONIC_##name, ZYDIS_MNEMONIC_##reversed },          \
		{                                                              \
			ZYDIS_MNEMONIC_##reversed##P, ZYDIS_MNEMONIC_##name##P \
		}                                                              \
	}

/* By operation, whether it pops, and whether the top is the second input. */
static const ZydisMnemonic forms[][2][2] = {
	[FP_ADD] = FORMS(FADD, FADD),
	[FP_SUBTRACT] = FORMS(FSUB, FSUBR),
	[FP_MULTIPLY] = FORMS(FMUL, FMUL),
	[FP_DIVIDE] = FORMS(FDIV, FDIVR),
};

static void put_operation(struct translator *t,
			  const struct x87_operation *what)
{
	if (t->rewrite->is_placebo)
		placebo_operation(t, what);
	else if (what->kind == FP_ROOT)
		put(t, FSQRT);
	else if (what->other.kind == OPERAND_MEMORY)
		put_mnemonic(t, forms[what->kind][0][what->reversed],
			     what->other);
	else if (what->pops)
		put_mnemonic(t, forms[what->kind][1][what->reversed],
			     what->other, op_stack(0));
	else
		put_mnemonic(t, forms[what->kind][0][what->reversed],
			     op_stack(0), what->other);
}

/* Could an instruction take it straight from memory? */
static bool is_foldable(const struct translator *t,
			const struct x87_input *input)
{
	return !input->value || (!value_of(t, input->value)->is_long &&
				 stack_position(t, input->value) < 0);
}

/* The higher, the cheaper it is to make this input into the result. */
static int readiness(const struct translator *t, const struct x87_input *input)
{
	int position = input->value ? stack_position(t, input->value) : -1;

	if (position >= 0 && input_is_last(t, input))
		return position ? 3 : 4;
	if (is_foldable(t, input))
		return 0;
	return position < 0 ? 2 : 1;
}

/* Put @input on the stack, and keep it there until unlock(). */
static unsigned int lock(struct translator *t, const struct x87_input *input)
{
	unsigned int id = input->value ?: x87_take(t, input);

	value_load(t, id);
	value_of(t, id)->is_locked = true;
	return id;
}

static void unlock(struct translator *t, unsigned int id)
{
	value_of(t, id)->is_locked = false;
	value_unpin(t, id);
}

static unsigned int compute_in_registers(struct translator *t,
					 struct x87_operation *what,
					 const struct x87_input *top,
					 const struct x87_input *other)
{
	unsigned int id = lock(t, other), result;

	what->width = value_of(t, id)->width;
	/* A square needs no second register. */
	if (top->value == id && !value_of(t, id)->cells &&
	    value_of(t, id)->pins == 2) {
		unlock(t, id);
		x87_take(t, top);
		what->other = op_stack(0);
		put_operation(t, what);
		return id;
	}
	result = x87_take(t, top);
	what->other = op_stack(stack_position(t, id));
	what->pops = input_is_last(t, other);
	put_operation(t, what);
	if (!what->pops) {
		unlock(t, id);
		return result;
	}
	stack_popped(t);
	value_unpin(t, result);
	slot_free(t, id);
	value_of(t, id)->is_locked = false;
	return id;
}

static unsigned int compute_basic(struct translator *t, enum fp_kind kind,
				  const struct x87_input *first,
				  const struct x87_input *second)
{
	bool reversed = readiness(t, second) > readiness(t, first);
	const struct x87_input *top = reversed ? second : first;
	const struct x87_input *other = reversed ? first : second;
	const struct x87_value *value = value_of(t, other->value);
	struct x87_operation what = { .kind = kind,
				      .other = other->memory,
				      .reversed = reversed };
	unsigned int result;

	if (!is_foldable(t, other) ||
	    (top->value && top->value == other->value))
		return compute_in_registers(t, &what, top, other);
	result = x87_take(t, top);
	what.width = value_of(t, result)->width;
	if (other->value)
		what.other = op_slot(value->slot, value->width * CELL_SIZE);
	put_operation(t, &what);
	value_unpin(t, other->value);
	return result;
}

/* SSE gives the second input unless the first is strictly beyond it. */
static unsigned int choose(struct translator *t, bool maximum,
			   const struct x87_input *first,
			   const struct x87_input *second)
{
	unsigned int other = lock(t, maximum ? second : first);
	unsigned int result = x87_take(t, maximum ? first : second);
	struct operand operand = op_stack(stack_position(t, other));

	put(t, FCOMI, op_stack(0), operand);
	put_mnemonic(t,
		     maximum ? ZYDIS_MNEMONIC_FCMOVBE : ZYDIS_MNEMONIC_FCMOVNBE,
		     op_stack(0), operand);
	unlock(t, other);
	return result;
}

unsigned int x87_compute(struct translator *t, enum fp_kind kind,
			 const struct x87_input *first,
			 const struct x87_input *second)
{
	unsigned int result;

	if (kind == FP_ROOT) {
		result = x87_take(t, first);
		put_operation(t, &(struct x87_operation){
					 .kind = kind,
					 .width = value_of(t, result)->width,
					 .other = op_stack(0) });
	} else if (kind == FP_MINIMUM || kind == FP_MAXIMUM) {
		result = choose(t, kind == FP_MAXIMUM, first, second);
	} else {
		result = compute_basic(t, kind, first, second);
	}
	value_of(t, result)->is_long = true;
	return result;
}

/* An x87 has no fused form, so the product is rounded like any other. */
unsigned int x87_fuse(struct translator *t, const struct x87_input *inputs,
		      bool negates_product, bool subtracts)
{
	struct x87_input product = {
		.value = x87_compute(t, FP_MULTIPLY, &inputs[0], &inputs[1])
	};
	const struct x87_value *value = value_of(t, product.value);
	unsigned int result;

	if (negates_product) {
		x87_take(t, &product);
		put(t, FCHS);
	}
	if (is_stored_at_once(t->facts, value->width))
		value_round(t, product.value, value->width);
	t->fma_kind = FP_FMA + (negates_product ? FMA_MINUS_PRODUCT : 0) +
		      (subtracts ? FMA_MINUS_ADDEND : 0);
	result = x87_compute(t, subtracts ? FP_SUBTRACT : FP_ADD, &product,
			     &inputs[2]);
	t->fma_kind = FP_NONE;
	return result;
}

void value_round(struct translator *t, unsigned int id, unsigned int width)
{
	x87_take(t, &(struct x87_input){ .value = id });
	value_of(t, id)->width = width;
	value_of(t, id)->is_long = false;
	stack_spill(t);
}

void x87_compare(struct translator *t, const struct x87_input *first,
		 const struct x87_input *second, bool signalling)
{
	static const ZydisMnemonic mnemonics[2][2] = {
		{ ZYDIS_MNEMONIC_FUCOMI, ZYDIS_MNEMONIC_FUCOMIP },
		{ ZYDIS_MNEMONIC_FCOMI, ZYDIS_MNEMONIC_FCOMIP },
	};
	unsigned int other = lock(t, second), top = lock(t, first);
	bool pops = input_is_last(t, &(struct x87_input){ .value = top });

	stack_exchange(t, stack_position(t, top));
	put_mnemonic(t, mnemonics[signalling][pops], op_stack(0),
		     op_stack(stack_position(t, other)));
	if (pops)
		stack_popped(t);
	unlock(t, top);
	unlock(t, other);
}

void x87_mask(struct translator *t, const struct x87_input *inputs,
	      unsigned int predicate, struct operand result)
{
	/* For each outcome, a bit for each of 16 predicates that it satisfies. */
	static const struct {
		ZydisMnemonic move;
		uint16_t predicates;
	} outcomes[] = {
		{ ZYDIS_MNEMONIC_MOV, 0xf0f0 }, /* greater */
		{ ZYDIS_MNEMONIC_CMOVB, 0x9696 },
		{ ZYDIS_MNEMONIC_CMOVZ, 0xa5a5 },
		{ ZYDIS_MNEMONIC_CMOVP, 0x8778 }, /* unordered */
	};
	const uint16_t signalling = 0x6666;
	struct operand rax = op_integer(0, result.size);

	x87_compare(t, &inputs[0], &inputs[1],
		    (signalling >> predicate % 16 ^ predicate >> 4) & 1);
	rax_borrow(t);
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
		int64_t mask = -(outcomes[i].predicates >> predicate % 16 & 1);

		put_mnemonic(t, outcomes[i].move, rax,
			     op_constant(t->rewrite, &mask, result.size));
	}
	put(t, MOV, result, rax);
	rax_return(t);
}

unsigned int x87_select(struct translator *t, const struct x87_input *inputs,
			unsigned int cell)
{
	unsigned int other = lock(t, &inputs[1]),
		     result = x87_take(t, &inputs[0]);

	put(t, CMP, op_thread(AREA_MASK + cell * CELL_SIZE, CELL_SIZE),
	    op_immediate(0));
	put(t, FCMOVE, op_stack(0), op_stack(stack_position(t, other)));
	unlock(t, other);
	value_of(t, result)->is_long = true;
	return result;
}

void effect_apply(struct translator *t, enum effect effect)
{
	if (effect != EFFECT_NEGATE)
		put(t, FABS);
	if (effect != EFFECT_CLEAR_SIGN)
		put(t, FCHS);
}

void bits_compare(struct translator *t, struct operand bits,
		  unsigned int offset)
{
	rax_borrow(t);
	put(t, MOV, op_integer(0, bits.size), bits);
	put(t, CMP, op_integer(0, bits.size), op_thread(offset, bits.size));
	rax_return(t);
}

void rax_borrow(struct translator *t)
{
	put(t, MOV, op_thread(AREA_RAX, 8), REG(RAX));
}

void rax_return(struct translator *t)
{
	put(t, MOV, REG(RAX), op_thread(AREA_RAX, 8));
}
