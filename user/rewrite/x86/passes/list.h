/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_LIST_H
#define FPMODE_REWRITE_X86_PASSES_LIST_H

#include "rewrite/x86/copier.h"

extern const struct pass unmask_pass, legalise_pass;
extern const struct pass hide_cpu_pass, plain_libm_pass, split_pass, fuse_pass,
	long_double_pass, min_max_pass, convert_pass, nan_pass, nan_x87_pass,
	x87_rounding_pass, x87_pass;
extern const struct pass random_pass, precision_pass, local_pass;

/* These pick functions of the C library; see library.h. */
extern const struct pass fused_libm_pass, gamma_product_pass,
	x87_libm_rounding_pass, x87_libm_pass, own_fma_pass, formulas_pass,
	maths_calls_pass, nudge_pass, printing_pass, twins_pass,
	vector_maths_pass, no_traps_pass;

/* Comes last for a debugger, and completes rewrite_displaced(). */
extern const struct pass losses_pass;

/* Copies every function and changes nothing: a test of the copier. */
extern const struct pass copy_pass;

/* Append the passes that @arithmetic asks for. */
void passes_select(struct pass_list *list, const struct arithmetic *arithmetic);

#endif
