/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_SETTINGS_H
#define FPMODE_MODE_SETTINGS_H

#include <stddef.h>

#include "mode/registers.h"

/* In the order of printing, and of applying: the narrower setting wins. */
enum setting_id {
	SETTING_LIKE, /* an index into platform_table */
	SETTING_X87_CW,
	SETTING_MXCSR,
	SETTING_FPCR,
	SETTING_X87, /* 24, 53 or 64 */
	SETTING_X87_PRECISION, /* likewise */
	SETTING_FLUSH,
	SETTING_FTZ,
	SETTING_DAZ,
	SETTING_ROUND, /* enum rounding */
	SETTING_TRAP, /* enum fp_exception */
	SETTING_FZ16,
	SETTING_DN,
	SETTING_AHP,
	SETTING_FIZ,
	SETTING_AH,
	SETTING_NEP,
	SETTING_EBF,
	SETTING_FLOAT_STORE, /* enum float_store */
	SETTING_EXCESS_PRECISION, /* enum excess_precision */
	SETTING_FMA, /* enum fma_rule */
	SETTING_FMA_RULES, /* enum fma_rules */
	SETTING_FMA_TIE, /* enum fma_tie */
	SETTING_AS_BUILT,
	SETTING_CONVERT, /* enum convert_rule */
	SETTING_NAN, /* enum nan_rule */
	SETTING_MIN_MAX, /* enum min_max */
	SETTING_LIBM, /* enum libm */
	SETTING_LONG_DOUBLE, /* its bits */
	SETTING_FEENABLEEXCEPT, /* enum feenableexcept */
	SETTING_PRECISION, /* bits, or enum narrow_format */
	SETTING_HIDE_CPU, /* enum cpu_feature */
	SETTING_ONLY,
	SETTING_SKIP,
	SETTING_PROGRAM,
	SETTING_SEED, /* one more than the user gave, so never zero */
	SETTING_HOLD,
	SETTING_COUNT,
};

#define SETTING_BIT(id) (UINT64_C(1) << (id))

#define for_each_setting(id) \
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)

enum rounding {
	ROUND_NEAREST,
	ROUND_UP,
	ROUND_DOWN,
	ROUND_ZERO,
	/* No register has these, so they are arithmetic settings. */
	ROUND_RANDOM,
	ROUND_STOCHASTIC,
};

enum narrow_format {
	FORMAT_FLOAT = 0x100,
	FORMAT_HALF,
	FORMAT_BFLOAT16,
};

enum float_store {
	FLOAT_STORE_ALL = 1,
	FLOAT_STORE_FLOAT,
};

enum excess_precision {
	EXCESS_FAST = 1,
	EXCESS_STANDARD,
	EXCESS_ASSIGNMENTS, /* the standard's rules, but for its long constants */
};

enum fma_rule {
	FMA_FUSE = 1,
	FMA_SPLIT,
};

enum fma_rules {
	FMA_RULES_ARM64 = 1,
	FMA_RULES_PPC64LE,
	FMA_RULES_S390X,
	FMA_RULES_RISCV64,
	FMA_RULES_X86_64,
	FMA_RULES_MACOS,
};

enum fma_tie {
	FMA_TIE_FIRST = 1,
	FMA_TIE_SECOND,
};

/* Each of these sets implies its first member. */
enum convert_rule {
	CONVERT_SATURATE = 0x01,
	CONVERT_UNSIGNED = 0x02,
	CONVERT_WRAP = 0x04,
	CONVERT_NAN_LOWEST = 0x08,
	CONVERT_NAN_HIGHEST = 0x10,
	CONVERT_LRINT_SIGN = 0x20,
	CONVERT_GO_SIGNED = 0x40,
	CONVERT_HALVES = 0x80,
};

enum nan_rule {
	NAN_POSITIVE = 0x1,
	NAN_CANONICAL = 0x2,
	NAN_KEEP_SIGNALLING = 0x4,
};

enum min_max {
	MIN_MAX_FLUSH = 1,
	MIN_MAX_SELECT,
};

enum libm {
	LIBM_NATIVE = 1,
	LIBM_FUSED,
	LIBM_UNFUSED,
	LIBM_X87,
	LIBM_UP,
	LIBM_DOWN,
	LIBM_RANDOM,
};

enum feenableexcept {
	FEENABLEEXCEPT_WORKS = 1,
	FEENABLEEXCEPT_FAILS,
};

static inline bool libm_is_a_platforms(enum libm libm)
{
	return libm >= LIBM_FUSED && libm <= LIBM_X87;
}

enum cpu_feature {
	FEATURE_SSE3 = 0x001,
	FEATURE_SSSE3 = 0x002,
	FEATURE_SSE4_1 = 0x004,
	FEATURE_SSE4_2 = 0x008,
	FEATURE_AVX = 0x010,
	FEATURE_F16C = 0x020,
	FEATURE_FMA = 0x040,
	FEATURE_FMA4 = 0x080,
	FEATURE_AVX2 = 0x100,
	FEATURE_AVX512 = 0x200,
	FEATURE_SSE2 = 0x400,
};

/*
 * The settings of GROUP_ARITHMETIC, which rewrite x86-64 code. Zero leaves the code
 * alone. SETTING_X87's precision takes effect through a register.
 */
struct arithmetic {
	uint32_t of[SETTING_COUNT];
};

/* Bits of MXCSR that hold only in the places of --only and --skip. */
struct local_controls {
	uint16_t mask, value;
};

