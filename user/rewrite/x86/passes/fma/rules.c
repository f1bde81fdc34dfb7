// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * How each compiler fuses for each target, and what its flags change. The facts
 * are from gcc's tree-ssa-math-opts.cc and x86-tune.def, clang's CGExprScalar.cpp,
 * LLVM's DAGCombiner.cpp and the .rules files of Go's compiler.
 */
#include "rewrite/x86/passes/fma/rules.h"

#include <string.h>

#include "binary/source/go_table.h"

#define FMA_RULES_ANY 0
#define CLANG_CONTRACTS_SINCE 14
#define GCC_HAS_CONTRACT_ON_SINCE 14

#define AS_PACKED (FORM_LANE | FORM_GATHERED)
#define NO_NEGATION (FORM_MINUS_PRODUCT | FORM_NEGATED)

#define RULE(target, compiler, since, style_, ...)              \
	{                                                       \
		FMA_RULES_##target, COMPILER_##compiler, since, \
		{                                               \
			.style = FUSE_##style_, __VA_ARGS__     \
		}                                               \
	}

/* The first row that fits applies. A compiler that has none never fuses. */
static const struct {
	enum fma_rules target;
	enum compiler compiler;
	unsigned int since; /* its version */
	struct fusing fusing;
} rules[] = {
	RULE(X86_64, GCC, 14, WHOLE_PRODUCTS, .spared = AS_PACKED | FORM_CHAIN),
	RULE(X86_64, GCC, 0, WHOLE_PRODUCTS, .spared = AS_PACKED),
	RULE(ARM64, GCC, 0, WHOLE_PRODUCTS, .spared = FORM_COSTLY_LANE,
	     .vectors_negate = true),
	RULE(PPC64LE, GCC, 0, WHOLE_PRODUCTS, .spared = FORM_LANE),
	RULE(MACOS, GCC, 0, EXPRESSIONS, .spared = FORM_REDUCTION),
	RULE(ANY, GCC, 0, WHOLE_PRODUCTS),

	RULE(ARM64, CLANG, 0, EXPRESSIONS, .spared = FORM_REDUCTION),
	RULE(MACOS, CLANG, 0, EXPRESSIONS, .spared = FORM_REDUCTION),
	RULE(ANY, CLANG, 0, EXPRESSIONS),

	RULE(X86_64, GO, 0, EVERY_USE,
	     .spared = NO_NEGATION | FORM_MINUS_ADDEND, .tries_left = true),
	RULE(PPC64LE, GO, 0, EVERY_USE, .spared = NO_NEGATION,
	     .tries_left = true),
	RULE(S390X, GO, 0, EVERY_USE, .spared = NO_NEGATION,
	     .tries_left = true),
	RULE(RISCV64, GO, 22, EVERY_USE, .spared = FORM_NEGATED),
	RULE(RISCV64, GO, 0, NOTHING),
	RULE(ANY, GO, 0, EVERY_USE),
};

static enum fma_rules target_of(const struct rewrite *rewrite)
{
	enum fma_rules target = rewrite->arithmetic->of[SETTING_FMA_RULES];

	/* On a Mac too, Fortran is gfortran's. */
	if (target == FMA_RULES_MACOS &&
	    rewrite_build(rewrite)->language == LANGUAGE_FORTRAN)
		return FMA_RULES_ARM64;
	return target ?: FMA_RULES_ARM64;
}

static struct fusing by_default(enum fma_rules target,
				const struct build *build)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if ((!rules[i].target || rules[i].target == target) &&
		    rules[i].compiler == build->compiler &&
		    rules[i].since <= build->version)
			return rules[i].fusing;
	return (struct fusing){ FUSE_NOTHING };
}

static bool holds_kind(const struct code *code, uint64_t kinds)
{
	array_for_each(instruction, &code->instructions)
		if (has_kind(instruction, kinds))
			return true;
	return false;
}

static bool is_assembly(const struct rewrite *rewrite)
{
	struct go_table table = { .binary = rewrite->binary };
	const char *suffix;
	struct go_row row;

	if (rewrite->compiler != COMPILER_GO)
		return rewrite_build(rewrite)->language == LANGUAGE_ASSEMBLY;
	if (!go_table_locate(&table) ||
	    !go_row_at(&table, rewrite->function->address, &row))
		return false;
	suffix = strrchr(row.file, '.');
	return suffix && strcmp(suffix, ".s") == 0;
}

/* Whether gcc's pass that fuses would run. */
static bool gcc_optimises(struct rewrite *rewrite, const struct build *build)
{
	enum optimisation level = optimisation_of(rewrite);

	if (level >= OPTIMISE_1 && build->flags[BUILD_EXPENSIVE])
		return build_has(build, BUILD_EXPENSIVE);
	/* Then it is meant, as for LAPACK's dlaruv(), and so on every platform. */
	if (level <= OPTIMISE_NONE && is_in_optimised_library(rewrite))
		return false;
	if (level <= OPTIMISE_NONE)
		rewrite_notice(
			rewrite,
			"has code built at -O0, which gcc does not fuse; build it with -O2, or add --fma=fuse to fuse all the same");
	else if (level <= OPTIMISE_1)
		rewrite_notice(
			rewrite,
			"has code built at -O1 or -Og, which gcc does not fuse; build it with -O2, or add --fma=fuse to fuse all the same");
	return level > OPTIMISE_1;
}

