/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_CONVERT_RECOGNISE_H
#define FPMODE_REWRITE_X86_PASSES_CONVERT_RECOGNISE_H

#include "rewrite/x86/flow/values.h"

/* What a conversion to integer stands for. */
enum conversion_kind {
	TO_INT32,
	TO_INT64,
	TO_UINT32,
	TO_UINT64,
	TO_WRAPPED32,
	/* x - 2^63, on the branch of a uint64_t conversion for large values. */
	TO_UINT64_TOP,
	/* The low bits of an unsigned type: uint16_t, or gcc's packed uint32_t. */
	TO_UINT31,
	/* Left alone: what follows may rely on what x86 gives out of range. */
	TO_X86_INTEGER,
};

struct conversion {
	enum conversion_kind kind;
	struct simd source; /* its rounding, shape and size */
	bool is_unsigned; /* the instruction is, and so gives all ones out of range */
	/* For TO_UINT64_TOP: the instructions that branch, and set bit 63. */
	uint32_t comparison, top_bit;
};

/*
 * What instruction @at stands for, by the code around it and by --convert. It is
 * also TO_X86_INTEGER if it is no conversion to integer.
 */
struct conversion conversion_recognise(const struct values *values,
				       uint32_t at);

#endif