static inline struct local_controls
arithmetic_local_controls(const struct arithmetic *arithmetic)
{
	uint32_t both = arithmetic->of[SETTING_MXCSR];

	return (struct local_controls){ both >> 16, (uint16_t)both };
}

static inline void arithmetic_set_local_controls(struct arithmetic *arithmetic,
						 struct local_controls local)
{
	arithmetic->of[SETTING_MXCSR] = (uint32_t)local.mask << 16 |
					(local.value & local.mask);
}

/* Do @values ask for anything that --seed decides? */
static inline bool values_are_random(const uint32_t values[SETTING_COUNT])
{
	return values[SETTING_ROUND] >= ROUND_RANDOM ||
	       values[SETTING_LIBM] == LIBM_RANDOM;
}

/* That a setting has @value, or with zero, that it has any. */
struct condition {
	enum setting_id id;
	uint32_t value;
};

static inline bool values_meet(const uint32_t values[SETTING_COUNT],
			       struct condition condition)
{
	uint32_t value = values[condition.id];

	return condition.value ? value == condition.value : value;
}

static inline bool arithmetic_meets(const struct arithmetic *arithmetic,
				    struct condition condition)
{
	return values_meet(arithmetic->of, condition);
}

enum setting_group {
	GROUP_PLATFORM,
	GROUP_REGISTER,
	GROUP_ARITHMETIC,
	GROUP_SCOPE,
};

enum setting_syntax {
	SYNTAX_FLAG, /* --NAME */
	SYNTAX_SWITCH, /* --NAME or --no-NAME */
	SYNTAX_SUFFIX, /* --NAME-CHOICE */
	SYNTAX_CHOICE, /* --NAME=CHOICE */
	SYNTAX_OPTIONAL_CHOICE, /* the same; bare --NAME is the first choice */
	SYNTAX_SET, /* --NAME=CHOICE,CHOICE */
	SYNTAX_NUMBER, /* --NAME=NUMBER, or a choice if it has any */
	SYNTAX_REGISTER, /* --NAME=HEX */
	SYNTAX_TEXT, /* --NAME=TEXT, repeatable */
};

struct choice {
	const char *name;
	const char *aliases[3]; /* its other spellings */
	uint32_t value;
	/* The register bits that it sets, within its setting's mask. */
	uint32_t bits[FPREG_COUNT];
	const char *options; /* of a platform: what it stands for */
	const char *help;
	uint32_t implies; /* in a set: later choices that come with it */
	bool x86_only; /* a platform that an AArch64 host cannot imitate */
	bool is_arm64s; /* arithmetic that an AArch64 host has anyway */
};

struct setting {
	const char *name;
	enum setting_group group;
	enum setting_syntax syntax;
	const char *argument; /* its placeholder in help */
	const char *help;
	const struct choice *choices; /* ends with a nameless one */
	uint32_t mask[FPREG_COUNT]; /* the register bits that it decides */
	uint32_t inverted[FPREG_COUNT]; /* those that are clear for "on" */
	uint32_t implied[FPREG_COUNT]; /* set as well by a switch that is on */
	/* The members of a set that add to a platform's, and do not replace it. */
	uint32_t additive;
	uint32_t exclusive; /* those of which it may have only one */
	/* The range of a number, and what is added to it to make the value. */
	uint32_t least, greatest, bias;
	struct condition refines; /* if set, it means nothing without this */
	struct condition or_refines; /* or this */
	/* Naming what it refines drops it from a platform or an enclosing run. */
	bool yields;
	const char *needs; /* that in words, or else an optional CPU feature */
	const char *otherwise; /* what to use where it is refused */
};

#define SETTING_TEXT_MAX 128

extern const struct setting setting_table[SETTING_COUNT];
extern const struct choice platform_table[];

#define for_each_choice(each, list) \
	for (const struct choice *each = (list); each && each->name; each++)

const struct choice *setting_choice(const struct setting *setting,
				    uint32_t value);

/* False if @id refines a setting that @values lack. */
bool setting_is_meaningful(enum setting_id id,
			   const uint32_t values[SETTING_COUNT]);

/* Does @id pass from a platform or an enclosing run into @merged, past @named? */
bool setting_is_inherited(enum setting_id id,
			  const uint32_t named[SETTING_COUNT],
			  const uint32_t merged[SETTING_COUNT]);

/* What @id comes to when it is @inner over a platform's or a run's @outer. */
uint32_t setting_merge(enum setting_id id, uint32_t inner, uint32_t outer);

/* The bits that @value of @setting stands for on @arch. */
struct register_change setting_change(const struct setting *setting,
				      uint32_t value, enum architecture arch);

/* The setting's value as its option takes it: "invalid,divide", "0x9fc0". */
const char *setting_value_text(const struct setting *setting, uint32_t value,
			       char text[SETTING_TEXT_MAX]);

/* The whole option: "--no-ftz", "--round=up". Not for SYNTAX_TEXT. */
const char *setting_option_text(const struct setting *setting, uint32_t value,
				char text[SETTING_TEXT_MAX]);

/* One way to write a setting on a command line: "no-ftz", "x87-ext". */
struct spelling {
	char name[24];
	enum setting_id id;
	uint32_t value; /* what it means without an argument */
	int has_arg; /* as in struct option */
};

#define SPELLINGS_MAX 56

size_t setting_spellings(struct spelling spellings[SPELLINGS_MAX]);

#endif
