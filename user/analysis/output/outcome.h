/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_OUTCOME_H
#define FPMODE_ANALYSIS_OUTPUT_OUTCOME_H

#include "analysis/output/noise.h"

/* Where two runs part, or a run and a report. */
struct difference {
	bool ends_differ; /* exit status, signal or time-out */
	char end[2][TRIAL_END_TEXT_MAX];
	uint64_t lines; /* how many differ, in both streams */
	/* The rest is about the first of them. */
	enum stream stream;
	uint64_t line; /* from 1 */
	bool has_text[2]; /* false where the output has ended */
	char text[2][EXCERPT_TEXT_MAX];
	bool numbers; /* they first differ in a number */
	struct distance distance;
};

/*
 * One if the runs differ, zero if not, or -errno. Without @difference, it stops
 * at the first line that differs. Besides @noise, which may be NULL, it forgives
 * a rough timing such as "0.03s" if that is within the time that its run took.
 */
int outcome_compare(const struct trial *a, const struct trial *b,
		    const struct noise *noise, struct difference *difference);

/* Fill in the text and distance from two lines and where they part. */
void difference_describe(struct difference *difference,
			 const struct line lines[2],
			 const struct token tokens[2]);

#endif
