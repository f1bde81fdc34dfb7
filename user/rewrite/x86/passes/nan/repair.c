// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turn the NaN that x86 gives into the one that a member of --nan asks for. */
#include <float.h>

#include "rewrite/x86/passes/nan/chains.h"

static uint64_t positive_nan(struct simd lanes)
{
	return simd_element_size(lanes) == 4 ? POSITIVE_NAN_FLOAT :
					       POSITIVE_NAN;
}

void emit_find_nans(struct rewrite *rewrite, bool vex, struct simd lanes,
		    struct operand mask, struct operand value)
{
	ZydisMnemonic compare = fp_mnemonic(FP_MASK, lanes.shape, 0, vex);
	struct operand unordered = op_immediate(COMPARE_UNORDERED);

	if (vex) {
		emit_mnemonic(rewrite, compare, mask, value, value, unordered);
	} else {
		emit_move(rewrite, vex, mask, value);
		emit_mnemonic(rewrite, compare, mask, mask, unordered);
	}
}

/* In the lanes where @mask has them, flip those of @bits in @end's result. */
static void emit_flip(struct chains *chains, const struct nan_operation *end,
		      struct operand mask, uint64_t bits)
{
	struct rewrite *rewrite = chains->rewrite;
	bool vex = is_vex(end->instruction);

	emit_simd(rewrite, vex, PAND, mask,
		  op_lanes(rewrite, end->result,
			   rewrite->is_placebo ? 0 : bits));
	emit_simd(rewrite, vex, PXOR, end->instruction->operands[0], mask);
}

static void borrow_masks(struct chains *chains, const struct nan_operation *end,
			 struct operand masks[2])
{
	uint32_t avoid = vector_bit(&end->instruction->operands[0]);

	for (uint32_t i = end->first_home; i < end->end_home; i++)
		avoid |= vector_bit(&chains->homes.items[i]);
	for (int k = 0; k < 2; k++)
		masks[k] = temporaries_borrow(&chains->temporaries,
					      end->tested_at, end->result.size,
					      avoid, true);
}

/* @mask = the lanes of @value that hold x86's default NaN. */
static void emit_find_default(struct rewrite *rewrite, bool vex,
			      struct simd lanes, struct operand mask,
			      struct operand value)
{
	struct operand nan = op_lanes(
		rewrite, lanes, positive_nan(lanes) | simd_sign_bit(lanes));

	emit_move(rewrite, vex, mask, value);
	if (simd_element_size(lanes) == 4)
		emit_simd(rewrite, vex, PCMPEQD, mask, nan);
	else
		emit_simd(rewrite, vex, PCMPEQQ, mask, nan);
}

/* Clear the sign of x86's default NaN, unless an input was already that NaN. */
static void make_positive(struct chains *chains,
			  const struct nan_operation *end, uint32_t done)
{
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], masks[2];
	bool vex = is_vex(end->instruction), made = false;

	/* A NaN that is only passed on waits for nothing here. */
	emit_simd_unary(rewrite, vex, PTEST, result,
			op_signs(rewrite, end->result));
	emit(rewrite, JZ, op_label(done));

	borrow_masks(chains, end, masks);
	emit_find_default(rewrite, vex, end->result, masks[made], result);
	for (uint32_t i = end->first_home; i < end->end_home; i++) {
		emit_find_default(rewrite, vex, end->result, masks[!made],
				  chains->homes.items[i]);
		emit_simd(rewrite, vex, PANDN, masks[!made], masks[made]);
		made = !made;
	}
	emit_flip(chains, end, masks[made], simd_sign_bit(end->result));
}

static void make_canonical(struct chains *chains,
			   const struct nan_operation *end, uint32_t done)
{
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], masks[2];
	uint64_t others = ~positive_nan(end->result);
	bool vex = is_vex(end->instruction);

	emit_simd_unary(rewrite, vex, PTEST, result,
			op_lanes(rewrite, end->result, others));
	emit(rewrite, JZ, op_label(done));

	borrow_masks(chains, end, masks);
	emit_find_nans(rewrite, vex, end->result, masks[0], result);
	emit_simd(rewrite, vex, PAND, masks[0], result);
	emit_flip(chains, end, masks[0], others);
}

/* Take back the quiet bit that widening has set. */
static void make_signalling(struct chains *chains,
			    const struct nan_operation *end, uint32_t done)
{
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], masks[2];
	bool vex = is_vex(end->instruction);

	/* The test may have been shared with another result. */
	emit_comparison(rewrite, vex, end->result, result, result);
	emit(rewrite, JNP, op_label(done));

	borrow_masks(chains, end, masks);
	emit_move(rewrite, vex, masks[0], chains->homes.items[end->first_home]);
	emit_simd(rewrite, vex, PSLLQ, masks[0],
		  op_immediate(DBL_MANT_DIG - FLT_MANT_DIG));
	emit_simd(rewrite, vex, PXOR, masks[0], result);
	emit_flip(chains, end, masks[0], UINT64_C(1) << (DBL_MANT_DIG - 2));
}

void nan_repair(struct chains *chains, const struct nan_operation *end)
{
	uint32_t done = label_new(chains->rewrite);

	if (chains->rules & NAN_CANONICAL)
		make_canonical(chains, end, done);
	else if (keeps_signalling(chains, end->simd))
		make_signalling(chains, end, done);
	else
		make_positive(chains, end, done);
	temporaries_return(&chains->temporaries);
	label_place(chains->rewrite, done);
}
