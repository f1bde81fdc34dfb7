// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads the text in which a compiler names itself and its options. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "binary/source/build.h"

#define WORD_MAX 64

/* The version follows @name, or the "17" of "C17". The first match counts. */
static const struct {
	const char *name;
	bool has_dialect;
	enum compiler compiler;
	enum language language;
} producers[] = {
	{ "rustc version 1.", false, COMPILER_RUST, LANGUAGE_RUST },
	{ "clang version ", false, COMPILER_CLANG, LANGUAGE_UNKNOWN },
	{ "GNU AS ", false, COMPILER_GCC, LANGUAGE_ASSEMBLY },
	{ "GNU C++", true, COMPILER_GCC, LANGUAGE_CXX },
	{ "GNU C", true, COMPILER_GCC, LANGUAGE_C },
	{ "GNU Fortran", true, COMPILER_GCC, LANGUAGE_FORTRAN },
	{ "GNU ", true, COMPILER_GCC, LANGUAGE_UNKNOWN },
	/* What -frecord-command-line leaves begins with the driver's path. */
	{ "clang", false, COMPILER_CLANG, LANGUAGE_UNKNOWN },
};

#define SWITCH(name, flag)                   \
	{ "-f" name, flag, BUILD_YES },      \
	{                                    \
		"-fno-" name, flag, BUILD_NO \
	}

/* Every row that matches a word applies, so later words and later rows win. */
static const struct {
	const char *pattern;
	enum build_flag flag;
	uint8_t value;
} recorded_options[] = {
	{ "-O@(+([0-9])|fast)", BUILD_OPTIMISATION, OPTIMISE_3 },
	{ "-O0", BUILD_OPTIMISATION, OPTIMISE_NONE },
	{ "-Og", BUILD_OPTIMISATION, OPTIMISE_DEBUG },
	{ "-O?(1)", BUILD_OPTIMISATION, OPTIMISE_1 },
	{ "-O[sz]", BUILD_OPTIMISATION, OPTIMISE_SIZE },
	{ "-O2", BUILD_OPTIMISATION, OPTIMISE_2 },
	SWITCH("expensive-optimizations", BUILD_EXPENSIVE),
	{ "-@(ansi|std=c*|std=iso*)", BUILD_ISO, BUILD_YES },
	{ "-std=gnu*", BUILD_ISO, BUILD_NO },
	{ "-ffp-@(contract=off|model=strict)", BUILD_CONTRACTION,
	  CONTRACT_OFF },
	{ "-ffp-@(contract=on|model=precise)", BUILD_CONTRACTION, CONTRACT_ON },
	{ "-ffp-@(contract|model)=fast*", BUILD_CONTRACTION, CONTRACT_FAST },
	{ "-fexcess-precision=standard", BUILD_EXCESS_STANDARD, BUILD_YES },
	{ "-fexcess-precision=fast", BUILD_EXCESS_STANDARD, BUILD_NO },
	{ "-mfpmath=*", BUILD_FPMATH, FPMATH_BOTH },
	{ "-mfpmath=sse", BUILD_FPMATH, FPMATH_SSE },
	{ "-mfpmath=387", BUILD_FPMATH, FPMATH_387 },
	{ "-m@(sse[2-4]*|ssse3|avx|avx2|avx512*|fma)", BUILD_SSE2, BUILD_YES },
	SWITCH("float-store", BUILD_FLOAT_STORE),
	SWITCH("@(fast-math|unsafe-math-optimizations)", BUILD_FAST_MATH),
	{ "-Ofast", BUILD_FAST_MATH, BUILD_YES },
	{ "-Ofast", BUILD_PROTECT_PARENS, BUILD_NO },
	SWITCH("protect-parens", BUILD_PROTECT_PARENS),
	{ "-m@(fma|fma4|avx512*)", BUILD_FMA, BUILD_YES },
	{ "-mno-fma", BUILD_FMA, BUILD_NO },
	/* The processors without FMA are a closed list, and the others grow. */
	{ "-march=*", BUILD_ARCH_FMA, BUILD_YES },
	{ "-march=@(x86-64?(-v2)|nocona|core2|penryn|corei7?(-avx)|nehalem|westmere|"
	  "@(sandy|ivy)bridge|core-avx-i|atom|bonnell|slm|silvermont|goldmont*|"
	  "tremont|k8*|opteron*|athlon*|amdfam10|barcelona|btver?|eden*|nano*|"
	  "lujiazui)",
	  BUILD_ARCH_FMA, BUILD_NO },
};

static void parse_compiler(struct build *build, const char *producer)
{
	/* A path among the options may hold any compiler's name. */
	size_t length =
		(strstr(producer, " -") ?: strchr(producer, 0)) - producer;

	for (size_t i = 0; i < ARRAY_SIZE(producers); i++) {
		size_t size = strlen(producers[i].name);
		const char *rest =
			memmem(producer, length, producers[i].name, size);

		if (!rest)
			continue;
		rest += size;
		if (producers[i].has_dialect)
			rest += strcspn(rest, " ");
		build->compiler = producers[i].compiler;
		build->language = producers[i].language;
		/* The assembler's version is not its compiler's. */
		if (build->language != LANGUAGE_ASSEMBLY && *rest != '-')
			build->version = strtoul(rest, NULL, 10) ?:
								   build->version;
		return;
	}
}

void build_parse(struct build *build, const char *producer)
{
	parse_compiler(build, producer);
	for (const char *at = producer; (at = strstr(at, " -"));) {
		char word[WORD_MAX];

		at++;
		snprintf(word, sizeof(word), "%.*s",
			 (int)MIN(strcspn(at, " "), sizeof(word)), at);
		build->has_flags = true;
		for (size_t i = 0; i < ARRAY_SIZE(recorded_options); i++)
			if (!fnmatch(recorded_options[i].pattern, word,
				     FNM_EXTMATCH))
				build->flags[recorded_options[i].flag] =
					recorded_options[i].value;
	}
}
