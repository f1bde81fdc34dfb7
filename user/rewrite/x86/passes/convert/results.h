/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_CONVERT_RESULTS_H
#define FPMODE_REWRITE_X86_PASSES_CONVERT_RESULTS_H

#include "rewrite/x86/passes/convert/recognise.h"

/* What a conversion gives for the inputs that its type cannot hold. */
struct results {
	/* Its range is that of a signed or unsigned integer of this width. */
	uint8_t bits;
	bool is_unsigned;
	/* A magnitude from 2^63 up to two to this power gives its low bits. */
	uint16_t wraps_below;
	int64_t below, above, nan, negative_nan;
};

/* The members of --convert that hold for this function's compiler. */
uint32_t conversion_rules(const struct rewrite *rewrite);

struct results conversion_results(const struct rewrite *rewrite,
				  enum conversion_kind kind);

#endif
