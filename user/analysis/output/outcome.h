/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_OUTCOME_H
#define FPMODE_ANALYSIS_OUTPUT_OUTCOME_H

#include "analysis/output/noise.h"

/* One line that differs, in both versions. */
struct spot {
	enum stream stream;
	uint64_t line; /* from 1; zero if there is no such spot */
	bool has_text[2]; /* false where the output has ended */
	struct excerpt excerpt[2];
	bool numbers; /* it is about two numbers, which follow */
	char number[2][NUMBER_TEXT_MAX];
	struct distance distance;
	bool follows_another; /* difference in its line */
	bool is_raw; /* its "line" is one number of a raw file */
};

/* In output that is not text. */
struct byte_difference {
	uint64_t count; /* of the bytes that both have, those that differ */
	uint64_t first; /* an offset */
	uint64_t size[2];
};

/* Where two runs part, or a run and a report. */
struct difference {
	bool ends_differ; /* exit status, signal or time-out */
	char end[2][TRIAL_END_TEXT_MAX];
	uint64_t lines; /* how many differ, in all streams */
	struct spot first;
	struct spot worst; /* the two numbers that are furthest apart */
	bool is_binary; /* the stream of @first, so see @bytes */
	struct byte_difference bytes;
	/* The rest is from baseline_compare(). */
	const struct test_changes *tests; /* or NULL; the baseline owns them */
	bool checks_differ;
	struct check_result check; /* of the second run */
};

/* Whether it goes beyond what the runs print. */
static inline bool
difference_fails_otherwise(const struct difference *difference)
{
	return difference->ends_differ || difference->tests ||
	       difference->checks_differ;
}

/*
 * One if the runs differ, zero if not, or -errno. Without @difference, it stops
 * at the first line that differs. Besides @noise, which may be NULL, it forgives
 * a rough timing such as "0.03s" if that is within the time that its run took.
 * That is a guess, so @timing, unless NULL or filled in, gets @b's first such line.
 */
int outcome_compare(const struct trial *a, const struct trial *b,
		    const struct noise *noise, struct difference *difference,
		    struct excerpt *timing);

/*
 * Fill in the text and distance from two lines and where they part.
 * @number_size is as for number_distance().
 */
void spot_describe(struct spot *spot, const struct line lines[2],
		   const struct token tokens[2], unsigned int number_size);

#endif
