// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --precision: round the inputs and the result of each operation to a narrower
 * format. The inputs too, since a build in that format would have stored them so.
 * Numbers keep their type, so the rest of the program needs no change.
 */
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/rounding/lanes.h"
#include "rewrite/x86/passes/rounding/sites.h"

#define COMPARISONS FP_KINDS(FP_COMPARE, FP_MASK)
#define CHANGED_KINDS                                                    \
	(FP_ARITHMETIC | FP_KIND(FP_FROM_INTEGER) | FP_KIND(FP_NARROW) | \
	 COMPARISONS)

struct narrow_type {
	int bits; /* of its significand */
	int greatest_exponent; /* zero for that of each number's own type */
};

struct narrowing {
	struct rewrite *rewrite;
	struct temporaries temporaries;
	struct narrow_type format;
	/* For each register, the lanes that this block has rounded already. */
	struct simd rounded[VECTOR_REGISTERS];
	/* Of the instruction at hand. */
	uint32_t at;
	struct operand t, u;
};

static struct narrow_type format_of(const struct rewrite *rewrite)
{
	uint32_t value = rewrite->arithmetic->of[SETTING_PRECISION];

	switch (value) {
	case FORMAT_FLOAT:
		return (struct narrow_type){ 24, 127 };
	case FORMAT_HALF:
		return (struct narrow_type){ 11, 15 };
	case FORMAT_BFLOAT16:
		return (struct narrow_type){ 8, 127 };
	default:
		return (struct narrow_type){ (int)value, 0 };
	}
}

/* How many of the last bits of these @lanes the format lacks. */
static int surplus_bits(struct narrow_type format, struct lanes lanes)
{
	return fraction_bits(lanes) + 1 - format.bits;
}

/* Round to even as an integer. Magnitudes beyond @largest stay, and so do NaNs. */
static void drop_bits(const struct narrowing *state, struct lanes lanes,
		      struct operand x, uint64_t largest)
{
	struct rewrite *rewrite = state->rewrite;
	struct operand t = op_resized(lanes, state->t);
	struct operand dropped = op_resized(lanes, state->u);
	int surplus = surplus_bits(state->format, lanes);
	uint64_t unit = UINT64_C(1) << surplus;

	emit(rewrite, VPAND, dropped, x, op_magnitudes(lanes));
	emit_integers(lanes, VPCMPGT, dropped, dropped,
		      op_each(lanes, largest));
	emit(rewrite, VPANDN, dropped, dropped, op_each(lanes, unit - 1));
	emit_integers(lanes, VPSRL, t, x, op_immediate(surplus));
	emit(rewrite, VPAND, t, t, op_each(lanes, 1));
	emit_integers(lanes, VPADD, t, t, op_each(lanes, unit / 2 - 1));
	emit(rewrite, VPAND, t, t, dropped);
	emit_integers(lanes, VPADD, x, x, t);
	emit(rewrite, VPANDN, x, dropped, x);
}

/*
 * Add and subtract a power of two whose last place is the format's at that size.
 * Then scale up and down, so that the type overflows where the format would.
 */
static void fit_range(const struct narrowing *state, struct lanes lanes,
		      struct operand x)
{
	struct rewrite *rewrite = state->rewrite;
	struct operand power = op_resized(lanes, state->t);
	struct operand sign = op_resized(lanes, state->u);
	int top = state->format.greatest_exponent;
	int headroom = greatest_exponent(lanes) - top;

	emit(rewrite, VPAND, sign, x, op_signs(rewrite, lanes.simd));
	emit(rewrite, VPXOR, x, x, sign);
	emit(rewrite, VPAND, power, x,
	     op_each(lanes, power_of_two(lanes, greatest_exponent(lanes) + 1)));
	emit(rewrite, VPMAXSD, power, power,
	     op_each(lanes, power_of_two(lanes, 1 - top)));
	emit(rewrite, VPMINSD, power, power,
	     op_each(lanes, power_of_two(lanes, top + 1)));
	emit_integers(lanes, VPADD, power, power,
		      op_each(lanes,
			      exponent_step(lanes, surplus_bits(state->format,
								lanes))));
	emit_numbers(lanes, FP_ADD, x, x, power);
	emit_numbers(lanes, FP_SUBTRACT, x, x, power);
	for (int way = 1; way >= -1; way -= 2)
		emit_numbers(lanes, FP_MULTIPLY, x, x,
			     op_numbers(lanes,
					op_each(lanes,
						power_of_two(lanes,
							     way * headroom))));
	emit(rewrite, VPOR, x, x, sign);
}

static void go_through_floats(const struct narrowing *state,
			      struct lanes doubles, struct operand x)
{
	struct lanes floats = lanes_of(
		state->rewrite, instruction_at(state->rewrite, state->at), 4);
	struct operand narrow = op_resized(floats, state->t);

	/* Its other lanes come from @x, so that it does not wait for the last use. */
	if (simd_is_scalar(doubles.simd))
		emit(state->rewrite, VCVTSD2SS, narrow, x, x);
	else
		emit(state->rewrite, VCVTPD2PS, narrow, x);
	emit_conversion(floats, FP_WIDEN, x, narrow);
}

/*
 * A comparison keeps the range of the type. Code tests for an infinity against
 * DBL_MAX, which a build in floats would have as FLT_MAX.
 */
static void round_register(const struct narrowing *state, struct lanes lanes,
			   struct operand x, bool is_compared)
{
	int top = state->format.greatest_exponent;
	int type_top = greatest_exponent(lanes);

