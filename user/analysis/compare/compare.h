/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_COMPARE_COMPARE_H
#define FPMODE_ANALYSIS_COMPARE_COMPARE_H

#include "analysis/compare/candidates.h"
#include "analysis/trial/baseline.h"

/* Runs with the same output and end. */
struct group {
	const struct trial *run; /* the native one, or @kept */
	struct trial kept;
	struct difference difference; /* from the native run */
	struct match match; /* with the report */
	bool matches; /* as well as any other group does */
};

/* Settings that give the report, none of which can be spared. */
struct explanation {
	struct candidate *candidate;
	char *options;
};

/* Fill in the first group of fields and zero the rest. */
struct comparison {
	struct baseline *baseline;
	candidate_list candidates;
	unsigned int jobs; /* runs at once */

	ARRAY(struct group *) groups; /* the native run's first */
	enum match_grade grade; /* the best of any group */
	ARRAY(struct explanation) explanations; /* the shortest first */
	/* If nothing matches: NULL if no mode is nearer than the native run. */
	const struct candidate *nearest;
	bool nearest_in_part; /* it does match, if only some places get it */
};

/* After baseline_measure(). */
int compare(struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

enum candidate_result {
	RESULT_SAME,
	RESULT_DIFFERS,
	RESULT_NO_CODE, /* the same, but nothing was there to rewrite */
	RESULT_ESCAPED, /* the same, but some code ran outside the mode */
	RESULT_REFUSED,
	RESULT_FAILED,
};

enum candidate_result candidate_result(const struct comparison *comparison,
				       const struct candidate *candidate);

/* For explain.c: run the candidates that are new, and group them. */
int compare_run_new(struct comparison *comparison, struct error *error);

/* Fill in the explanations, or what is nearest. */
int compare_explain(struct comparison *comparison, struct error *error);

#endif
