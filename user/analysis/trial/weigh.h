/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_WEIGH_H
#define FPMODE_ANALYSIS_TRIAL_WEIGH_H

#include "analysis/trial/baseline.h"
#include "mode/guesses.h"

enum choice_result {
	CHOICE_UNTRIED,
	CHOICE_HOLDS, /* the finding is the same with it */
	CHOICE_OVERTURNS,
};

/* What a finding owes to the guesses of the passes. */
struct weighing {
	uint32_t guesses; /* BIT(enum guess) for each that it involves */
	enum choice_result choices[GUESS_COUNT][GUESS_OTHERS_MAX];
};

/*
 * The finding is what @run shows: whether it gives the report, or else whether it
 * is like the native run. @run still has its output.
 */

/* Try it in @mode with each of the other choices of weighing->guesses. */
int weigh_choices(struct baseline *baseline, const struct trial *run,
		  const struct mode *mode, struct weighing *weighing);

/* Before that, find which of the guesses that @mode makes it needs at all. */
int weigh_mode(struct baseline *baseline, const struct trial *run,
	       const struct mode *mode, struct weighing *weighing);

/*
 * For a @mode that changes nothing, or that misses the report as the native run
 * does: keep the guesses with a choice that would do otherwise.
 */
int weigh_absence(struct baseline *baseline, const struct mode *mode,
		  struct weighing *weighing);

/* Whether it holds with each of the choices, and there is one. */
bool weighing_settles(const struct weighing *weighing, enum guess guess);

/* Add one of them to @mode. False if there is none, or they do not go together. */
bool mode_add_choice(struct mode *mode, enum guess guess, unsigned int index);
bool mode_has_choice(const struct mode *mode, enum guess guess,
		     unsigned int index);

#endif