static enum fusing_style gcc_style(struct rewrite *rewrite,
				   const struct build *build)
{
	enum contraction contraction = build->flags[BUILD_CONTRACTION];

	if (!contraction && build_has(build, BUILD_ISO) &&
	    build->language == LANGUAGE_C && !build_has(build, BUILD_FAST_MATH))
		return FUSE_NOTHING;
	if (contraction == CONTRACT_ON &&
	    build->version >= GCC_HAS_CONTRACT_ON_SINCE &&
	    build->language != LANGUAGE_FORTRAN)
		return FUSE_EXPRESSIONS;
	if (contraction && contraction != CONTRACT_FAST)
		return FUSE_NOTHING;
	return gcc_optimises(rewrite, build) ? FUSE_WHOLE_PRODUCTS :
					       FUSE_NOTHING;
}

static enum fusing_style clang_style(const struct build *build, bool is_old)
{
	enum contraction contraction = build->flags[BUILD_CONTRACTION];

	if (!contraction && build_has(build, BUILD_FAST_MATH))
		contraction = CONTRACT_FAST;
	if (contraction == CONTRACT_OFF || (!contraction && is_old))
		return FUSE_NOTHING;
	return contraction == CONTRACT_FAST ? FUSE_SINGLE_USES :
					      FUSE_EXPRESSIONS;
}

/* What the unit's flags make of the @usual style. */
static enum fusing_style as_built(struct rewrite *rewrite,
				  enum fusing_style usual)
{
	const struct build *build = rewrite_build(rewrite);

	if (usual == FUSE_WHOLE_PRODUCTS)
		return gcc_style(rewrite, build);
	/* That is the platform's behaviour, unless it is all there is. */
	if (build->compiler == COMPILER_RUST &&
	    !rewrite->arithmetic->of[SETTING_CONVERT] &&
	    !rewrite->arithmetic->of[SETTING_NAN])
		rewrite_notice(
			rewrite,
			"was built by rustc, which never fuses; add --fma=fuse to fuse all the same");
	if (usual != FUSE_EXPRESSIONS)
		return usual;
	/* A Mac has its own clang, whatever built this file. */
	return clang_style(build,
			   target_of(rewrite) != FMA_RULES_MACOS &&
				   build->version &&
				   build->version < CLANG_CONTRACTS_SINCE);
}

/* Whether the compiler had FMA, and so has made its choices already. */
static bool has_chosen(const struct rewrite *rewrite)
{
	const struct build *build = rewrite_build(rewrite);

	/* Go fuses only additions for x86, and inlines math.FMA anywhere. */
	if (build->compiler == COMPILER_GO)
		return false;
	if (holds_kind(rewrite->code, FP_FUSED))
		return true;
	if (!rewrite->arithmetic->of[SETTING_AS_BUILT])
		return false;
	return build->has_flags ? build_has_fma(build) :
				  looks_built_for_fma(rewrite);
}

struct fusing fusing_find(struct rewrite *rewrite)
{
	const struct build *build = rewrite_build(rewrite);
	struct fusing fusing = by_default(target_of(rewrite), build);

	if (!holds_kind(rewrite->code, FP_KINDS(FP_ADD, FP_SUBTRACT) |
					       FP_KIND(FP_ADD_ALTERNATING)) ||
	    is_assembly(rewrite))
		return (struct fusing){ FUSE_NOTHING };
	if (!rewrite->arithmetic->of[SETTING_AS_BUILT] ||
	    (build->has_flags && build->flags[BUILD_OPTIMISATION] < OPTIMISE_2))
		fusing.spared &= ~FORM_REDUCTION;
	if (rewrite->arithmetic->of[SETTING_AS_BUILT])
		fusing.style = as_built(rewrite, fusing.style);
	else if (!fusing.style)
		fusing.style = build->compiler == COMPILER_GO ?
				       FUSE_EVERY_USE :
				       FUSE_SINGLE_USES;
	fusing.keeps_parentheses = rewrite->arithmetic->of[SETTING_AS_BUILT] &&
				   build->language == LANGUAGE_FORTRAN &&
				   build->flags[BUILD_PROTECT_PARENS] !=
					   BUILD_NO;
	/* clang's flags show in its positions, as well as its expressions do. */
	if (rewrite->arithmetic->of[SETTING_AS_BUILT] && !build->has_flags &&
	    build->compiler == COMPILER_GCC)
		fusing.guesses = BIT(GUESS_CONTRACTION);
	if (build->compiler == COMPILER_GO)
		fusing.guesses = BIT(GUESS_CONVERSION);
	if (fusing.style && has_chosen(rewrite)) {
		struct fusing own = by_default(FMA_RULES_X86_64, build);

		/* All that it can lack is what the x86 tuning spares. */
		fusing.spared |= FORM_NOT_CHAIN;
		if (!(own.spared & FORM_CHAIN) ||
		    fusing.style != FUSE_WHOLE_PRODUCTS)
			fusing.style = FUSE_NOTHING;
	}
	return fusing;
}
