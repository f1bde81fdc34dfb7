// SPDX-License-Identifier: LGPL-2.1-or-later
/* --fma=split: each FMA becomes a multiplication and a sum. */
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/list.h"

/* x86 has no instruction that adds in even lanes and subtracts in odd ones. */
static struct operand negated_addend(struct temporaries *temporaries,
				     uint32_t at, struct simd simd,
				     struct operand addend)
{
	struct rewrite *rewrite = temporaries->rewrite;
	struct operand negated =
		temporaries_borrow(temporaries, at, simd.size, 0, false);

	emit_move(rewrite, true, negated, op_signs(rewrite, simd));
	emit(rewrite, VXORPS, negated, negated, addend);
	return negated;
}

static void emit_sum(struct temporaries *temporaries, uint32_t at,
		     struct simd simd, struct operand to,
		     struct operand product, struct operand addend)
{
	struct rewrite *rewrite = temporaries->rewrite;

	switch (simd.kind) {
	case FP_FMA:
		if (addend.reg == to.reg)
			emit_as(rewrite, simd, FP_ADD, to, addend, product);
		else
			emit_as(rewrite, simd, FP_ADD, to, product, addend);
		break;
	case FP_FNMA:
		addend = temporaries_load(temporaries, at, addend, true, 0);
		emit_as(rewrite, simd, FP_SUBTRACT, to, addend, product);
		break;
	case FP_FNMS:
		emit(rewrite, VXORPS, product, product,
		     op_signs(rewrite, simd));
		/* fall through */
	case FP_FMS:
		emit_as(rewrite, simd, FP_SUBTRACT, to, product, addend);
		break;
	case FP_FMSUBADD:
		addend = negated_addend(temporaries, at, simd, addend);
		/* fall through */
	default:
		emit_as(rewrite, simd, FP_ADD_ALTERNATING, to, product, addend);
	}
}

static void split_one(struct temporaries *temporaries, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *fma = instruction_at(rewrite, at);
	struct simd simd = simd_classify(fma);
	const uint8_t *role = simd_fma_roles(simd);
	struct operand result = fma->operands[0], product = result,
		       sum = result;
	struct operand addend = fma->operands[role[2]];
	bool accumulates = addend.reg == result.reg;
	/* A scalar sum takes its upper lanes from its left operand. */
	bool addend_is_left = simd.kind == FP_FNMA ||
			      (simd.kind == FP_FMA && accumulates);
	bool merges = simd_is_scalar(simd) && addend_is_left != accumulates;
	struct operand saved =
		op_thread(SCRATCH(placebo.fma), MAX(simd.size, 16));

	edit_replace(rewrite, fma);
	if (rewrite->is_placebo)
		emit_move(rewrite, true, saved, result);
	if (accumulates || merges)
		product = temporaries_borrow(temporaries, at, simd.size, 0,
					     false);
	if (merges)
		sum = product;
	emit_as(rewrite, simd, FP_MULTIPLY, product, fma->operands[role[0]],
		fma->operands[role[1]]);
	emit_sum(temporaries, at, simd, sum, product, addend);
	if (merges)
		emit_result(rewrite, simd, result, result, sum);
	temporaries_return(temporaries);
	if (rewrite->is_placebo) {
		emit_move(rewrite, true, result, saved);
		emit_copy(rewrite, fma);
	}
}

static int split(struct rewrite *rewrite)
{
	const struct instruction *items = rewrite->code->instructions.items;
	struct temporaries temporaries;

	if (temporaries_init(&temporaries, rewrite, SCRATCH(fma)))
		return -ENOMEM;
	for (uint32_t i = 0; i < rewrite->code->instructions.count; i++)
		if (simd_is_fma(simd_classify(&items[i])) &&
		    rewrite_claim(rewrite, &items[i]))
			split_one(&temporaries, i);
	temporaries_finish(&temporaries);
	return 0;
}

const struct pass split_pass = {
	.name = "split",
	.kinds = FP_FUSED,
	.run = split,
};
