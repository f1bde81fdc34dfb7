// SPDX-License-Identifier: LGPL-2.1-or-later
/* What each member of --convert makes a conversion give out of range. */
#include "rewrite/x86/passes/convert/results.h"

#define SIGNED(bits_) \
	.bits = bits_, .below = INT##bits_##_MIN, .above = INT##bits_##_MAX
#define UNSIGNED(bits_) .bits = bits_, .is_unsigned = true, .above = -1
#define IN_HALVES .bits = 64, .wraps_below = 64
#define HIGH_HALF (-(INT64_C(1) << 32))

static const struct results saturating[] = {
	[TO_INT32] = { SIGNED(32) },
	[TO_INT64] = { SIGNED(64) },
	[TO_LRINT] = { SIGNED(64) },
	[TO_UINT32] = { UNSIGNED(32) },
	[TO_UINT64] = { UNSIGNED(64), .wraps_below = 64 },
	[TO_WRAPPED32] = { .bits = 64, .wraps_below = 1024 },
};

/* Conversions that software does. Of those that apply, the first counts. */
static const struct exception {
	enum convert_rule rule;
	enum conversion_kind kind;
	bool only_in_go;
	struct results results;
} exceptions[] = {
	/* Go's runtime puts a 32-bit conversion in the high half. */
	{ CONVERT_HALVES, TO_INT64, true, { IN_HALVES, .above = HIGH_HALF } },
	{ CONVERT_HALVES, TO_UINT64, true, { IN_HALVES, .above = HIGH_HALF } },
	/* libgcc converts the magnitude as unsigned, and then negates it. */
	{ CONVERT_HALVES,
	  TO_INT64,
	  false,
	  { IN_HALVES, .below = 1, .above = -1 } },
	{ CONVERT_LRINT_SIGN,
	  TO_LRINT,
	  false,
	  { SIGNED(64), .nan = INT64_MAX, .negative_nan = INT64_MIN } },
};

uint32_t conversion_rules(const struct rewrite *rewrite)
{
	uint32_t rules = rewrite->arithmetic->of[SETTING_CONVERT];

	/* Rust saturates everywhere, by code that counts on the lowest integer. */
	if (rewrite->compiler == COMPILER_RUST)
		return rules & CONVERT_WRAP;
	if (rewrite->compiler != COMPILER_GO)
		return rules & ~CONVERT_GO_SIGNED;
	return rules;
}

static struct results results_of_type(const struct rewrite *rewrite,
				      enum conversion_kind kind)
{
	uint32_t rules = conversion_rules(rewrite);
	struct results results = saturating[kind];

	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (rules & exceptions[i].rule && kind == exceptions[i].kind &&
		    (!exceptions[i].only_in_go ||
		     rewrite->compiler == COMPILER_GO))
			return exceptions[i].results;
	if (rules & CONVERT_NAN_LOWEST)
		results.nan = results.negative_nan = results.below;
	if (rules & CONVERT_NAN_HIGHEST)
		results.nan = results.negative_nan = results.above;
	return results;
}

struct results conversion_results(const struct rewrite *rewrite,
				  enum conversion_kind kind)
{
	struct results results;

	if (kind == TO_UINT64_TOP)
		return results_of_type(rewrite, TO_UINT64);
	if (kind != TO_UINT31)
		return results_of_type(rewrite, kind);
	/* The program has taken 2^31 from large lanes, and will flip it in. */
	results = results_of_type(rewrite, TO_UINT32);
	results.bits--;
	results.above ^= INT32_MIN;
	return results;
}
