/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_BASELINE_H
#define FPMODE_ANALYSIS_TRIAL_BASELINE_H

#include "analysis/report/expect.h"
#include "analysis/trial/files.h"

/*
 * A program that is run again and again: what it does natively, and how steadily.
 * Whatever works on a baseline puts the words for a failure in its @error.
 * Fill in the first group of fields and zero the rest.
 */
struct baseline {
	struct subject subject;
	const struct mode *mode; /* of the runs that count as native; or NULL */
	const char *report; /* the file with the expected output, "-" or NULL */
	ARRAY(const char *) ignored; /* regular expressions for lines */
	struct written_files files;
	/* At most one of these and @report. Either then judges the runs alone. */
	const char *check; /* a command for the shell */
	const char *test; /* the name of one */
	/* Optional; called as each run starts. @mode is NULL if native. */
	void (*progress)(const struct baseline *baseline,
			 const struct mode *mode);

	struct noise *noise;
	struct expectation *expectation; /* NULL without a report */
	struct error error;
	struct trial run;
	enum repeatability repeatability;
	bool warmed_up; /* the very first run was unlike the next two */
	struct difference variation; /* between two native runs, if any */
	/* A line that alone set two modes apart, and that was taken for a timing. */
	struct excerpt presumed_timing;
	bool reads_tests;
	/* It is a test runner's log, and varies in all but which tests fail. */
	bool only_failures_repeat;
	double check_timeout;
	test_change_pool changes; /* that differences point to */
	unsigned int runs; /* of all kinds, so far */
	size_t suspects; /* places, during a bisection */
};

static inline bool baseline_input_is_report(const struct baseline *baseline)
{
	return !strcmp(baseline->report ?: "", "-");
}

/* Read the report, and set up the input and the environment of all the runs. */
int baseline_open(struct baseline *baseline);
void baseline_free(struct baseline *baseline);

/* Run the program twice natively, and scale the limits of later runs. */
int baseline_measure(struct baseline *baseline);

/* Run it once more: a clock in the output may have moved on since. */
int baseline_recheck(struct baseline *baseline);

/* Why the native runs would make "no difference" mean nothing; or NULL. */
const char *baseline_doubt(const struct baseline *baseline);

/* trial_start(), counted. */
int baseline_start(struct baseline *baseline, struct trial *trial);

/* After trial_wait(): take in its files and tests, and have it checked. */
int baseline_finish(struct baseline *baseline, struct trial *trial);

/* All three. It also fails if the run is no result. */
int baseline_run(struct baseline *baseline, struct trial *trial);

/* Whether the runs are alike in all that passes or fails, whatever they print. */
bool baseline_fail_alike(const struct baseline *baseline, const struct trial *a,
			 const struct trial *b);

/* outcome_compare(), with the noise that has been learnt; or as the user asks. */
int baseline_compare(struct baseline *baseline, const struct trial *a,
		     const struct trial *b, struct difference *difference);

/* expectation_match(), with the report. */
int baseline_match(struct baseline *baseline, const struct trial *run,
		   bool quickly, struct match *match);

/* Whether a placebo shows that @run is the doing of @mode: 1, 0 or -errno. */
int baseline_try_placebo(struct baseline *baseline, const struct trial *run,
			 const struct mode *mode, struct error *why);

/* Give @result, and put words to it if it is a failure to read a run's output. */
int output_error(struct error *error, int result);

#endif
