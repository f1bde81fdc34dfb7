/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Summaries of timings. They all go by rank, since a busy machine makes some
 * samples far too long and gives them no known distribution.
 */
#ifndef FPMODE_ANALYSIS_TIME_STATISTICS_H
#define FPMODE_ANALYSIS_TIME_STATISTICS_H

#include <stddef.h>

struct interval {
	double low;
	double middle;
	double high;
};

/* These sort @samples. @count is at least one. */

double samples_median(double *samples, size_t count);

/* The lower quartile, the median and the upper quartile. */
struct interval samples_quartiles(double *samples, size_t count);

/*
 * The median, and bounds that hold the true one with at least the probability
 * @confidence if the samples are independent. The bounds are infinite if there
 * are too few samples for that.
 */
struct interval samples_median_interval(double *samples, size_t count,
					double confidence);

#endif
