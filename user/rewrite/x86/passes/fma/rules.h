/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_FMA_RULES_H
#define FPMODE_REWRITE_X86_PASSES_FMA_RULES_H

#include "rewrite/x86/flow/vectors.h"

enum fusing_style {
	FUSE_NOTHING,
	/* A product whose every use is a sum in its own basic block. */
	FUSE_WHOLE_PRODUCTS,
	/* The same, if it has only one use. */
	FUSE_SINGLE_USES,
	/* A product that is written in the same expression as the sum. */
	FUSE_EXPRESSIONS,
	/* Any product that a sum uses, wherever it was computed. */
	FUSE_EVERY_USE,
};

/* Kinds of sum that a compiler may leave unfused. */
enum sum_form {
	FORM_MINUS_ADDEND = 0x01, /* a*b - c */
	FORM_MINUS_PRODUCT = 0x02, /* c - a*b */
	FORM_NEGATED = 0x04, /* -(a*b) + c */
	FORM_LANE = 0x08, /* a scalar sum of one lane of a packed product */
	FORM_CHAIN = 0x10, /* s += a*b, where that is all that a loop fuses */
	FORM_NOT_CHAIN = 0x20,
	FORM_REDUCTION = 0x40, /* s += a*b, in a loop that can be vectorised */
	FORM_GATHERED = 0x80, /* a packed sum of scalar products */
	FORM_COSTLY_LANE = 0x100, /* FORM_LANE, of floats that take much work */
};

/* How one compiler fuses for one target. */
struct fusing {
	enum fusing_style style;
	uint16_t spared; /* enum sum_form */
	/* For FUSE_EVERY_USE: its rule for a sum tries the left operand first. */
	bool tries_left;
	/* Its vectors have c - a*b but no a*b - c, which decides such a tie. */
	bool vectors_negate;
	bool keeps_parentheses; /* (a*b) + c rounds the product */
	uint32_t guesses; /* a bit for each enum guess that all this rests on */
};

/* For the function's compiler and flags, on the target of --fma-rules. */
struct fusing fusing_find(struct rewrite *rewrite);

/* habits.c: what the code itself shows, where no flags are recorded. */
bool looks_unoptimised(const struct code *code);
bool looks_built_for_fma(const struct rewrite *rewrite);
bool is_in_optimised_library(const struct rewrite *rewrite);
/* The level that is recorded, or else -O0 or -O2, as the code looks. */
enum optimisation optimisation_of(const struct rewrite *rewrite);

#endif
