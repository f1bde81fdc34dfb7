/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_CHANCE_H
#define FPMODE_ANALYSIS_BISECT_CHANCE_H

#include "mode/mode.h"

/* Every choice of places gets the same seeds, so its verdict can be repeated. */
struct chance {
	uint32_t first_seed;
	unsigned int
		tries; /* before a choice is cleared; zero without randomness */
};

/* A first, generous one. It gives @mode a seed if that needs one. */
struct chance chance_of(struct mode *mode);

/* Fit it to how often the whole mode passes, which @try tells: 1, 0 or -errno. */
int chance_measure(struct chance *chance,
		   int (*try)(uint32_t seed, void *context), void *context);

#endif
