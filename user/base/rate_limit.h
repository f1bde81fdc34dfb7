/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_RATE_LIMIT_H
#define FPMODE_BASE_RATE_LIMIT_H

/* A token bucket, which bounds how often something costly is done. */
#include <stdbool.h>

#include "base/clock.h"
#include "base/util.h"

struct rate {
	unsigned int burst; /* the most tokens that a bucket holds */
	uint64_t interval_ns; /* in which it earns one */
};

/* All zeroes is a full one. */
struct rate_limit {
	unsigned int spent;
	uint64_t filled_ns;
};

static inline unsigned int rate_limit_left(struct rate_limit *limit,
					   struct rate rate)
{
	uint64_t earned =
		(monotonic_ns() - limit->filled_ns) / rate.interval_ns;

	limit->spent -= MIN(earned, limit->spent);
	limit->filled_ns += earned * rate.interval_ns;
	return rate.burst - MIN(limit->spent, rate.burst);
}

/* Take @count tokens, if it has that many. */
static inline bool rate_limit_take(struct rate_limit *limit, struct rate rate,
				   unsigned int count)
{
	if (rate_limit_left(limit, rate) < count)
		return false;
	limit->spent += count;
	return true;
}

#endif
