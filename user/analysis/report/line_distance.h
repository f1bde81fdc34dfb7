/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_LINE_DISTANCE_H
#define FPMODE_ANALYSIS_REPORT_LINE_DISTANCE_H

#include "analysis/output/token.h"
#include "base/array.h"

struct line_field {
	struct token token;
	uint64_t hash;
	double value; /* NaN if it is no number */
	bool wild; /* stands for any value */
};

/* A line taken apart. It points into the line's text. */
struct fields {
	struct line line;
	ARRAY(struct line_field) list;
	uint64_t summary; /* a bit for each hash, to rule lines out quickly */
	unsigned int wild_count;
};

/* The values in @noisy are wild, as are timings of up to @seconds. */
int fields_split(struct fields *fields, const struct line *line, uint64_t noisy,
		 double seconds);

/* How far a line of output is from one that was expected. */
struct line_distance {
	size_t fields; /* that are wrong */
	double gap; /* for each of those up to 1, by how wrong it is */
	uint64_t hash; /* of what was printed in their place */
	struct token first[2]; /* expected, then printed */
};

/* False if it is certain that more than @limit fields are wrong. */
bool fields_compare(const struct fields *expected, const struct fields *printed,
		    size_t limit, struct line_distance *result);

#endif
