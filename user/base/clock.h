/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The monotonic clock. */
#ifndef FPMODE_BASE_CLOCK_H
#define FPMODE_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline double clock_seconds(void)
{
	return (double)monotonic_ns() * 1e-9;
}

#endif
