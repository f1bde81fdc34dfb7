/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_CONVERT_RECOGNISE_H
#define FPMODE_REWRITE_X86_PASSES_CONVERT_RECOGNISE_H

#include "rewrite/x86/flow/values.h"

/* What a conversion to integer stands for. */
enum conversion_kind {
	TO_INT32,
	TO_INT64,
	TO_LRINT, /* the result of lrint(), lround() or their kin */
	TO_WRAPPED32,
	/* The unsigned kinds. */
	TO_UINT32, /* or a narrower unsigned type, which has its low bits */
	TO_UINT64,
	/* x - 2^63, on the branch of a uint64_t conversion for large values. */
	TO_UINT64_TOP,
	/* The low 31 bits of gcc's packed uint32_t. */
	TO_UINT31,
	/* Left alone: what follows may rely on what x86 gives out of range. */
	TO_X86_INTEGER,
};

struct conversion {
	enum conversion_kind kind;
	struct simd source; /* its rounding, shape and size */
	/* The instruction is unsigned itself, and gives all ones out of range. */
	bool is_avx512_unsigned;
	/* For TO_UINT64_TOP: those that branch, subtract and set bit 63. */
	uint32_t comparisons[4], comparison_count, subtraction, top_bit;
};

static inline bool conversion_is_unsigned(const struct conversion *conversion)
{
	return conversion->kind >= TO_UINT32 && conversion->kind <= TO_UINT31;
}

/*
 * What instruction @at stands for, by the code around it and by --convert. It is
 * also TO_X86_INTEGER if it is no conversion to integer.
 */
struct conversion conversion_recognise(const struct values *values,
				       uint32_t at);

#endif
