/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_GUESSES_H
#define FPMODE_MODE_GUESSES_H

/* What an x86-64 binary does not tell about the platform's own build. */
enum guess {
	GUESS_CONTRACTION,
	GUESS_TIE,
	GUESS_EXPRESSION,
	GUESS_PARENTHESES,
	GUESS_CONVERSION,
	GUESS_EXCESS,
	GUESS_TWO_SUM,
	GUESS_SPILL,
	GUESS_CONSTANT,
	GUESS_VOLATILE,
	GUESS_COUNT,
};

#define for_each_guess(each, set)                             \
	for (enum guess each = 0; each < GUESS_COUNT; each++) \
		if ((set)&1U << each)

#define GUESS_OTHERS_MAX 3

struct guess_kind {
	const char *name; /* in JSON */
	const char *question; /* completes "fpmode has to guess " */
	/* Options that each decide it one way, when added to the mode. */
	const char *others[GUESS_OTHERS_MAX];
	/* The compiler's options with which the binary shows its choice; or NULL. */
	const char *rebuild;
};

extern const struct guess_kind guess_table[GUESS_COUNT];

#endif
