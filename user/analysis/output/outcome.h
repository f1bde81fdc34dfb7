/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_OUTCOME_H
#define FPMODE_ANALYSIS_OUTPUT_OUTCOME_H

#include "analysis/output/noise.h"
#include "analysis/output/token.h"
#include "analysis/output/ulp.h"

/* Where two runs part, or a run and a report. */
struct difference {
	bool ends_differ; /* exit status, signal or time-out */
	char end[2][TRIAL_END_TEXT_MAX];
	uint64_t lines; /* how many differ, in both streams */
	/* The rest is about the first of them. */
	enum stream stream;
	uint64_t line; /* from 1 */
	char *text[2]; /* shortened; NULL where the output has ended */
	bool numbers; /* they first differ in a number */
	struct distance distance;
};

/*
 * Besides @noise, which may be NULL, these two forgive a rough timing such as
 * "0.03s" if it is within the time that its run took.
 */

/* One if the runs differ, zero if not, or -errno. */
int outcome_compare(const struct trial *a, const struct trial *b,
		    const struct noise *noise, struct difference *difference);

/* One if they agree, zero if not, or -errno. Stops at the first difference. */
int outcome_same(const struct trial *a, const struct trial *b,
		 const struct noise *noise);

/* Fill in the text and distance from two lines and where they part. */
int difference_describe(struct difference *difference,
			const struct line lines[2],
			const struct token tokens[2]);
int difference_copy(struct difference *copy, const struct difference *original);
void difference_free(struct difference *difference);

#endif
