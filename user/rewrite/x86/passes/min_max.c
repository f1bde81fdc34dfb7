// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --min-max=select. For a < b ? a : b, x86 has minsd, which under --flush gives
 * zero for a subnormal. Other processors compare and then select, and so pass the
 * chosen operand on as it is.
 */
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/list.h"

#define EXTREMES FP_KINDS(FP_MINIMUM, FP_MAXIMUM)

/* That is fmin() inlined, which is one instruction on Arm, and does flush. */
static bool goes_with_nan_test(const struct code *code,
			       const struct instruction *extreme)
{
	const struct block *block = block_of(code, extreme);

	for (uint32_t i = block->first; i < block->end; i++) {
		const struct instruction *other = &code->instructions.items[i];

		if (has_kind(other, FP_KIND(FP_MASK)) &&
		    last_operand(other)->value == COMPARE_UNORDERED)
			return true;
	}
	return false;
}

static void emit_less(struct rewrite *rewrite, bool vex, struct simd lanes,
		      struct operand mask, struct operand a, struct operand b)
{
	ZydisMnemonic compare = fp_mnemonic(FP_MASK, lanes.shape, 0, vex);

	if (vex) {
		emit_mnemonic(rewrite, compare, mask, a, b,
			      op_immediate(COMPARE_LESS));
	} else {
		emit_move(rewrite, vex, mask, a);
		emit_mnemonic(rewrite, compare, mask, b,
			      op_immediate(COMPARE_LESS));
	}
}

static void select_one(struct temporaries *temporaries, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *extreme = instruction_at(rewrite, at);
	const struct fp_instruction *row = fp_row(extreme);
	bool vex = is_vex(extreme);
	struct operand result = extreme->operands[0],
		       a = extreme->operands[vex], b, mask, chosen;
	struct simd lanes = { .shape = fp_shape(row),
			      .size = vector_size(&result) };

	edit_replace(rewrite, extreme);
	b = temporaries_load(temporaries, at, *last_operand(extreme), vex, 0);
	b = op_vector(vector_number(&b), lanes.size);
	mask = temporaries_borrow(temporaries, at, lanes.size, 0, false);
	chosen = temporaries_borrow(temporaries, at, lanes.size, 0, false);
	if (row->kind == FP_MINIMUM)
		emit_less(rewrite, vex, lanes, mask, a, b);
	else
		emit_less(rewrite, vex, lanes, mask, b, a);
	emit_move(rewrite, vex, chosen, a);
	emit_simd(rewrite, vex, XORPS, chosen, b);
	emit_simd(rewrite, vex, ANDPS, chosen, mask);
	emit_simd(rewrite, vex, XORPS, chosen, b);
	if (rewrite->is_placebo)
		emit_copy(rewrite, extreme);
	else if (vex)
		emit_result(rewrite, lanes, result, a, chosen);
	else if (row->is_packed)
		emit_move(rewrite, vex, result, chosen);
	else
		emit_mnemonic(rewrite,
			      row->input == 4 ? ZYDIS_MNEMONIC_MOVSS :
						ZYDIS_MNEMONIC_MOVSD,
			      result, chosen);
	temporaries_return(temporaries);
}

static int select_extremes(struct rewrite *rewrite)
{
	const struct instruction *items = rewrite->code->instructions.items;
	struct temporaries temporaries;

	if (temporaries_init(&temporaries, rewrite, SCRATCH(min_max)))
		return -ENOMEM;
	for (uint32_t i = 0; i < rewrite->code->instructions.count; i++)
		if (has_kind(&items[i], EXTREMES) &&
		    !goes_with_nan_test(rewrite->code, &items[i]) &&
		    rewrite_claim(rewrite, &items[i]))
			select_one(&temporaries, i);
	temporaries_finish(&temporaries);
	return 0;
}

const struct pass min_max_pass = {
	.name = "min-max",
	.kinds = EXTREMES,
	.run = select_extremes,
};