	x = op_resized(lanes, x);
	if (surplus_bits(state->format, lanes) <= 0 ||
	    state->rewrite->is_placebo)
		return;
	if (is_compared || !top || top == type_top)
		drop_bits(state, lanes, x,
			  power_of_two(lanes, type_top + !is_compared));
	else if (state->rewrite->arithmetic->of[SETTING_PRECISION] ==
		 FORMAT_FLOAT)
		go_through_floats(state, lanes, x);
	else
		fit_range(state, lanes, x);
}

static bool is_rounded(const struct narrowing *state, struct lanes lanes,
		       const struct operand *operand)
{
	const struct simd *known;

	if (!vector_bit(operand))
		return false;
	known = &state->rounded[vector_number(operand)];
	return simd_element_size(*known) == simd_element_size(lanes.simd) &&
	       known->size >= lanes.simd.size;
}

static struct operand borrow(struct narrowing *state, unsigned int size)
{
	return temporaries_borrow(&state->temporaries, state->at, size, 0,
				  false);
}

/* Put rounded copies in the place of those @operands that are inputs. */
static void round_inputs(struct narrowing *state,
			 const struct instruction *instruction,
			 struct operand *operands)
{
	const struct fp_instruction *row = fp_row(instruction);
	struct lanes lanes = lanes_of(state->rewrite, instruction, row->input);
	unsigned int end = instruction->operand_count - (row->kind == FP_MASK);
	unsigned int count = fp_is(row, FP_FUSED) ? 3 :
			     fp_is(row, FP_UNARY) ? 1 :
						    2;

	/* The last first, as only that can fault. */
	for (unsigned int i = end; i-- > end - count;) {
		const struct operand *input = &instruction->operands[i];
		bool is_ready = is_rounded(state, lanes, input);

		if (is_ready && i)
			continue;
		operands[i] = borrow(state, register_size(lanes));
		emit_fetch(state->rewrite, operands[i], *input);
		if (!is_ready)
			round_register(state, lanes, operands[i],
				       fp_is(row, COMPARISONS));
	}
}

static void deliver(struct rewrite *rewrite,
		    const struct instruction *instruction,
		    struct operand result)
{
	const struct fp_instruction *row = fp_row(instruction);
	struct lanes lanes = lanes_of(rewrite, instruction, row->result);
	struct operand target = op_resized(lanes, instruction->operands[0]);
	const struct operand *upper =
		&instruction->operands[!fp_is(row, FP_FUSED)];

	if (is_vex(instruction))
		emit_result(rewrite, lanes.simd, target, *upper, result);
	else
		emit_mnemonic(rewrite,
			      row->is_packed	? ZYDIS_MNEMONIC_MOVAPS :
			      are_floats(lanes) ? ZYDIS_MNEMONIC_MOVSS :
						  ZYDIS_MNEMONIC_MOVSD,
			      target, result);
}

/* The result is made in a temporary, so that SSE can still keep an upper half. */
static void narrow_one(struct narrowing *state,
		       const struct instruction *instruction)
{
	struct rewrite *rewrite = state->rewrite;
	const struct fp_instruction *row = fp_row(instruction);
	const struct operand *target = instruction->operands;
	struct operand operands[OPERANDS_MAX];

	memcpy(operands, instruction->operands, sizeof(operands));
	edit_replace(rewrite, instruction);
	state->t = borrow(state, XMM_SIZE);
	state->u = borrow(state, XMM_SIZE);
	if (row->kind != FP_FROM_INTEGER)
		round_inputs(state, instruction, operands);
	if (op_equal(operands, target)) {
		operands[0] = borrow(state, vector_size(target));
		if (is_legacy(instruction))
			emit_fetch(rewrite, operands[0], *target);
	}
	emit_operands(rewrite, instruction->mnemonic, operands,
		      instruction->operand_count);
	if (!fp_is(row, COMPARISONS))
		round_register(state,
			       lanes_of(rewrite, instruction, row->result),
			       operands[0], false);
	if (row->kind != FP_COMPARE)
		deliver(rewrite, instruction, operands[0]);
	temporaries_return(&state->temporaries);
}

static void note_results(struct narrowing *state,
			 const struct instruction *instruction, bool is_site)
{
	struct rewrite *rewrite = state->rewrite;

	for_each_bit(number, instruction->vectors_written)
		state->rounded[number].size = 0;
	if (is_site && !has_kind(instruction, COMPARISONS))
		state->rounded[vector_number(instruction->operands)] =
			lanes_of(rewrite, instruction,
				 fp_row(instruction)->result)
				.simd;
	if (state->at + 1 == block_of(rewrite->code, instruction)->end)
		memset(state->rounded, 0, sizeof(state->rounded));
}

static bool is_too_precise(const struct rewrite *rewrite,
			   const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int element = row->kind == FP_FROM_INTEGER ? row->result :
							      row->input;

	return has_kind(instruction, CHANGED_KINDS) &&
	       format_of(rewrite).bits < (element == 4 ? 24 : 53);
}

static int narrow(struct rewrite *rewrite)
{
	struct narrowing state = { .rewrite = rewrite,
				   .format = format_of(rewrite) };
	const bool *is_site = sites_claim(rewrite, is_too_precise);

	if (!is_site ||
	    temporaries_init(&state.temporaries, rewrite, SCRATCH(rounding)))
		return -ENOMEM;
	array_for_each(instruction, &rewrite->code->instructions) {
		if (is_site[state.at])
			narrow_one(&state, instruction);
		note_results(&state, instruction, is_site[state.at]);
		state.at++;
	}
	temporaries_finish(&state.temporaries);
	return 0;
}

const struct pass precision_pass = {
	.name = "precision",
	.kinds = CHANGED_KINDS | FP_UNREACHED,
	.sequences = X87_SEQUENCES,
	.states_requirements = true,
	.run = narrow,
};
