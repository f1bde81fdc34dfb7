/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_EXPECT_H
#define FPMODE_ANALYSIS_REPORT_EXPECT_H

#include "analysis/output/outcome.h"

/* The output that a report gives: all of it, or a few lines. */
struct expectation;

/* @path may be "-". @noise must outlive the expectation. */
int expectation_open(struct expectation **expectation, const char *path,
		     const struct noise *noise, struct error *error);
void expectation_free(struct expectation *expectation);

/* Call this when more noise has been learnt. */
int expectation_refresh(struct expectation *expectation);

/* Of two runs that both match, the one with the higher grade is meant. */
enum match_grade {
	MATCH_NONE,
	MATCH_LOOSE, /* with parts of lines, timings or a shell's message */
	MATCH_SCATTERED, /* in order, with other lines between */
	MATCH_ADJACENT,
	MATCH_WHOLE,
};

struct match {
	enum match_grade grade;
	/* The rest is for MATCH_NONE. */
	double distance; /* lower is nearer */
	uint64_t hash; /* equal for runs that miss in the same way */
	struct difference difference; /* the report, then the nearest line */
};

/* If @quickly is set, only the grade is found, and never MATCH_LOOSE. */
int expectation_match(struct expectation *expectation, const struct trial *run,
		      bool quickly, struct match *match);

#endif
