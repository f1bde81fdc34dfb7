/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_DIGITS_SPREAD_H
#define FPMODE_ANALYSIS_DIGITS_SPREAD_H

#include "analysis/output/noise.h"

#define SPREAD_ITEMS_MAX 50000000

/* A number of the native output, and what the samples have in its place. */
struct spread_number {
	long double native;
	long double sum, squares; /* of their distances from it */
	uint32_t samples;
	uint8_t printed; /* the most significant digits that any run gives it */
	bool is_lost; /* some run has a NaN or an infinity that another lacks */
	bool is_count, varies_natively;
};

struct spread_line {
	off_t offset; /* in the native output */
	uint64_t shape;
	uint32_t first_number;
	uint32_t changed; /* the samples that lack it, or have other words or counts */
	uint32_t preceded; /* those that have more lines before it */
	bool varies_natively;
	char *other; /* what the first of either has instead, or NULL */
};

/* How one stream of output differs from sample to sample. */
struct spread {
	/* Those that are not ignored, and one more that stands for the end. */
	ARRAY(struct spread_line) lines;
	ARRAY(struct spread_number) numbers;
};

/* These give zero or -errno; the first -E2BIG beyond SPREAD_ITEMS_MAX. */
int spread_init(struct spread *spread, const struct noise *noise,
		const struct trial *native, enum stream stream);
int spread_add(struct spread *spread, const struct noise *noise, int sample);
void spread_free(struct spread *spread);

/* The next token that is a number, and its value if that is wanted. */
bool tokens_next_number(struct tokens *tokens, struct token *token,
			long double *value);

long double spread_mean(const struct spread_number *number);
long double spread_deviation(const struct spread_number *number);
/* How many of its significant decimal digits are real, if the samples had @rounding. */
unsigned int spread_digits(const struct spread_number *number,
			   enum rounding rounding);

/* Whether anything is known of it. */
static inline bool spread_is_judged(const struct spread_number *number)
{
	return number->samples && !number->varies_natively;
}

static inline bool spread_has_moved(const struct spread_number *number)
{
	return spread_is_judged(number) &&
	       (number->is_lost || number->squares != 0);
}

/* Offsets in a number's text: from the first digit that is noise to past the last. */
struct noisy_digits {
	size_t start, end;
};

struct noisy_digits spread_noise(const struct spread_number *number,
				 enum rounding rounding,
				 const struct token *token);

#endif
