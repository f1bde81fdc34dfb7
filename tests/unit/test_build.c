// SPDX-License-Identifier: LGPL-2.1-or-later
/* The producers here are as gcc 12, clang 14 and rustc write them. */
#include <stdio.h>

#include "base/util.h"
#include "binary/source/build.h"
#include "unit.h"

static const struct {
	const char *producer;
	struct build build;
} records[] = {
	{ "GNU C11 12.2.0 -mfpmath=sse -mtune=generic -march=x86-64 -g -O2 -std=c11 -ffp-contract=off -ffloat-store",
	  { COMPILER_GCC,
	    12,
	    LANGUAGE_C,
	    true,
	    { [BUILD_OPTIMISATION] = OPTIMISE_2,
	      [BUILD_ISO] = BUILD_YES,
	      [BUILD_CONTRACTION] = CONTRACT_OFF,
	      [BUILD_FPMATH] = FPMATH_SSE,
	      [BUILD_FLOAT_STORE] = BUILD_YES,
	      [BUILD_ARCH_FMA] = BUILD_NO } } },
	{ "GNU C++17 12.2.0 -march=x86-64-v3 -g -O -std=c++17 -std=gnu++17",
	  { COMPILER_GCC,
	    12,
	    LANGUAGE_CXX,
	    true,
	    { [BUILD_OPTIMISATION] = OPTIMISE_1,
	      [BUILD_ISO] = BUILD_NO,
	      [BUILD_ARCH_FMA] = BUILD_YES } } },
	{ "GNU Fortran2008 12.2.0 -Ofast -std=f2008 -fno-protect-parens -fintrinsic-modules-path /opt/clang/finclude",
	  { COMPILER_GCC,
	    12,
	    LANGUAGE_FORTRAN,
	    true,
	    { [BUILD_OPTIMISATION] = OPTIMISE_3,
	      [BUILD_FAST_MATH] = BUILD_YES,
	      [BUILD_PROTECT_PARENS] = BUILD_NO } } },
	{ "GNU C17 12.2.0", { COMPILER_GCC, 12, LANGUAGE_C, false, {} } },
	{ "GNU AS 2.40", { COMPILER_GCC, 0, LANGUAGE_ASSEMBLY, false, {} } },
	{ "Debian clang version 14.0.6",
	  { COMPILER_CLANG, 14, LANGUAGE_UNKNOWN, false, {} } },
	{ "/usr/lib/llvm-14/bin/clang -Os -mfma -mno-fma4 -ffp-model=strict a.c -o a",
	  { COMPILER_CLANG,
	    0,
	    LANGUAGE_UNKNOWN,
	    true,
	    { [BUILD_OPTIMISATION] = OPTIMISE_SIZE,
	      [BUILD_FMA] = BUILD_YES,
	      [BUILD_SSE2] = BUILD_YES,
	      [BUILD_CONTRACTION] = CONTRACT_OFF } } },
	{ "clang LLVM (rustc version 1.63.0)",
	  { COMPILER_RUST, 63, LANGUAGE_RUST, false, {} } },
};

static void assert_same(const struct build *a, const struct build *b)
{
	ck_assert_int_eq(a->compiler, b->compiler);
	ck_assert_uint_eq(a->version, b->version);
	ck_assert_int_eq(a->language, b->language);
	ck_assert_int_eq(a->has_flags, b->has_flags);
	ck_assert_mem_eq(a->flags, b->flags, sizeof(a->flags));
}

START_TEST(a_producer_is_read)
{
	struct build build = {};

	build_parse(&build, records[_i].producer);
	assert_same(&build, &records[_i].build);
}

/* Whatever stands before an option, and however long it is. */
START_TEST(the_last_option_wins)
{
	static const char *const words[] = {
		" -O0",	 " -O3",  " -ffp-contract=fast", " -", "-", " ",
		"GNU C", "clang", "-ffp-contract=off",	 "\\", "*",
	};
	uint64_t seed = _i;
	struct build build = {};
	char text[2048];
	int length = 0;

	for (uint64_t n = next_random(&seed) % 80; n; n--)
		length +=
			sprintf(text + length, "%s",
				words[next_random(&seed) % ARRAY_SIZE(words)]);
	sprintf(text + length, " -Og -ffp-contract=on -ffp-contract=once");
	build_parse(&build, text);
	ck_assert_int_eq(build.flags[BUILD_OPTIMISATION], OPTIMISE_DEBUG);
	ck_assert_int_eq(build.flags[BUILD_CONTRACTION], CONTRACT_ON);
}

START_TEST(this_program_knows_its_build)
{
	struct source *source = source_open(-1, "/proc/self/exe");
	source_ranges ranges = {};
	struct binary *binary;
	struct build build;

	ck_assert_int_eq(binary_open(&binary, "/proc/self/exe", NULL), 0);
	source_find_function(source, "add_tests", &ranges);
	ck_assert_uint_gt(ranges.count, 0);
	build = build_read(source, binary,
			   &(struct function){ .address =
						       ranges.items->start });
	ck_assert_int_eq(build.language, LANGUAGE_C);
#ifdef __clang__
	ck_assert_uint_eq(build.version, __clang_major__);
#else
	ck_assert_uint_eq(build.version, __GNUC__);
	ck_assert(build.has_flags);
#endif
	array_free(&ranges);
	binary_close(binary);
	source_close(source);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_producer_is_read, 0, ARRAY_SIZE(records));
	tcase_add_loop_test(tests, the_last_option_wins, 0, 50);
	tcase_add_test(tests, this_program_knows_its_build);
}
