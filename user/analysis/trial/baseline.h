/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_BASELINE_H
#define FPMODE_ANALYSIS_TRIAL_BASELINE_H

#include "analysis/report/expect.h"

/*
 * What a program does natively, and how steadily. Fill in the first group of
 * fields and zero the rest.
 */
struct baseline {
	struct subject *subject;
	struct noise *noise;
	struct expectation *expectation; /* optional */
	/* Optional; called as each run starts. @mode is NULL if native. */
	void (*progress)(const struct baseline *baseline,
			 const struct mode *mode);

	struct trial run;
	enum repeatability repeatability;
	bool warmed_up; /* the very first run was unlike the next two */
	struct difference variation; /* between two native runs, if any */
	unsigned int runs; /* of all kinds, so far */
	size_t suspects; /* places, during a bisection */
};

/* Run it twice, and scale the subject's limits. Free it in any case. */
int baseline_measure(struct baseline *baseline, struct error *error);

/* Run it once more: a clock in the output may have moved on since. */
int baseline_recheck(struct baseline *baseline, struct error *error);

/* trial_start(), counted. */
int baseline_start(struct baseline *baseline, struct trial *trial,
		   struct error *error);

/* trial_run(), counted; it also fails if the run is no result. */
int baseline_run(struct baseline *baseline, struct trial *trial,
		 struct error *error);

/* Whether @mode's machinery alone leaves the run as it is: 1, 0 or -errno. */
int baseline_try_placebo(struct baseline *baseline, const struct mode *mode,
			 struct error *why, struct error *error);

void baseline_free(struct baseline *baseline);

/* Put words to a failure to read back a run's output, and give @ret. */
int output_error(struct error *error, int ret);

#endif
