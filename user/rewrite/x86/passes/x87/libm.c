// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * On i386 some maths functions are one x87 instruction, and return its result
 * unrounded. The library here is called as usual and its result stands. But the
 * long result is worked out first and offered, as a rewritten callee would offer
 * it, so the caller takes it only if it rounds to what the library returns.
 */
#include <string.h>

#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/x87/machine.h"

enum formula {
	ARCTANGENT,
	ARCTANGENT_OF_PAIR,
	ARCSINE,
	ARCCOSINE,
	LOGARITHM,
	LOGARITHM_2,
	LOGARITHM_10,
};

static const struct maths_function {
	const char *name;
	uint8_t formula, width;
} functions[] = {
	{ "atan", ARCTANGENT, DOUBLE },
	{ "atanf", ARCTANGENT, FLOAT },
	{ "atan2", ARCTANGENT_OF_PAIR, DOUBLE },
	{ "atan2f", ARCTANGENT_OF_PAIR, FLOAT },
	{ "asin", ARCSINE, DOUBLE },
	{ "asinf", ARCSINE, FLOAT },
	{ "acos", ARCCOSINE, DOUBLE },
	{ "acosf", ARCCOSINE, FLOAT },
	{ "log", LOGARITHM, DOUBLE },
	{ "log2", LOGARITHM_2, DOUBLE },
	{ "log10", LOGARITHM_10, DOUBLE },
	{ "log10f", LOGARITHM_10, FLOAT },
};

static const struct maths_function *callee_of(const struct rewrite *rewrite,
					      const struct instruction *call)
{
	const char *name = callee_name(rewrite, call);

	for (size_t i = 0; name && i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return &functions[i];
	return NULL;
}

/* Push the square root of 1 - x * x. A float's square is exact. */
static void push_cosine(struct translator *t, struct operand x)
{
	if (x.size == CELL_SIZE) {
		put(t, FLD, x);
		put(t, FMUL, x);
		put(t, FLD1);
		put(t, FSUBRP, op_stack(1), op_stack(0));
	} else {
		put(t, FLD1);
		put(t, FSUB, x);
		put(t, FLD1);
		put(t, FADD, x);
		put(t, FMULP, op_stack(1), op_stack(0));
	}
	put(t, FSQRT);
	put(t, FABS);
}

static void push_result(struct translator *t, const struct maths_function *what)
{
	static const ZydisMnemonic scales[] = {
		[LOGARITHM] = ZYDIS_MNEMONIC_FLDLN2,
		[LOGARITHM_2] = ZYDIS_MNEMONIC_FLD1,
		[LOGARITHM_10] = ZYDIS_MNEMONIC_FLDLG2,
	};
	struct operand x = cell_home(t, 0, what->width);

	if (what->formula >= LOGARITHM)
		put_mnemonic(t, scales[what->formula]);
	if (what->formula == ARCCOSINE)
		push_cosine(t, x);
	put(t, FLD, x);
	if (what->formula == ARCSINE)
		push_cosine(t, x);
	if (what->formula == ARCTANGENT)
		put(t, FLD1);
	if (what->formula == ARCTANGENT_OF_PAIR)
		put(t, FLD, cell_home(t, VECTOR_CELLS, what->width));
	if (what->formula >= LOGARITHM)
		put(t, FYL2X);
	else
		put(t, FPATAN);
}

bool libm_offer_result(struct translator *t, const struct instruction *call)
{
	const struct maths_function *what = callee_of(t->rewrite, call);

	if (!what || is_stored_at_once(t->facts, what->width) ||
	    !rewrite_claim(t->rewrite, call))
		return false;
	push_result(t, what);
	placebo_round(t, what->width);
	result_offer_top(t, what->width);
	return true;
}
