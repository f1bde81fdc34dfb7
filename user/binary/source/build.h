/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_BUILD_H
#define FPMODE_BINARY_SOURCE_BUILD_H

#include "binary/elf/functions.h"
#include "binary/source/source.h"

enum language {
	LANGUAGE_UNKNOWN,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
	LANGUAGE_GO,
	LANGUAGE_RUST,
	LANGUAGE_ASSEMBLY,
};

/* The options that bear on arithmetic, each with its kind of value. */
enum build_flag {
	BUILD_OPTIMISATION, /* enum optimisation */
	BUILD_EXPENSIVE, /* -fexpensive-optimizations, a part of -O2 */
	BUILD_ISO, /* -std=c11 or c++17, as against gnu11 */
	BUILD_CONTRACTION, /* enum contraction */
	BUILD_EXCESS_STANDARD, /* -fexcess-precision=standard, as against fast */
	BUILD_FPMATH, /* enum fpmath */
	BUILD_SSE2, /* an -m option that brings it, as -march does not tell */
	BUILD_FLOAT_STORE,
	BUILD_FAST_MATH, /* or -funsafe-math-optimizations */
	BUILD_PROTECT_PARENS,
	BUILD_FMA, /* -mfma; see build_has_fma() */
	BUILD_ARCH_FMA, /* a -march that has it */
	BUILD_FLAG_COUNT,
};

/* Zero, in all of these, is an option that was not given or not recorded. */
enum build_answer {
	BUILD_NO = 1,
	BUILD_YES,
};

enum optimisation {
	OPTIMISE_NONE = 1,
	OPTIMISE_DEBUG,
	OPTIMISE_1,
	OPTIMISE_SIZE,
	OPTIMISE_2,
	OPTIMISE_3,
};

enum contraction {
	CONTRACT_OFF = 1,
	CONTRACT_ON, /* within an expression */
	CONTRACT_FAST,
};

enum fpmath {
	FPMATH_SSE = 1,
	FPMATH_387,
	FPMATH_BOTH,
};

/*
 * How a compilation unit was built, as far as its file records that. These are
 * the facts alone: what a compiler does by default is for the passes to know.
 */
struct build {
	enum compiler compiler;
	unsigned int version; /* 12 for gcc 12.2, 19 for Go 1.19; or zero */
	enum language language;
	bool has_flags; /* so a zero in @flags means that it was not given */
	uint8_t flags[BUILD_FLAG_COUNT];
};

static inline bool build_has(const struct build *build, enum build_flag flag)
{
	return build->flags[flag] == BUILD_YES;
}

/* Was the compiler told that it could use FMA? */
static inline bool build_has_fma(const struct build *build)
{
	return build_has(build,
			 build->flags[BUILD_FMA] ? BUILD_FMA : BUILD_ARCH_FMA);
}

/* Add what a DW_AT_producer, or a recorded command line, says to @build. */
void build_parse(struct build *build, const char *producer);

/*
 * From the function's DWARF unit; or else from what the whole file agrees on.
 * @source belongs to @binary, and may be NULL.
 */
struct build build_read(struct source *source, const struct binary *binary,
			const struct function *function);

#endif
