// SPDX-License-Identifier: LGPL-2.1-or-later
/* The passes in their order, and the setting that asks for each. */
#include "rewrite/x86/passes/list.h"

/*
 * Fusion needs the compiler's own blocks, and the NaN passes must see the
 * arithmetic that it makes. The x87 pass and the substitutes for whole functions
 * are last, since the others do not understand their output. A pass that several
 * settings ask for has a row for each.
 */
static const struct {
	const struct pass *pass;
	struct condition when;
} all_passes[] = {
	{ &hide_cpu_pass, { .id = SETTING_HIDE_CPU } },
	{ &plain_libm_pass, { .id = SETTING_X87 } },
	{ &plain_libm_pass, { SETTING_LIBM, LIBM_UNFUSED } },
	{ &plain_libm_pass, { SETTING_LIBM, LIBM_X87 } },
	{ &split_pass, { SETTING_FMA, FMA_SPLIT } },
	{ &fuse_pass, { SETTING_FMA, FMA_FUSE } },
	{ &fused_libm_pass, { SETTING_LIBM, LIBM_FUSED } },
	{ &gamma_product_pass, { SETTING_LIBM, LIBM_FUSED } },
	{ &gamma_product_pass, { SETTING_LIBM, LIBM_UNFUSED } },
	{ &maths_calls_pass, { SETTING_LIBM, LIBM_UP } },
	{ &maths_calls_pass, { SETTING_LIBM, LIBM_DOWN } },
	{ &maths_calls_pass, { SETTING_LIBM, LIBM_RANDOM } },
	{ &long_double_pass, { SETTING_LONG_DOUBLE, 64 } },
	{ &printing_pass, { SETTING_LONG_DOUBLE, 64 } },
	{ &min_max_pass, { SETTING_MIN_MAX, MIN_MAX_SELECT } },
	{ &convert_pass, { .id = SETTING_CONVERT } },
	{ &nan_pass, { .id = SETTING_NAN } },
	{ &nan_x87_pass, { .id = SETTING_NAN } },
	{ &random_pass, { .id = SETTING_ROUND } },
	{ &precision_pass, { .id = SETTING_PRECISION } },
	{ &local_pass, { .id = SETTING_MXCSR } },
	{ &x87_rounding_pass, { .id = SETTING_X87 } },
	{ &x87_pass, { .id = SETTING_X87 } },
	{ &x87_libm_rounding_pass, { SETTING_LIBM, LIBM_X87 } },
	{ &x87_libm_pass, { SETTING_LIBM, LIBM_X87 } },
	{ &own_fma_pass, { .id = SETTING_X87 } },
	{ &formulas_pass, { SETTING_LIBM, LIBM_X87 } },
	{ &nudge_pass, { SETTING_LIBM, LIBM_UP } },
	{ &nudge_pass, { SETTING_LIBM, LIBM_DOWN } },
	{ &nudge_pass, { SETTING_LIBM, LIBM_RANDOM } },
	{ &vector_maths_pass, { .id = SETTING_LIBM } },
	{ &twins_pass, { SETTING_LONG_DOUBLE, 64 } },
	{ &no_traps_pass, { SETTING_FEENABLEEXCEPT, FEENABLEEXCEPT_FAILS } },
};

_Static_assert(ARRAY_SIZE(all_passes) + 2 <= PASSES_MAX,
	       "leave room for two more");

void passes_select(struct pass_list *list, const struct arithmetic *arithmetic)
{
	list->before_evex = &unmask_pass;
	list->after_evex = &legalise_pass;
	for (size_t i = 0; i < ARRAY_SIZE(all_passes); i++)
		if (arithmetic_meets(arithmetic, all_passes[i].when) &&
		    (!list->count ||
		     list->passes[list->count - 1] != all_passes[i].pass))
			list->passes[list->count++] = all_passes[i].pass;
}

static int copy_everything(struct rewrite *rewrite)
{
	array_for_each(block, &rewrite->code->blocks) {
		const struct instruction *first =
			block_first(rewrite->code, block);

		/* No real pass changes a block too short for a jump. */
		if (block_last(rewrite->code, block)->address >=
		    first->address + 4)
			edit_before(rewrite, first);
	}
	return 0;
}

const struct pass copy_pass = {
	.name = "copy",
	.every_function = true,
	.reaches_c_library = true,
	.run = copy_everything,
};
