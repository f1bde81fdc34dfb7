/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_EXPECT_H
#define FPMODE_ANALYSIS_REPORT_EXPECT_H

#include "analysis/output/outcome.h"
#include "base/order.h"

/* The output that a report gives: all of it, or a few lines. */
struct expectation;

/* @path may be "-". @noise must outlive the expectation. */
int expectation_open(struct expectation **expectation, const char *path,
		     const struct noise *noise, struct error *error);
void expectation_free(struct expectation *expectation);

/*
 * Call this once there is a @native run, and when more noise has been learnt.
 * Lines of a shape that it does not print, such as failures, may then come in any
 * order. So may all, if its output is @unsteady.
 */
int expectation_refresh(struct expectation *expectation,
			const struct trial *native, bool unsteady);

/* Of two runs that both match, the one with the higher grade is meant. */
enum match_grade {
	MATCH_NONE,
	MATCH_TESTS, /* the tests that fail in the report do, in other words */
	MATCH_LOOSE, /* with parts of lines, fewer digits, or a shell's message */
	MATCH_SCATTERED, /* in order, with other lines between */
	MATCH_ADJACENT,
	MATCH_WHOLE,
};

struct match {
	enum match_grade grade;
	size_t numbers; /* for MATCH_TESTS: how many of the log's it prints */
	bool fails_many_more; /* likewise: the log lacks most of its new failures */
	bool is_rounded; /* for MATCH_LOOSE: the report has fewer digits */
	/* The rest is for MATCH_NONE, but for difference.tests. */
	double distance; /* lower is nearer */
	uint64_t hash; /* equal for runs that miss in the same way */
	struct difference difference; /* the report, then the nearest line */
};

/* Above zero if @a is the better match, and zero if they are as good. */
static inline int match_order(const struct match *a, const struct match *b)
{
	return compare_numbers(a->grade, b->grade)	       ?:
		       compare_numbers(a->numbers, b->numbers) ?:
		       compare_numbers(b->fails_many_more, a->fails_many_more);
}

/* If @quickly is set, only the grade is found, and none up to MATCH_LOOSE. */
int expectation_match(struct expectation *expectation, const struct trial *run,
		      bool quickly, struct match *match);

#endif
