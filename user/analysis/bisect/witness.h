/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_WITNESS_H
#define FPMODE_ANALYSIS_BISECT_WITNESS_H

/* What happened at a place, the first time that rewriting changed a result there. */
#include <stdbool.h>
#include <stddef.h>

#define SHOWN_NUMBER_MAX 48

struct computation {
	char expression[6 * SHOWN_NUMBER_MAX]; /* as "0.1 * 10 - 1" */
	char result[SHOWN_NUMBER_MAX];
};

struct first_difference {
	unsigned int execution; /* from 1; zero if none was seen */
	struct computation native, rewritten;
	size_t given_up_after; /* so many operations, if none was seen in those */
};

struct bisection;

/* Run the program again, and fill that in for each place that was found. */
int witness_places(struct bisection *bisection);

#endif
