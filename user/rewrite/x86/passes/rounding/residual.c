// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Round at random from the residual: the exact result less the rounded one, which an
 * error-free transformation gives. Its sign tells where the other neighbour lies,
 * and its size how near that is. A step of one in the result's bits leads there.
 *
 * For numbers of moderate size this raises no exception that the instruction has not,
 * but for "inexact" after an exact FMA of an inexact product. Other numbers take a
 * careful path, which hides its exceptions and scales what would underflow.
 */
#include "rewrite/x86/passes/rounding/controls.h"
#include "rewrite/x86/passes/rounding/random.h"

#define COMPARE_NOT_EQUAL_QUIETLY 12
#define COMPARE_LESS_QUIETLY 17

/* What each instruction comes to once signs and lanes have been put in order. */
enum form {
	FORM_SUM, /* a + b */
	FORM_PRODUCT, /* a * b */
	FORM_FUSED, /* a * b + c */
	FORM_QUOTIENT, /* a / b */
	FORM_ROOT, /* of a */
	FORM_NARROWED, /* a, as a float */
};

struct rounded_operation {
	struct rewrite *rewrite;
	struct lanes lanes; /* of the result */
	struct lanes input_lanes;
	enum fp_kind kind;
	enum form form;
	unsigned int draw;
	/* Copies of the inputs. The residual takes the place of @a. */
	struct operand a, b, c;
	struct operand result, t, u;
};

static enum form form_of(enum fp_kind kind)
{
	switch (kind) {
	case FP_MULTIPLY:
		return FORM_PRODUCT;
	case FP_DIVIDE:
		return FORM_QUOTIENT;
	case FP_ROOT:
		return FORM_ROOT;
	case FP_NARROW:
		return FORM_NARROWED;
	default:
		return FP_KIND(kind) & FP_FUSED ? FORM_FUSED : FORM_SUM;
	}
}

static void negate(const struct rounded_operation *op, struct operand x)
{
	emit(op->rewrite, VXORPS, x, x, op_signs(op->rewrite, op->lanes.simd));
}

/* Every other lane, starting with lane @first. */
static void negate_alternately(const struct rounded_operation *op,
			       struct operand x, unsigned int first)
{
	unsigned int element = simd_element_size(op->lanes.simd);
	uint8_t signs[ZMM_SIZE] = { 0 };

	for (unsigned int lane = first; lane * element < ZMM_SIZE; lane += 2)
		signs[(lane + 1) * element - 1] = 0x80;
	emit(op->rewrite, VXORPS, x, x,
	     op_constant(op->rewrite, signs, op->lanes.simd.size));
}

/* The even lanes of both inputs go to a, and the odd ones to b. */
static void pair_neighbours(const struct rounded_operation *op)
{
	struct rewrite *rewrite = op->rewrite;

	if (are_floats(op->lanes)) {
		emit(rewrite, VSHUFPS, op->t, op->a, op->b, op_immediate(0x88));
		emit(rewrite, VSHUFPS, op->b, op->a, op->b, op_immediate(0xdd));
	} else {
		emit(rewrite, VUNPCKLPD, op->t, op->a, op->b);
		emit(rewrite, VUNPCKHPD, op->b, op->a, op->b);
	}
	emit(rewrite, VMOVAPS, op->a, op->t);
}

static void normalise(const struct rounded_operation *op)
{
	enum fp_kind kind = op->kind;

	if (kind == FP_ADD_HORIZONTAL || kind == FP_SUBTRACT_HORIZONTAL)
		pair_neighbours(op);
	if (kind == FP_SUBTRACT || kind == FP_SUBTRACT_HORIZONTAL)
		negate(op, op->b);
	if (kind == FP_FNMA || kind == FP_FNMS)
		negate(op, op->a);
	if (kind == FP_FMS || kind == FP_FNMS)
		negate(op, op->c);
	if (kind == FP_ADD_ALTERNATING)
		negate_alternately(op, op->b, 0);
	if (kind == FP_FMADDSUB || kind == FP_FMSUBADD)
		negate_alternately(op, op->c, kind == FP_FMSUBADD);
}

