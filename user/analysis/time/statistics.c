// SPDX-License-Identifier: LGPL-2.1-or-later
/* Medians, quartiles and confidence intervals of timings. */
#include <math.h>
#include <stdlib.h>

#include "base/order.h"
#include "analysis/time/statistics.h"

DEFINE_ORDER(compare_samples, double, (*a > *b) - (*a < *b))

static double quantile(const double *sorted, size_t count, double fraction)
{
	double position = fraction * (double)(count - 1);
	size_t below = (size_t)position;

	if (below + 1 == count)
		return sorted[below];
	return sorted[below] +
	       (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

double samples_median(double *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), compare_samples);
	return quantile(samples, count, 0.5);
}

struct interval samples_quartiles(double *samples, size_t count)
{
	double median = samples_median(samples, count);

	return (struct interval){ quantile(samples, count, 0.25), median,
				  quantile(samples, count, 0.75) };
}

/* The chance of @heads in @tosses of a coin; logarithms avoid overflow. */
static double chance_of_heads(double heads, double tosses)
{
	return exp(lgamma(tosses + 1) - lgamma(heads + 1) -
		   lgamma(tosses - heads + 1) - tosses * M_LN2);
}

/*
 * Each sample falls below the true median like the toss of a coin. So the
 * sample of rank r is too high only if there were at most r heads.
 */
struct interval samples_median_interval(double *samples, size_t count,
					double confidence)
{
	struct interval interval = { -INFINITY, samples_median(samples, count),
				     INFINITY };
	double miss = 0;

	for (size_t rank = 0; rank < count / 2; rank++) {
		miss += 2 * chance_of_heads((double)rank, (double)count);
		if (miss > 1 - confidence)
			break;
		interval.low = samples[rank];
		interval.high = samples[count - 1 - rank];
	}
	return interval;
}
