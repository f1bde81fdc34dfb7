/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_ULP_H
#define FPMODE_ANALYSIS_OUTPUT_ULP_H

#include <stdbool.h>

/* How far apart two printed numbers are. */
struct distance {
	/* "float", "double", "long double", "integer"; NULL for a NaN or infinity. */
	const char *type;
	double steps; /* units in the last place; for integers, ones */
	bool rounded; /* too few digits are printed to count exactly */
};

/* Both as token_number() writes them. The type is judged from the digits. */
struct distance number_distance(const char *a, const char *b);

#endif