/* Go to @careful unless each lane of @x is within 2^±@limit, a power of two. */
static void require_moderate(const struct rounded_operation *op,
			     struct operand x, int limit, uint32_t careful)
{
	struct lanes lanes = op->lanes;
	uint64_t beyond = (simd_sign_bit(lanes.simd) - 1) &
			  -exponent_step(lanes, 2 * limit);

	emit_integers(lanes, VPSUB, op->t, x,
		      op_each(lanes, power_of_two(lanes, 1 - limit)));
	/* Zeros are common, and harmless unless something is divided by them. */
	if (op->form != FORM_QUOTIENT && op->form != FORM_ROOT) {
		emit_integers(lanes, VPCMPEQ, op->u, x, op_each(lanes, 0));
		emit(op->rewrite, VPANDN, op->t, op->u, op->t);
	}
	emit(op->rewrite, VPTEST, op->t, op_each(lanes, beyond));
	emit(op->rewrite, JNZ, op_label(careful));
}

/* Where two of the numbers are multiplied, each gets half of the range. */
static void check_sizes(const struct rounded_operation *op, uint32_t careful)
{
	bool multiplies = op->form == FORM_FUSED || op->form == FORM_QUOTIENT ||
			  op->form == FORM_ROOT;
	int limit = (greatest_exponent(op->lanes) + 1) / (multiplies ? 4 : 2);

	require_moderate(op, op->result, limit, careful);
	if (op->form == FORM_FUSED)
		require_moderate(op, op->a, limit, careful);
	if (op->form == FORM_FUSED || op->form == FORM_QUOTIENT)
		require_moderate(op, op->b, limit, careful);
}

/* Knuth's TwoSum. */
static void residual_of_sum(const struct rounded_operation *op)
{
	emit_numbers(op->lanes, FP_SUBTRACT, op->t, op->result, op->a);
	emit_numbers(op->lanes, FP_SUBTRACT, op->b, op->b, op->t);
	emit_numbers(op->lanes, FP_SUBTRACT, op->t, op->result, op->t);
	emit_numbers(op->lanes, FP_SUBTRACT, op->a, op->a, op->t);
	emit_numbers(op->lanes, FP_ADD, op->a, op->a, op->b);
}

/* TwoSum splits result - c into t + u, and what is left is a * b - t - u. */
static void residual_of_fused(const struct rounded_operation *op)
{
	emit_numbers(op->lanes, FP_SUBTRACT, op->t, op->result, op->c);
	emit_numbers(op->lanes, FP_SUBTRACT, op->u, op->t, op->result);
	emit_numbers(op->lanes, FP_ADD, op->c, op->c, op->u);
	emit_numbers(op->lanes, FP_SUBTRACT, op->u, op->t, op->u);
	emit_numbers(op->lanes, FP_SUBTRACT, op->u, op->result, op->u);
	emit_numbers(op->lanes, FP_SUBTRACT, op->u, op->u, op->c);
	emit_fused(op->lanes, FP_FMS, ORDER_213, op->a, op->b, op->t);
	emit_numbers(op->lanes, FP_SUBTRACT, op->a, op->a, op->u);
}

static void residual_of_narrowed(const struct rounded_operation *op)
{
	struct operand exact = op_resized(op->input_lanes, op->a);
	struct operand rounded = op_resized(op->input_lanes, op->b);

	emit_conversion(op->lanes, FP_WIDEN, rounded, op->result);
	emit_numbers(op->input_lanes, FP_SUBTRACT, exact, exact, rounded);
	emit_conversion(op->input_lanes, FP_NARROW, op->a, exact);
}

static void find_residual(const struct rounded_operation *op)
{
	struct lanes lanes = op->lanes;

	switch (op->form) {
	case FORM_SUM:
		residual_of_sum(op);
		break;
	case FORM_PRODUCT:
		emit_fused(lanes, FP_FMS, ORDER_213, op->a, op->b, op->result);
		break;
	case FORM_FUSED:
		residual_of_fused(op);
		break;
	case FORM_QUOTIENT:
		emit_fused(lanes, FP_FNMA, ORDER_231, op->a, op->result, op->b);
		emit_numbers(lanes, FP_DIVIDE, op->a, op->a, op->b);
		break;
	case FORM_ROOT:
		emit_fused(lanes, FP_FNMA, ORDER_231, op->a, op->result,
			   op->result);
		emit_numbers(lanes, FP_ADD, op->b, op->result, op->result);
		emit_numbers(lanes, FP_DIVIDE, op->a, op->a, op->b);
		break;
	case FORM_NARROWED:
		residual_of_narrowed(op);
	}
}

