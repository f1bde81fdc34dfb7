// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --long-double=64 in the C library. Where a long double is a double, sinl() is
 * another name of sin(). Here it converts its arguments and calls that. A static
 * program may lack sin(); then sinl() stays, and its caller rounds the result.
 */
#include <stdio.h>

#include "binary/libc/entries.h"
#include "rewrite/x86/passes/libc/routine.h"

#define LONG_DOUBLE_SIZE 10
#define ARGUMENT_SIZE 16 /* on the stack */

/* The frame of a call. */
enum {
	SAVED_RDI = 0,
	SAVED_RSI = 8,
	SAVED_DOUBLE = 16,
	FRAME_SIZE = 32,
};

/*
 * A complex number counts as two. Arguments of other types are in the same
 * registers for both functions. What is exact, such as floorl(), needs no row.
 */
static const struct twin {
	const char *name, *twin;
	uint8_t arguments, results;
	uint8_t pointers; /* to further results, in rdi and rsi */
} twins[] = {
#define TWIN(name, arguments, results)                  \
	{                                               \
#name "l", #name, arguments, results, 0 \
	}
#define REAL(name) TWIN(name, 1, 1)
#define COMPLEX(name) TWIN(name, 2, 2)
	{ "nexttowardl", "nextafter", 2, 1, 0 },
	REAL(acos),
	REAL(acosh),
	REAL(acospi),
	REAL(asin),
	REAL(asinh),
	REAL(asinpi),
	REAL(atan),
	REAL(atanh),
	REAL(atanpi),
	REAL(cbrt),
	REAL(cos),
	REAL(cosh),
	REAL(cospi),
	REAL(erf),
	REAL(erfc),
	REAL(exp),
	REAL(exp10),
	REAL(exp10m1),
	REAL(exp2),
	REAL(exp2m1),
	REAL(expm1),
	REAL(j0),
	REAL(j1),
	REAL(jn),
	REAL(ldexp),
	REAL(lgamma),
	REAL(log),
	REAL(log10),
	REAL(log10p1),
	REAL(log1p),
	REAL(log2),
	REAL(log2p1),
	REAL(nextdown),
	REAL(nextup),
	REAL(scalbln),
	REAL(scalbn),
	REAL(sin),
	REAL(sinh),
	REAL(sinpi),
	REAL(sqrt),
	REAL(tan),
	REAL(tanh),
	REAL(tanpi),
	REAL(tgamma),
	REAL(y0),
	REAL(y1),
	REAL(yn),
	COMPLEX(cacos),
	COMPLEX(cacosh),
	COMPLEX(casin),
	COMPLEX(casinh),
	COMPLEX(catan),
	COMPLEX(catanh),
	COMPLEX(ccos),
	COMPLEX(ccosh),
	COMPLEX(cexp),
	COMPLEX(clog),
	COMPLEX(clog10),
	COMPLEX(csin),
	COMPLEX(csinh),
	COMPLEX(csqrt),
	COMPLEX(ctan),
	COMPLEX(ctanh),
	TWIN(atan2, 2, 1),
	TWIN(atan2pi, 2, 1),
	TWIN(cabs, 2, 1),
	TWIN(carg, 2, 1),
	TWIN(cpow, 4, 2),
	TWIN(fdim, 2, 1),
	TWIN(fma, 3, 1),
	TWIN(hypot, 2, 1),
	TWIN(nextafter, 2, 1),
	TWIN(pow, 2, 1),
	{ "lgammal_r", "lgamma_r", 1, 1, 0 },
	{ "sincosl", "sincos", 1, 0, 2 },
	{ "strtold", "strtod", 0, 1, 0 },
	{ "strtold_l", "strtod_l", 0, 1, 0 },
	{ "wcstold", "wcstod", 0, 1, 0 },
	{ "wcstold_l", "wcstod_l", 0, 1, 0 },
	/* For scanf(). */
	{ "__strtold_internal", "__strtod_internal", 0, 1, 0 },
	{ "__wcstold_internal", "__wcstod_internal", 0, 1, 0 },
};

/* Leave its address in rax. */
static void find_twin(struct rewrite *rewrite)
{
	emit(rewrite, MOV, op_frame(SAVED_RDI, 8), REG(RDI));
	emit(rewrite, MOV, op_frame(SAVED_RSI, 8), REG(RSI));
	emit(rewrite, MOV, REG(RAX),
	     op_function(rewrite, rewrite->routine.callee));
	if (!rewrite->routine.calls_ifunc)
		return;
	frame_call(rewrite, REG(RAX));
	emit(rewrite, MOV, REG(RDI), op_frame(SAVED_RDI, 8));
	emit(rewrite, MOV, REG(RSI), op_frame(SAVED_RSI, 8));
}

