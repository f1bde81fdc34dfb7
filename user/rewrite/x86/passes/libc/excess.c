// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --libm=x87, for the functions that i386 compiles from the same C as x86-64. They
 * get the x87 pass, as a program's code does. Those that are not listed are in
 * formulas.c, or compute as on x86-64: sin() sets the x87 to 53 bits, and expf()
 * has a variant for SSE2. The x87 pass would wreck them.
 */
#include "rewrite/x86/passes/libc/routine.h"

#define CALL_DEPTH 3

static const char *const names[] = {
	"cbrt",	    "cbrtf",  "cosh",	 "erf",	   "erfc",    "gamma_r",
	"j0",	    "j0f",    "j1",	 "j1f",	   "jn",      "jnf",
	"lgamma_r", "sinh",   "tanh",	 "y0",	   "y0f",     "y1",
	"y1f",	    "yn",     "ynf",	 "cacos",  "cacosf",  "cacosh",
	"cacoshf",  "casin",  "casinf",	 "casinh", "casinhf", "catan",
	"catanf",   "catanh", "catanhf", "ccos",   "ccosf",   "ccosh",
	"ccoshf",   "cexp",   "cexpf",	 "clog",   "clogf",   "clog10",
	"clog10f",  "cpow",   "cpowf",	 "csin",   "csinf",   "csinh",
	"csinhf",   "csqrt",  "csqrtf",	 "ctan",   "ctanf",   "ctanh",
	"ctanhf",
};

/* Before CORRECTLY_ROUNDED_FLOATS. */
static const char *const older_floats[] = {
	"coshf",     "erff",  "erfcf", "gammaf_r",
	"lgammaf_r", "sinhf", "tanf",  "tanhf",
};

/* Its helpers too. What must stay as it is, it calls as an ifunc. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth falls with each level. */
static void pick_with_callees(struct library *library,
			      const struct function *function, int depth)
{
	if (library_has_picked(library, function))
		return;
	library_pick(library, function, NULL);
	for_each_instruction(walk, library->binary, function) {
		const struct function *callee =
			library_callee(library, function, &walk);

		if (callee && depth)
			pick_with_callees(library, callee, depth - 1);
	}
}

static void pick_named(struct library *library, const char *name)
{
	const struct symbol *symbol = library_maths_kernel(library, name);

	if (symbol && symbol->is_ifunc)
		library_pick_symbol(library, symbol, NULL);
	else if (symbol)
		pick_with_callees(library,
				  library_function(library, symbol->address),
				  CALL_DEPTH);
}

static void pick_compiled(struct library *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		pick_named(library, names[i]);
	for (size_t i = 0; i < ARRAY_SIZE(older_floats); i++)
		if (library->release < CORRECTLY_ROUNDED_FLOATS)
			pick_named(library, older_floats[i]);
}

static int follow_rounding(struct rewrite *rewrite)
{
	return x87_rounding_pass.run(rewrite);
}

static int compute_on_x87(struct rewrite *rewrite)
{
	static const struct arithmetic as_gcc = { .of[SETTING_X87] = true };

	return routine_run_as(rewrite, &x87_pass, &as_gcc);
}

const struct pass x87_libm_rounding_pass = {
	.name = "x87-libm-rounding",
	.pick = pick_compiled,
	.run = follow_rounding,
};

const struct pass x87_libm_pass = {
	.name = "x87-libm",
	.pick = pick_compiled,
	.states_requirements = true,
	.run = compute_on_x87,
};
