// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Under the x87 settings glibc is kept from seeing FMA. But on i386 it does use
 * that for fma() itself, whose software would pass on other NaNs.
 */
#include "rewrite/x86/passes/libc/routine.h"

static const struct fma_function {
	const char *name;
	ZydisMnemonic mnemonic;
} functions[] = {
	{ "fma", ZYDIS_MNEMONIC_VFMADD213SD },
	{ "fmaf", ZYDIS_MNEMONIC_VFMADD213SS },
};

static int substitute_fma(struct rewrite *rewrite)
{
	const struct fma_function *function = rewrite->routine.row;
	uint32_t original = substitute_begin(rewrite);

	if (!original)
		return 0;
	emit(rewrite, MOVAPS, REG(XMM3), REG(XMM0));
	emit_mnemonic(rewrite, function->mnemonic, REG(XMM3), REG(XMM1),
		      REG(XMM2));
	substitute_return_number(rewrite, REG(XMM3), original);
	label_place(rewrite, original);
	return 0;
}

static void pick_fma(struct library *library)
{
	if (!__builtin_cpu_supports("fma") ||
	    library->arithmetic->of[SETTING_HIDE_CPU] & FEATURE_FMA)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		library_pick_symbol(library,
				    library_maths_kernel(library,
							 functions[i].name),
				    &functions[i]);
}

const struct pass own_fma_pass = {
	.name = "own-fma",
	.pick = pick_fma,
	.run = substitute_fma,
};
