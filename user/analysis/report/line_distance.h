/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_LINE_DISTANCE_H
#define FPMODE_ANALYSIS_REPORT_LINE_DISTANCE_H

#include "analysis/output/noise.h"

struct line_field {
	struct token token;
	uint64_t hash;
	double value; /* NaN if it is no number */
	double step; /* see token_step() */
	bool wild; /* stands for any value */
};

/* A line taken apart. It points into the line's text. */
struct fields {
	struct line line;
	ARRAY(struct line_field) list;
	uint64_t summary; /* a bit for each word's hash, to rule lines out */
};

/* The values in @noisy are wild, as are timings of up to @seconds. */
int fields_split(struct fields *fields, const struct line *line, uint64_t noisy,
		 double seconds);

/* How far a line of output is from one that was expected. */
struct line_distance {
	size_t fields; /* that are wrong */
	double gap; /* for each of those up to 1, by how wrong it is */
	uint64_t hash; /* of what was printed in their place */
	bool is_rounded; /* an expected number has fewer digits */
	struct token first[2]; /* expected, then printed */
};

/* False if it is certain that more than @limit fields are wrong. */
bool fields_compare(const struct fields *expected, const struct fields *printed,
		    const struct noise *noise, size_t limit,
		    struct line_distance *result);

#endif
