// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Send each lane of libmvec's vector functions to the scalar function, which --libm
 * can change. gfortran calls them at a plain -O2, but only on x86-64. Each has a
 * variant for old processors that does just this, and the others are made to jump there.
 */
#include "binary/libc/c_library.h"
#include "binary/libc/entries.h"
#include "binary/libc/release.h"
#include "rewrite/x86/passes/libc/routine.h"

static void pick_variants(struct library *library,
			  const struct function *resolver)
{
	struct routine routine = { .pass = library->pass };
	const struct function *variant;

	for_each_instruction(walk, library->binary, resolver) {
		variant = library_variant(library, &walk);
		if (variant &&
		    !function_holds(library->binary, variant, FP_ARITHMETIC))
			routine.callee = variant->address;
	}
	for_each_instruction(walk, library->binary, resolver) {
		variant = library_variant(library, &walk);
		if (variant && routine.callee &&
		    variant->address != routine.callee)
			library_assign(library, variant, routine);
	}
}

static void pick_vector_maths(struct library *library)
{
	enum libm libm = library->arithmetic->of[SETTING_LIBM];

	if (libm == LIBM_NATIVE ||
	    !(library->is_static || is_libmvec(library->binary)) ||
	    (libm_is_a_platforms(libm) && !glibc_is_checked(library->release)))
		return;
	array_for_each(symbol, library_symbols(library))
		if (is_vector_maths(symbol))
			pick_variants(library,
				      library_function(library,
						       symbol->address));
}

static int jump_to_scalar(struct rewrite *rewrite)
{
	uint32_t original = substitute_begin(rewrite);

	if (!original)
		return 0;
	emit(rewrite, JMP,
	     rewrite->is_placebo ?
		     op_label(original) :
		     op_address(rewrite->routine.callee + rewrite->bias));
	label_place(rewrite, original);
	return 0;
}

const struct pass vector_maths_pass = {
	.name = "vector-maths",
	.pick = pick_vector_maths,
	.run = jump_to_scalar,
};
