/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TIME_TIMING_H
#define FPMODE_ANALYSIS_TIME_TIMING_H

#include "analysis/trial/baseline.h"
#include "analysis/time/statistics.h"

#define TIMING_CONFIDENCE 0.99
#define TIMING_PAIRS_MIN 8 /* fewer cannot reach that confidence */
#define TIMING_PAIRS_MAX 100000

enum side {
	SIDE_BASELINE,
	SIDE_MODE,
	SIDE_COUNT,
};

#define for_each_side(s) for (enum side s = 0; s < SIDE_COUNT; s++)

enum timing_clock {
	TIMING_ELAPSED,
	TIMING_CPU,
	TIMING_CLOCKS,
};

enum speed_verdict {
	SPEED_SAME, /* no measurable difference */
	SPEED_FASTER,
	SPEED_SLOWER,
};

struct speed {
	double seconds[SIDE_COUNT]; /* medians */
	struct interval ratio; /* above 1 if the mode is the faster */
	enum speed_verdict verdict;
};

/* One timed run. */
struct timing_sample {
	enum side side;
	double seconds[TIMING_CLOCKS];
};

/* Two modes, side by side. */
struct contest {
	struct mode modes[SIDE_COUNT];
	char *names[SIDE_COUNT]; /* of the modes */
	struct trial kept[SIDE_COUNT]; /* the runs whose output is compared */
	ARRAY(struct timing_sample) samples; /* in the order of running */
	unsigned int pairs; /* 0 if the two ended differently */
	struct speed speeds[TIMING_CLOCKS];
	enum timing_clock decisive; /* the clock whose verdict stands */
	enum repeatability repeatability;
	bool overruled; /* in any run, as in struct trial */
	bool differs;
	struct difference difference;
};

/* Fill in the first group of fields and zero the rest. */
struct timing {
	struct baseline *baseline; /* opened, but not measured */
	struct mode modes[SIDE_COUNT]; /* timing_run() fills in the defaults */
	bool has_baseline; /* modes[SIDE_BASELINE] was given */
	unsigned int pairs_wanted; /* 0: as many as suit a few seconds */
	bool allow_failure; /* time a baseline that does not exit with 0 */
	void (*progress)(const struct contest *contest, unsigned int expected);

	/* What the mode does for the program as it is. */
	struct contest gain;
	/* Flushing against none, if that overrules the program's own choice. */
	struct contest held;
	bool has_held;
	struct error held_failure; /* why there is none after all, or empty */
};

/* Whether it succeeds or not, the caller frees @timing. */
int timing_run(struct timing *timing);
void timing_free(struct timing *timing);

/* The seconds that one run of each side took. */
struct timing_pair {
	double seconds[SIDE_COUNT];
};

int speed_from_pairs(const struct timing_pair *pairs, size_t count,
		     struct speed *speed);

#endif