/*
 * Leave in a any number that has the residual's sign, or is zero with it. That
 * spares a quotient or a root its second division, and a sum one step of four.
 */
static void find_side(const struct rounded_operation *op)
{
	struct lanes lanes = op->lanes;

	switch (op->form) {
	case FORM_SUM:
		/* One of the two is exact, and rounding cannot turn the other. */
		emit_numbers(lanes, FP_SUBTRACT, op->t, op->result, op->a);
		emit_numbers(lanes, FP_SUBTRACT, op->u, op->result, op->b);
		emit_numbers(lanes, FP_SUBTRACT, op->b, op->b, op->t);
		emit_numbers(lanes, FP_SUBTRACT, op->a, op->a, op->u);
		emit_numbers(lanes, FP_ADD, op->a, op->a, op->b);
		break;
	case FORM_QUOTIENT:
		emit_fused(lanes, FP_FNMA, ORDER_231, op->a, op->result, op->b);
		emit(op->rewrite, VPAND, op->b, op->b,
		     op_signs(op->rewrite, lanes.simd));
		emit(op->rewrite, VPXOR, op->a, op->a, op->b);
		break;
	case FORM_ROOT:
		emit_fused(lanes, FP_FNMA, ORDER_231, op->a, op->result,
			   op->result);
		break;
	default:
		find_residual(op);
	}
}

static struct operand op_scale(const struct rounded_operation *op)
{
	return op_thread(SCRATCH(rounding_scale), register_size(op->lanes));
}

static struct operand op_unscaled(const struct rounded_operation *op)
{
	return op_thread(SCRATCH(rounding_result), register_size(op->lanes));
}

/* Set the lanes of @mask in which the residual of a number like @x is normal. */
static void find_large(const struct rounded_operation *op, struct operand mask,
		       struct operand x)
{
	struct lanes lanes = op->lanes;

	emit(op->rewrite, VPAND, mask, x, op_magnitudes(lanes));
	emit_integers(
		lanes, VPCMPGT, mask, mask,
		op_each(lanes,
			power_of_two(lanes, are_floats(lanes) ? -75 : -900)));
}

/* The factor lifts the smallest residual into range, and overflows nothing. */
static void scale_small_lanes(const struct rounded_operation *op)
{
	struct lanes lanes = op->lanes;
	struct operand factor = op->t;

	find_large(op, factor, op->result);
	if (op->form == FORM_QUOTIENT || op->form == FORM_ROOT) {
		find_large(op, op->u, op->a);
		emit(op->rewrite, VPAND, factor, factor, op->u);
	}
	emit(op->rewrite, VPANDN, factor, factor,
	     op_each(lanes,
		     exponent_step(lanes, are_floats(lanes) ? 50 : 200)));
	emit_integers(lanes, VPADD, factor, factor,
		      op_each(lanes, power_of_two(lanes, 0)));
	emit(op->rewrite, VMOVUPS, op_scale(op), factor);
	emit(op->rewrite, VMOVUPS, op_unscaled(op), op->result);
	emit_numbers(lanes, FP_MULTIPLY, op->result, op->result, factor);
	if (op->form == FORM_NARROWED) {
		struct operand a = op_resized(op->input_lanes, op->a);
		struct operand wide = op_resized(op->input_lanes, op->b);

		emit_conversion(lanes, FP_WIDEN, wide, factor);
		emit_numbers(op->input_lanes, FP_MULTIPLY, a, a, wide);
		return;
	}
	emit_numbers(lanes, FP_MULTIPLY, op->a, op->a, factor);
	if (op->form == FORM_ROOT)
		emit_numbers(lanes, FP_MULTIPLY, op->a, op->a, factor);
	if (op->form == FORM_SUM)
		emit_numbers(lanes, FP_MULTIPLY, op->b, op->b, factor);
	if (op->form == FORM_FUSED)
		emit_numbers(lanes, FP_MULTIPLY, op->c, op->c, factor);
}

