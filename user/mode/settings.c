// SPDX-License-Identifier: LGPL-2.1-or-later
/* The table of settings: each one's option, choices and register bits. */
#include "base/util.h"
#include "mode/settings.h"

#define CW FPREG_X87_CW
#define MXCSR FPREG_MXCSR
#define FPCR FPREG_FPCR

#define CHOICES(...) ((const struct choice[]){ __VA_ARGS__, {} })
#define CHOICE(name_, value_, ...)                          \
	{                                                   \
		.name = name_, .value = value_, __VA_ARGS__ \
	}

#define RAW_REGISTER(name_, help_)                                          \
	{                                                                   \
		.name = name_, .group = GROUP_REGISTER,                     \
		.syntax = SYNTAX_REGISTER, .argument = "HEX", .help = help_ \
	}

#define FPCR_BIT(name_, bit, needs_, help_)                             \
	{                                                               \
		.name = name_, .group = GROUP_REGISTER,                 \
		.syntax = SYNTAX_SWITCH, .mask = { [FPCR] = BIT(bit) }, \
		.needs = needs_, .help = help_                          \
	}

#define PLACE(name_, argument_, help_)                                      \
	{                                                                   \
		.name = name_, .group = GROUP_SCOPE, .syntax = SYNTAX_TEXT, \
		.argument = argument_, .help = help_                        \
	}

#define TRAP(name_, exception, fpcr_bit)           \
	CHOICE(name_, exception,                   \
	       .bits = { [CW] = exception,         \
			 [MXCSR] = exception << 7, \
			 [FPCR] = BIT(fpcr_bit) })

