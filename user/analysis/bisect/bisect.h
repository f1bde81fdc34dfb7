/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_BISECT_H
#define FPMODE_ANALYSIS_BISECT_BISECT_H

#include "analysis/bisect/places.h"
#include "analysis/trial/weigh.h"

enum bisect_verdict {
	BISECT_FOUND,
	BISECT_NO_CODE, /* the mode rewrote nothing */
	BISECT_SAME, /* it does not change the result */
	BISECT_REGISTERS, /* its register settings alone explain the result */
	BISECT_NATIVE_MATCHES,
	BISECT_NO_MATCH, /* no places were found that give the report */
};

/* Fill in the first group of fields and zero the rest. */
struct bisection {
	struct baseline *baseline;
	const struct mode *mode;
	/*
	 * Only see whether some choice of places gives the report, in few runs
	 * and by this time on running_seconds(). Zero for a whole bisection.
	 */
	double probe_until;

	struct mode
		seeded; /* what @mode then points to: with the seed that told */
	enum bisect_verdict verdict;
	const char *doubt; /* why finding nothing proves nothing; or NULL */
	size_t candidates; /* places that the mode rewrites */
	place_list found;
	/* To be left alone, if the whole mode does not give the report. */
	place_list spared;
	/* From the native run to one with @found; or see struct match. */
	struct difference difference;
	bool by_status; /* only what passes or fails was compared */
	struct match match; /* of that run with the report, if there is one */
	struct weighing weighing;
	bool explains_all; /* the other places make no further difference */
	char *options; /* the mode narrowed to them, if a run bore it out */
	struct trial whole; /* the run with every place rewritten */
};

/* Refuse a mode that has no places to choose among. */
int bisect_check_mode(const struct mode *mode, struct error *error);

/* After baseline_measure(). */
int bisect(struct bisection *bisection);
void bisection_free(struct bisection *bisection);

#endif