/* No residual is less than a zero or a NaN, and that of an infinity is neither. */
static void spare_special_results(const struct rounded_operation *op,
				  struct operand inexact)
{
	emit(op->rewrite, VPAND, op->t, op->a, op_magnitudes(op->lanes));
	emit(op->rewrite, VPAND, op->u, op->result, op_magnitudes(op->lanes));
	emit_numbers(op->lanes, FP_MASK, op->t, op->t, op->u,
		     op_immediate(COMPARE_LESS_QUIETLY));
	emit(op->rewrite, VPAND, inexact, inexact, op->t);
	emit(op->rewrite, VMOVUPS, op->result, op_unscaled(op));
}

/* Leave in t what to subtract from the result's bits: 1, -1, or 0 if it is exact. */
static void find_step(const struct rounded_operation *op, bool is_careful)
{
	struct lanes lanes = op->lanes;
	struct operand inexact = op->b, step = op->t;

	emit_numbers(lanes, FP_MASK, inexact, op->a,
		     op_numbers(lanes, op_each(lanes, 0)),
		     op_immediate(COMPARE_NOT_EQUAL_QUIETLY));
	if (simd_is_scalar(lanes.simd))
		emit(op->rewrite, VPAND, inexact, inexact,
		     op_each(lanes, UINT64_MAX));
	if (is_careful)
		spare_special_results(op, inexact);
	emit(op->rewrite, VPXOR, step, op->a, op->result);
	emit_integers(lanes, VPCMPGT, step, step, op_each(lanes, UINT64_MAX));
	emit(op->rewrite, VPOR, step, step, op_each(lanes, 1));
	emit(op->rewrite, VPAND, step, step, inexact);
}

/* Turn the random bits in u into a mask: is the residual beyond so much of the gap? */
static void weigh_chance(const struct rounded_operation *op, bool is_careful)
{
	struct lanes lanes = op->lanes;
	struct operand gap = op->b, part = op->u;
	struct operand scale = op_numbers(lanes, op_scale(op));
	uint64_t one = power_of_two(lanes, 0);

	emit_integers(lanes, VPSRL, part, part,
		      op_immediate(8 * simd_element_size(lanes.simd) -
				   fraction_bits(lanes)));
	emit(op->rewrite, VPOR, part, part, op_each(lanes, one));
	emit_numbers(lanes, FP_SUBTRACT, part, part,
		     op_numbers(lanes, op_each(lanes, one - 1)));
	emit_integers(lanes, VPSUB, gap, op->result, op->t);
	if (is_careful) {
		emit_numbers(lanes, FP_MULTIPLY, gap, gap, scale);
		emit_fused(lanes, FP_FNMA, ORDER_231, gap, op->result, scale);
	} else {
		emit_numbers(lanes, FP_SUBTRACT, gap, gap, op->result);
	}
	emit_numbers(lanes, FP_MULTIPLY, part, part, gap);
	/* They have the same sign, so their bits compare as their sizes do. */
	emit_integers(lanes, VPCMPGT, part, op->a, part);
}

/*
 * Leave in t a step to either neighbour, and in u a mask: is the exact result on
 * that side? The step does not depend on the residual, so little waits for that.
 */
static void draw_side(const struct rounded_operation *op)
{
	struct rewrite *rewrite = op->rewrite;
	struct lanes lanes = op->lanes;

	find_side(op);
	generator_draw(rewrite, op->draw, op->u);
	emit_integers(lanes, VPCMPGT, op->t, op->u, op_each(lanes, UINT64_MAX));
	emit(rewrite, VPOR, op->t, op->t, op_each(lanes, 1));
	emit(rewrite, VPXOR, op->u, op->u, op->result);
	emit(rewrite, VPAND, op->u, op->u, op_signs(rewrite, lanes.simd));
	emit(rewrite, VPXOR, op->u, op->u, op->a);
	emit_integers(lanes, VPCMPGT, op->u, op->u, op_each(lanes, 0));
}

static bool is_stochastic(const struct rounded_operation *op)
{
	return op->rewrite->arithmetic->of[SETTING_ROUND] == ROUND_STOCHASTIC;
}