/* Hiding a feature also hides those that are no use without it. */
#define FEATURE(name_, feature, dependents) \
	CHOICE(name_, FEATURE_##feature, .implies = dependents)

const struct setting setting_table[SETTING_COUNT] = {
	[SETTING_LIKE] = {
		.name = "like",
		.group = GROUP_PLATFORM,
		.syntax = SYNTAX_CHOICE,
		.argument = "PLATFORM",
		.help = "as on a platform; other options win over it",
		.choices = platform_table,
	},
	[SETTING_X87_CW] = RAW_REGISTER("x87-cw", "the whole x87 control word"),
	[SETTING_MXCSR] = RAW_REGISTER("mxcsr", "the whole of MXCSR"),
	[SETTING_FPCR] = RAW_REGISTER("fpcr", "the whole of AArch64's FPCR"),
	[SETTING_X87] = {
		.name = "x87",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_SUFFIX,
		.help = "compute as an x87 at 64, 53 or 24 bits",
		.choices = CHOICES(CHOICE("ext", 64, .bits = { [CW] = 0x300 }),
				   CHOICE("double", 53, .bits = { [CW] = 0x200 }),
				   CHOICE("single", 24)),
		.mask = { [CW] = 0x300 },
	},
	[SETTING_X87_PRECISION] = {
		.name = "x87-precision",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_CHOICE,
		.help = "the x87's precision; SSE code is unaffected",
		.choices = CHOICES(CHOICE("24", 24),
				   CHOICE("53", 53, .bits = { [CW] = 0x200 }),
				   CHOICE("64", 64, .bits = { [CW] = 0x300 })),
		.mask = { [CW] = 0x300 },
	},
	[SETTING_FLUSH] = {
		.name = "flush",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_SWITCH,
		.help = "make subnormal inputs and results zero",
		.mask = { [MXCSR] = 0x8040, [FPCR] = BIT(24) },
		.needs = "DAZ",
		.otherwise = "--ftz",
	},
	[SETTING_FTZ] = {
		.name = "ftz",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_SWITCH,
		.help = "make subnormal results zero",
		.mask = { [MXCSR] = 0x8000, [FPCR] = BIT(24) },
		/* FZ spares inputs only under alternate handling. */
		.implied = { [FPCR] = BIT(1) },
		.needs = "FEAT_AFP",
		.otherwise = "--flush or --no-flush",
	},
	[SETTING_DAZ] = {
		.name = "daz",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_SWITCH,
		.help = "read subnormal inputs as zero",
		.mask = { [MXCSR] = 0x40, [FPCR] = BIT(0) },
		.needs = "DAZ or FEAT_AFP",
		.otherwise = "--flush or --no-flush",
	},
	[SETTING_ROUND] = {
		.name = "round",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_CHOICE,
		.help = "the rounding direction; the last two rewrite code",
		.choices = CHOICES(
			CHOICE("nearest", ROUND_NEAREST),
			CHOICE("up", ROUND_UP, .bits = { 0x800, 0x4000, 0x400000 }),
			CHOICE("down", ROUND_DOWN, .bits = { 0x400, 0x2000, 0x800000 }),
			CHOICE("zero", ROUND_ZERO, .bits = { 0xc00, 0x6000, 0xc00000 }),
			CHOICE("random", ROUND_RANDOM),
			CHOICE("stochastic", ROUND_STOCHASTIC)),
		.mask = { 0xc00, 0x6000, 0xc00000 },
	},
	[SETTING_TRAP] = {
		.name = "trap",
		.group = GROUP_REGISTER,
		.syntax = SYNTAX_SET,
		.argument = "LIST",
		.help = "the exceptions that raise SIGFPE",
		.choices = CHOICES(TRAP("invalid", EXCEPTION_INVALID, 8),
				   TRAP("divide", EXCEPTION_DIVIDE, 9),
				   TRAP("overflow", EXCEPTION_OVERFLOW, 10),
				   TRAP("underflow", EXCEPTION_UNDERFLOW, 11),
				   TRAP("inexact", EXCEPTION_INEXACT, 12),
				   TRAP("denormal", EXCEPTION_DENORMAL, 15),
				   CHOICE("none", 0)),
		.mask = { 0x3f, 0x1f80, 0x9f00 },
		.inverted = { 0x3f, 0x1f80, 0 },
		.needs = "floating-point traps",
		.otherwise = "fpmode trace",
	},
	[SETTING_FZ16] = FPCR_BIT("fz16", 19, "FEAT_FP16",
				  "AArch64: flush half-precision subnormals"),
	[SETTING_DN] = FPCR_BIT("dn", 25, "floating point",
				"AArch64: make every NaN the default NaN"),
	[SETTING_AHP] = FPCR_BIT("ahp", 26, "floating point",
				 "AArch64: alternative half-precision format"),
	[SETTING_FIZ] = FPCR_BIT("fiz", 0, "FEAT_AFP",
				 "AArch64: flush subnormal inputs"),
	[SETTING_AH] = FPCR_BIT("ah", 1, "FEAT_AFP",
				"AArch64: treat subnormals and NaNs as x86 does"),
	[SETTING_NEP] = FPCR_BIT("nep", 2, "FEAT_AFP",
				 "AArch64: scalar results keep the other lanes"),
	[SETTING_EBF] = FPCR_BIT("ebf", 13, "FEAT_EBF16",
				 "AArch64: extended BFloat16 behaviour"),
	[SETTING_FLOAT_STORE] = {
		.name = "float-store",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_OPTIONAL_CHOICE,
		.help = "on the x87, round each result to its type",
		.choices = CHOICES(CHOICE("all", FLOAT_STORE_ALL),
				   CHOICE("float", FLOAT_STORE_FLOAT)),
		.refines = { .id = SETTING_X87 },
		.needs = "--x87-ext, --x87-double or --x87-single",
	},
	[SETTING_EXCESS_PRECISION] = {
		.name = "excess-precision",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "on the x87, whether assignments round",
		.choices = CHOICES(CHOICE("fast", EXCESS_FAST),
				   CHOICE("standard", EXCESS_STANDARD),
				   CHOICE("assignments", EXCESS_ASSIGNMENTS)),
		.refines = { .id = SETTING_X87 },
		.needs = "--x87-ext, --x87-double or --x87-single",
	},
	[SETTING_FMA] = {
		.name = "fma",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "fuse multiply and add, or take them apart",
		.choices = CHOICES(CHOICE("fuse", FMA_FUSE, .is_arm64s = true),
				   CHOICE("split", FMA_SPLIT)),
	},
	[SETTING_FMA_RULES] = {
		.name = "fma-rules",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.argument = "TARGET",
		.help = "fuse as compilers do for it (default: arm64)",
		.choices = CHOICES(CHOICE("arm64", FMA_RULES_ARM64, .is_arm64s = true),
				   CHOICE("ppc64le", FMA_RULES_PPC64LE),
				   CHOICE("s390x", FMA_RULES_S390X),
				   CHOICE("riscv64", FMA_RULES_RISCV64),
				   CHOICE("x86-64", FMA_RULES_X86_64),
				   CHOICE("macos", FMA_RULES_MACOS)),
		.refines = { SETTING_FMA, FMA_FUSE },
		.needs = "--fma=fuse",
	},
	[SETTING_FMA_TIE] = {
		.name = "fma-tie",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "which product of a*b + c*d to fuse",
		.choices = CHOICES(CHOICE("first", FMA_TIE_FIRST),
				   CHOICE("second", FMA_TIE_SECOND)),
		.refines = { SETTING_FMA, FMA_FUSE },
		.needs = "--fma=fuse",
	},
	[SETTING_AS_BUILT] = {
		.name = "as-built",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_FLAG,
		.help = "fuse or use the x87 only as each unit's compiler would",
		.refines = { .id = SETTING_X87 },
		.or_refines = { SETTING_FMA, FMA_FUSE },
		.yields = true,
		.needs = "--fma=fuse, --x87-ext, --x87-double or --x87-single",
	},
	[SETTING_CONVERT] = {
		.name = "convert",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_SET,
		.argument = "LIST",
		.help = "what integer a number out of range becomes",
		.choices = CHOICES(CHOICE("saturate", CONVERT_SATURATE, .is_arm64s = true),
				   CHOICE("unsigned", CONVERT_UNSIGNED, .is_arm64s = true),
				   CHOICE("wrap", CONVERT_WRAP),
				   CHOICE("nan-lowest", CONVERT_NAN_LOWEST),
				   CHOICE("nan-highest", CONVERT_NAN_HIGHEST),
				   CHOICE("lrint-sign", CONVERT_LRINT_SIGN),
				   CHOICE("go-signed", CONVERT_GO_SIGNED),
				   CHOICE("halves", CONVERT_HALVES)),
		.additive = CONVERT_UNSIGNED,
		.exclusive = CONVERT_NAN_LOWEST | CONVERT_NAN_HIGHEST,
	},
	[SETTING_NAN] = {
		.name = "nan",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_SET,
		.argument = "LIST",
		.help = "the sign and payload of a NaN result",
		.choices = CHOICES(CHOICE("positive", NAN_POSITIVE, .is_arm64s = true),
				   CHOICE("canonical", NAN_CANONICAL),
				   CHOICE("keep-signalling", NAN_KEEP_SIGNALLING,
					  .aliases = { "keep-signaling" })),
		.exclusive = NAN_CANONICAL | NAN_KEEP_SIGNALLING,
	},
	[SETTING_MIN_MAX] = {
		.name = "min-max",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "whether a < b ? a : b keeps a subnormal",
		.choices = CHOICES(CHOICE("select", MIN_MAX_SELECT, .is_arm64s = true),
				   CHOICE("flush", MIN_MAX_FLUSH)),
	},
	[SETTING_LIBM] = {
		.name = "libm",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "give the maths library another's results",
		.choices = CHOICES(CHOICE("fused", LIBM_FUSED, .is_arm64s = true),
				   CHOICE("unfused", LIBM_UNFUSED),
				   CHOICE("x87", LIBM_X87),
				   CHOICE("up", LIBM_UP),
				   CHOICE("down", LIBM_DOWN),
				   CHOICE("random", LIBM_RANDOM),
				   CHOICE("native", LIBM_NATIVE, .is_arm64s = true)),
	},
	[SETTING_LONG_DOUBLE] = {
		.name = "long-double",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "make long double a double, or leave it",
		.choices = CHOICES(CHOICE("64", 64), CHOICE("80", 80)),
	},
	[SETTING_FEENABLEEXCEPT] = {
		.name = "feenableexcept",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_CHOICE,
		.help = "whether the program can enable traps",
		.choices = CHOICES(CHOICE("fail", FEENABLEEXCEPT_FAILS, .is_arm64s = true),
				   CHOICE("work", FEENABLEEXCEPT_WORKS)),
	},
	[SETTING_PRECISION] = {
		.name = "precision",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_NUMBER,
		.argument = "FORMAT",
		.help = "round to float, half, bfloat16 or a number of bits",
		.choices = CHOICES(
			CHOICE("float", FORMAT_FLOAT, .aliases = { "single", "float32", "fp32" }),
			CHOICE("half", FORMAT_HALF, .aliases = { "float16", "fp16" }),
			CHOICE("bfloat16", FORMAT_BFLOAT16, .aliases = { "bf16" })),
		.least = 2,
		.greatest = 53,
	},
	[SETTING_HIDE_CPU] = {
		.name = "hide-cpu",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_SET,
		.argument = "LIST",
		.help = "hide processor features from CPUID",
		.choices = CHOICES(
			FEATURE("sse2", SSE2, FEATURE_SSE3),
			FEATURE("sse3", SSE3, FEATURE_SSSE3),
			FEATURE("ssse3", SSSE3, FEATURE_SSE4_1),
			FEATURE("sse4.1", SSE4_1, FEATURE_SSE4_2),
			FEATURE("sse4.2", SSE4_2, FEATURE_AVX),
			FEATURE("avx", AVX,
				FEATURE_F16C | FEATURE_FMA | FEATURE_FMA4 | FEATURE_AVX2),
			FEATURE("f16c", F16C, FEATURE_AVX512),
			FEATURE("fma", FMA, FEATURE_AVX512),
			FEATURE("fma4", FMA4, 0),
			FEATURE("avx2", AVX2, FEATURE_AVX512),
			CHOICE("avx512", FEATURE_AVX512, .is_arm64s = true)),
		.additive = UINT32_MAX,
	},
	[SETTING_ONLY] = PLACE("only", "PLACE",
			       "rewrite only a library, function or FILE:LINE"),
	[SETTING_SKIP] = PLACE("skip", "PLACE", "rewrite all but that place"),
	[SETTING_PROGRAM] = PLACE("program", "GLOB",
				  "only these executables get the mode"),
	[SETTING_SEED] = {
		.name = "seed",
		.group = GROUP_ARITHMETIC,
		.syntax = SYNTAX_NUMBER,
		.argument = "N",
		.help = "make random settings repeatable",
		.greatest = UINT32_MAX - 1,
		.bias = 1,
		.refines = { .id = SETTING_ROUND },
		.or_refines = { SETTING_LIBM, LIBM_RANDOM },
		.needs = "--round=random, --round=stochastic or --libm=random",
	},
	[SETTING_HOLD] = {
		.name = "hold",
		.group = GROUP_SCOPE,
		.syntax = SYNTAX_FLAG,
		.help = "keep register settings against start-up code",
	},
};

const struct choice *setting_choice(const struct setting *setting,
				    uint32_t value)
{
	for_each_choice(choice, setting->choices)
		if (choice->value == value)
			return choice;
	return NULL;
}

bool setting_is_meaningful(enum setting_id id,
			   const uint32_t values[SETTING_COUNT])
{
	const struct setting *setting = &setting_table[id];

	return !setting->refines.id || values_meet(values, setting->refines) ||
	       (setting->or_refines.id &&
		values_meet(values, setting->or_refines));
}

bool setting_is_inherited(enum setting_id id,
			  const uint32_t named[SETTING_COUNT],
			  const uint32_t merged[SETTING_COUNT])
{
	if (setting_table[id].yields && setting_is_meaningful(id, named))
		return false;
	return setting_is_meaningful(id, merged);
}

uint32_t setting_merge(enum setting_id id, uint32_t inner, uint32_t outer)
{
	return inner & ~setting_table[id].additive ? inner : inner | outer;
}

static uint32_t bits_for_value(const struct setting *setting, uint32_t value,
			       enum fp_register r)
{
	uint32_t bits = 0;

	if (setting->syntax == SYNTAX_SWITCH)
		return value ? setting->mask[r] | setting->implied[r] : 0;
	for_each_choice(choice, setting->choices)
		if (setting->syntax == SYNTAX_SET ? choice->value & value :
						    choice->value == value)
			bits |= choice->bits[r];
	return bits ^ setting->inverted[r];
}

struct register_change setting_change(const struct setting *setting,
				      uint32_t value, enum architecture arch)
{
	struct register_change change = { 0 };

	for_each_register(r) {
		if (register_table[r].arch != arch)
			continue;
		if (setting == &setting_table[SETTING_X87_CW + r]) {
			change.mask[r] = register_table[r].control;
			change.value[r] = value & change.mask[r];
		} else {
			change.value[r] = bits_for_value(setting, value, r);
			change.mask[r] = setting->mask[r] | change.value[r];
		}
	}
	return change;
}