static void narrow_arguments(struct rewrite *rewrite, const struct twin *row)
{
	for (int i = 0; i < row->arguments; i++) {
		emit(rewrite, FLD,
		     op_frame(FRAME_SIZE + FRAME_OVERHEAD + i * ARGUMENT_SIZE,
			      LONG_DOUBLE_SIZE));
		emit(rewrite, FSTP, op_frame(SAVED_DOUBLE, 8));
		emit(rewrite, MOVSD, op_vector(i, 16),
		     op_frame(SAVED_DOUBLE, 8));
	}
}

static void widen_results(struct rewrite *rewrite, const struct twin *row)
{
	for (int i = 0; i < row->pointers; i++) {
		emit(rewrite, MOV, REG(RAX),
		     op_frame(i ? SAVED_RSI : SAVED_RDI, 8));
		emit(rewrite, FLD, op_memory(ZYDIS_REGISTER_RAX, 0, 8));
		emit(rewrite, FSTP,
		     op_memory(ZYDIS_REGISTER_RAX, 0, LONG_DOUBLE_SIZE));
	}
	for (int i = row->results; i--;) {
		emit(rewrite, MOVSD, op_frame(SAVED_DOUBLE, 8),
		     op_vector(i, 16));
		emit(rewrite, FLD, op_frame(SAVED_DOUBLE, 8));
	}
}

static void report_missing_twin(struct rewrite *rewrite, const struct twin *row)
{
	char text[160];

	snprintf(
		text, sizeof(text),
		"lacks %s(), so its %s() computes with 80 bits; link it dynamically, or with -u %s",
		row->twin, row->name, row->twin);
	if (rewrite_allows(rewrite, instruction_at(rewrite, 0)))
		rewrite_notice(rewrite, text);
}

static int call_twin(struct rewrite *rewrite)
{
	const struct twin *row = rewrite->routine.row;
	uint32_t original;

	if (!rewrite->routine.callee) {
		report_missing_twin(rewrite, row);
		return 0;
	}
	original = substitute_begin(rewrite);
	if (!original)
		return 0;
	frame_open(rewrite, FRAME_SIZE);
	find_twin(rewrite);
	narrow_arguments(rewrite, row);
	if (!rewrite->is_placebo) {
		frame_call(rewrite, REG(RAX));
		widen_results(rewrite, row);
	}
	frame_close(rewrite, FRAME_SIZE);
	substitute_return(rewrite, original);
	label_place(rewrite, original);
	return 0;
}

static void pick_twins(struct library *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(twins); i++) {
		const struct symbol *twin =
			library_symbol(library, twins[i].twin);
		struct routine routine = { library->pass, &twins[i],
					   twin ? twin->address : 0,
					   twin && twin->is_ifunc };

		for_each_symbol_named(symbol, library, twins[i].name)
			library_assign(library,
				       library_function(library,
							symbol->address),
				       routine);
	}
}

const struct pass twins_pass = {
	.name = "long-double-twins",
	.pick = pick_twins,
	.run = call_twin,
};

/* Could it have an fstp of 80 bits to the stack? */
static bool may_store_long_double(const struct library *library,
				  const struct function *function)
{
	const uint8_t *bytes = binary_bytes(library->binary, function->address,
					    function->size);
	const uint8_t *end = bytes + function->size - 1;

	for (; (bytes = memchr(bytes, 0xdb, end - bytes)); bytes++)
		if ((bytes[1] & 0x3e) == 0x3c && bytes[1] < 0xc0)
			return true;
	return false;
}

/*
 * A program can pass a constant to printf() without the x87's ever seeing it. But
 * glibc moves it through the x87, and computes nothing there, as musl does.
 */
static void pick_printing(struct library *library)
{
	if (library->release && is_libc(library->binary))
		array_for_each(function, library->functions)
			if (may_store_long_double(library, function))
				library_pick(library, function, NULL);
	if (library->release && library->is_static)
		array_for_each(symbol, library_symbols(library))
			if (strstr(symbol->name, "printf_fp"))
				library_pick_symbol(library, symbol, NULL);
}

static int round_printed(struct rewrite *rewrite)
{
	return long_double_pass.run(rewrite);
}

const struct pass printing_pass = {
	.name = "long-double-printing",
	.pick = pick_printing,
	.run = round_printed,
};