/* Leave in t the step towards the exact result, and in u a mask: is it taken? */
static void draw_chance(const struct rounded_operation *op, bool is_careful)
{
	find_residual(op);
	find_step(op, is_careful);
	generator_draw(op->rewrite, op->draw, op->u);
	if (is_stochastic(op))
		weigh_chance(op, is_careful);
	else
		emit_integers(op->lanes, VPCMPGT, op->u, op->u,
			      op_each(op->lanes, UINT64_MAX));
}

static void correct(const struct rounded_operation *op, bool is_careful)
{
	struct rewrite *rewrite = op->rewrite;

	if (is_careful || is_stochastic(op))
		draw_chance(op, is_careful);
	else
		draw_side(op);
	emit(rewrite, VPAND, op->t, op->t,
	     rewrite->is_placebo ? op_each(op->lanes, 0) : op->u);
	emit_integers(op->lanes, VPSUB, op->t, op->result, op->t);
	emit_result(rewrite, op->lanes.simd, op->result, op->result, op->t);
}

static void correct_either_way(const struct rounded_operation *op,
			       uint16_t flags_live)
{
	struct rewrite *rewrite = op->rewrite;
	uint32_t careful = label_new(rewrite), done = label_new(rewrite);

	normalise(op);
	flags_save(rewrite, flags_live);
	check_sizes(op, careful);
	correct(op, false);
	label_place(rewrite, done);
	flags_restore(rewrite, flags_live);

	edit_cold_begin(rewrite, careful);
	controls_hush(rewrite, op->u);
	scale_small_lanes(op);
	correct(op, true);
	controls_unhush(rewrite);
	edit_cold_end(rewrite, op_label(done));
}

/* The last first, as only that can fault. */
static void copy_inputs(const struct rounded_operation *op,
			const struct instruction *instruction)
{
	const struct operand *last = last_operand(instruction);
	struct operand copies[OPERANDS_MAX];
	const uint8_t *role;

	if (FP_KIND(op->kind) & FP_UNARY) {
		emit_fetch(op->rewrite, op_resized(op->input_lanes, op->a),
			   *last);
	} else if (op->form != FORM_FUSED) {
		emit_fetch(op->rewrite, op->b, *last);
		emit_fetch(op->rewrite, op->a, last[-1]);
	} else {
		role = simd_fma_roles(simd_classify(instruction));
		copies[role[0]] = op->a;
		copies[role[1]] = op->b;
		copies[role[2]] = op->c;
		for (unsigned int i = 3; i--;)
			emit_fetch(op->rewrite, copies[i],
				   instruction->operands[i]);
	}
}

void residual_round(struct random_rounding *state,
		    const struct instruction *instruction)
{
	struct rewrite *rewrite = state->rewrite;
	struct temporaries *temporaries = &state->temporaries;
	const struct fp_instruction *row = fp_row(instruction);
	uint32_t at = instruction - rewrite->code->instructions.items;
	struct rounded_operation op = {
		.rewrite = rewrite,
		.lanes = lanes_of(rewrite, instruction, row->result),
		.input_lanes = lanes_of(rewrite, instruction, row->input),
		.kind = row->kind,
		.form = form_of(row->kind),
		.draw = state->draws++,
	};
	unsigned int size = register_size(op.lanes);
	struct operand target = op_resized(op.lanes, instruction->operands[0]);
	bool is_in_place = !keeps_upper_half(state, instruction);

	edit_before(rewrite, instruction);
	op.u = temporaries_borrow(temporaries, at, size, ~LOW_VECTORS, false);
	op.t = temporaries_borrow(temporaries, at, size, 0, false);
	op.a = temporaries_borrow(temporaries, at, size, 0, false);
	op.b = temporaries_borrow(temporaries, at, size, 0, false);
	/* No FMA is SSE, so this one is free for either use. */
	if (op.form == FORM_FUSED || !is_in_place)
		op.c = temporaries_borrow(temporaries, at, size, 0, false);
	op.result = is_in_place ? target : op.c;
	copy_inputs(&op, instruction);

	edit_after(rewrite, instruction);
	if (!is_in_place)
		emit(rewrite, VMOVAPS, op.result, target);
	correct_either_way(&op, instruction->flags_live);
	if (!is_in_place)
		emit(rewrite, MOVAPS, target, op.result);
	temporaries_return(temporaries);
}
