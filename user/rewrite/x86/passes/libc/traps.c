// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --feenableexcept=fail: as on a processor that has no floating-point traps, every
 * portable way to enable one does nothing, and fails if it can.
 */
#include <fenv.h>

#include "binary/libc/c_library.h"
#include "binary/libc/entries.h"
#include "rewrite/x86/passes/libc/routine.h"

/* Nothing else changes, so fegetexcept() and fedisableexcept() go on giving 0. */
static void fail_to_enable(struct rewrite *rewrite, uint32_t original)
{
	emit(rewrite, TEST, REG(EDI), op_immediate(FE_ALL_EXCEPT));
	emit(rewrite, JZ, op_label(original));
	emit(rewrite, MOV, REG(EAX), op_immediate(-1));
	substitute_return(rewrite, original);
}

/* The rest of FE_NOMASK_ENV, which is the default environment, does take effect. */
static void fail_to_unmask(struct rewrite *rewrite, uint32_t original)
{
	emit(rewrite, CMP, REG(RDI), op_immediate((intptr_t)FE_NOMASK_ENV));
	emit(rewrite, JNZ, op_label(original));
	if (!rewrite->is_placebo) {
		frame_open(rewrite, 0);
		emit(rewrite, MOV, REG(RDI),
		     op_immediate((intptr_t)FE_DFL_ENV));
		frame_call(rewrite,
			   op_function(rewrite, rewrite->function->address));
		frame_close(rewrite, 0);
	}
	emit(rewrite, MOV, REG(EAX), op_immediate(1));
	substitute_return(rewrite, original);
}

static void return_zero(struct rewrite *rewrite, uint32_t original)
{
	emit(rewrite, XOR, REG(EAX), REG(EAX));
	substitute_return(rewrite, original);
}

typedef void trap_substitute(struct rewrite *rewrite, uint32_t original);

static const struct trap_function {
	const char *name;
	trap_substitute *substitute;
} functions[] = {
	{ "feenableexcept", fail_to_enable },
	{ "fesetenv", fail_to_unmask },
	{ "feupdateenv", fail_to_unmask },
	/* Elsewhere these call feenableexcept(). The first is for -ffpe-trap. */
	{ "_gfortran_set_fpe", return_zero },
	{ "__ieee_exceptions_MOD_ieee_set_halting_mode", return_zero },
};

static int substitute_trap_function(struct rewrite *rewrite)
{
	const struct trap_function *function = rewrite->routine.row;
	uint32_t original = substitute_begin(rewrite);

	if (original) {
		function->substitute(rewrite, original);
		label_place(rewrite, original);
	}
	return 0;
}

/* A program may have either library linked into it. */
static bool may_have_functions(const struct binary *binary)
{
	return !binary->soname || is_libm(binary) ||
	       strstr(binary->soname, "libgfortran");
}

/* In a stripped program: only it inverts its argument for the x87, then for SSE. */
static bool looks_like_feenableexcept(const struct library *library,
				      const struct function *function)
{
	static const ZydisMnemonic steps[] = {
		ZYDIS_MNEMONIC_FNSTCW,	ZYDIS_MNEMONIC_NOT,
		ZYDIS_MNEMONIC_FLDCW,	ZYDIS_MNEMONIC_NOT,
		ZYDIS_MNEMONIC_STMXCSR, ZYDIS_MNEMONIC_AND,
		ZYDIS_MNEMONIC_LDMXCSR,
	};
	size_t found = 0;

	if (function->size > 128 ||
	    !memmem(binary_bytes(library->binary, function->address,
				 function->size),
		    function->size, "\x0f\xae", 2))
		return false;
	for_each_instruction(walk, library->binary, function)
		found += found < ARRAY_SIZE(steps) &&
			 walk.decoded.mnemonic == steps[found];
	return found == ARRAY_SIZE(steps);
}

static void pick_trap_functions(struct library *library)
{
	const char *names[ARRAY_SIZE(functions)];
	uint64_t addresses[ARRAY_SIZE(functions)];

	if (!may_have_functions(library->binary))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		names[i] = functions[i].name;
	symbol_addresses(library->binary, names, addresses, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		const struct function *function =
			functions_find(library->functions, addresses[i]);

		if (function && function->address == addresses[i])
			library_pick(library, function, &functions[i]);
	}
	if (!library->release || !c_library_may_be_untold(library->binary))
		return;
	array_for_each(function, library->functions)
		if (looks_like_feenableexcept(library, function))
			library_pick(library, function, &functions[0]);
}

const struct pass no_traps_pass = {
	.name = "no-traps",
	.pick = pick_trap_functions,
	.run = substitute_trap_function,
};
