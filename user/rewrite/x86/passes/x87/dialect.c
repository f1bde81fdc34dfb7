// SPDX-License-Identifier: LGPL-2.1-or-later
/* How a function's compiler, given its options, would compute on i386. */
#include "rewrite/x86/passes/x87/flow.h"

/* Before this version, g++ knew only its fast rules. */
#define GCC_ISO_CXX 13

static bool uses_sse(const struct build *build)
{
	/* Go has needed SSE2 on the 386 since 1.16, and assembly stays as it is. */
	if (build->compiler == COMPILER_GO ||
	    build->language == LANGUAGE_ASSEMBLY)
		return true;
	if (build->flags[BUILD_FPMATH])
		return build->flags[BUILD_FPMATH] == FPMATH_SSE;
	/* gcc takes SSE2 unasked only if results may change; clang always. */
	return build_has(build, BUILD_SSE2) &&
	       (build->compiler == COMPILER_CLANG ||
		build_has(build, BUILD_FAST_MATH));
}

/* Only gcc has the standard's rules, and only for C and C++. */
static bool may_be_standard(const struct build *build)
{
	if (build->compiler != COMPILER_GCC)
		return false;
	if (build->language == LANGUAGE_CXX)
		return build->version >= GCC_ISO_CXX;
	return build->language == LANGUAGE_C ||
	       (build->language == LANGUAGE_UNKNOWN && !build->has_flags);
}

static bool is_standard(const struct build *build)
{
	if (!may_be_standard(build) || build_has(build, BUILD_FAST_MATH))
		return false;
	return build_has(build, build->flags[BUILD_EXCESS_STANDARD] ?
					BUILD_EXCESS_STANDARD :
					BUILD_ISO);
}

bool code_uses_mmx(const struct code *code)
{
	array_for_each(instruction, &code->instructions)
		for (unsigned int i = 0; i < instruction->operand_count; i++)
			if (instruction->operands[i].reg >=
				    ZYDIS_REGISTER_MM0 &&
			    instruction->operands[i].reg <= ZYDIS_REGISTER_MM7)
				return true;
	return false;
}

bool dialect_uses_x87(const struct rewrite *rewrite)
{
	if (!rewrite->arithmetic->of[SETTING_AS_BUILT])
		return true;
	/* No compiler writes that by itself, so it is the same code on i386. */
	if (code_uses_mmx(rewrite->code))
		return false;
	/* This spares reading a large program's debug information. */
	return !(rewrite->function->flags & FUNCTION_GO) &&
	       !uses_sse(rewrite_build(rewrite));
}

/*
 * Code that was made to work on an x87 must work here too. Its inputs may rely on
 * flags that we cannot see, and rounding them suits any flags.
 */
static int guess_excess(const struct flow_facts *facts)
{
	int found = two_sum_find(facts);

	if (found < 0)
		return found;
	rewrite_guess(facts->rewrite, NULL,
		      found ? GUESS_TWO_SUM : GUESS_EXCESS);
	return found ? EXCESS_ASSIGNMENTS : EXCESS_FAST;
}

int dialect_excess(const struct flow_facts *facts)
{
	const struct rewrite *rewrite = facts->rewrite;
	const uint32_t *settings = rewrite->arithmetic->of;
	const struct build *build;

	if (settings[SETTING_EXCESS_PRECISION])
		return settings[SETTING_EXCESS_PRECISION];
	if (!settings[SETTING_AS_BUILT])
		return EXCESS_FAST;
	build = rewrite_build(rewrite);
	if (!build->has_flags && may_be_standard(build) &&
	    settings[SETTING_FLOAT_STORE] != FLOAT_STORE_ALL)
		return guess_excess(facts);
	return is_standard(build) ? EXCESS_STANDARD : EXCESS_FAST;
}
