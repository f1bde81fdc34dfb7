/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_DIGITS_DIGITS_H
#define FPMODE_ANALYSIS_DIGITS_DIGITS_H

#include "analysis/digits/spread.h"
#include "analysis/trial/baseline.h"

#define DIGITS_CONFIDENCE 95 /* per cent */

/* Fill in the first group of fields and zero the rest. */
struct digits {
	struct baseline *baseline;
	const struct mode *mode; /* with random rounding, and the first seed */
	unsigned int runs, jobs;

	struct spread spreads[STREAMS_MAX]; /* of the native run's streams */
	unsigned int other_ends; /* samples that did not end as it did */
	char other_end[TRIAL_END_TEXT_MAX]; /* the first of those */
	bool reached_code;
	text_list escapes;
	const char *doubt; /* why steady digits prove nothing; or NULL */
};

/* After baseline_measure(): take the samples. */
int digits_measure(struct digits *digits);
void digits_free(struct digits *digits);

/* By how many digits an estimate from so many @runs may be off. */
double digits_margin(unsigned int runs);

#endif
