// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Runs come in pairs, so that a change in the machine's load falls on both
 * sides, and the sides take turns at going first. The number of pairs never
 * depends on their ratios: stopping at a clear result would find differences
 * where there are none.
 */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "analysis/scan/scan.h"
#include "analysis/time/timing.h"
#include "analysis/trial/baseline.h"
#include "base/util.h"
#include "control/launch.h"

#define SECONDS_WANTED 5
#define PAIRS_ENOUGH 200

/* Where a program lands in memory can make this much of a difference. */
#define SMALLEST_EFFECT 1.01

int speed_from_pairs(const struct timing_pair *pairs, size_t count,
		     struct speed *speed)
{
	double *samples = calloc(count, sizeof(*samples));

	if (!samples)
		return -ENOMEM;
	for_each_side(side) {
		for (size_t i = 0; i < count; i++)
			samples[i] = pairs[i].seconds[side];
		speed->seconds[side] = samples_median(samples, count);
	}

	/* CPU time comes in whole microseconds, and can be none. */
	for (size_t i = 0; i < count; i++)
		samples[i] = fmax(pairs[i].seconds[SIDE_BASELINE], 1e-6) /
			     fmax(pairs[i].seconds[SIDE_MODE], 1e-6);
	speed->ratio =
		samples_median_interval(samples, count, TIMING_CONFIDENCE);
	free(samples);

	if (speed->ratio.low > 1 && speed->ratio.middle >= SMALLEST_EFFECT)
		speed->verdict = SPEED_FASTER;
	else if (speed->ratio.high < 1 &&
		 speed->ratio.middle <= 1 / SMALLEST_EFFECT)
		speed->verdict = SPEED_SLOWER;
	else
		speed->verdict = SPEED_SAME;
	return 0;
}

static int run_once(const struct timing *timing, enum side side,
		    const struct subject *subject, struct trial *trial,
		    struct error *error)
{
	int ret;

	*trial = (struct trial){ .mode = timing->modes[side] };
	ret = trial_run(trial, subject, error);
	/* Its sleeps went on meanwhile, and the caches went cold. */
	while (!ret && trial->was_suspended) {
		trial_free(trial);
		trial->mode = timing->modes[side];
		ret = trial_run(trial, subject, error);
	}
	if (!ret && !trial_is_result(trial))
		return error_set(error, -EINVAL, "%s", trial->failure);
	return ret;
}

static int refuse_failure(const struct subject *subject,
			  const struct trial *trial, struct error *error)
{
	char end[TRIAL_END_TEXT_MAX], last[200] = "";
	struct lines lines;
	struct line line;

	lines_open(&lines, trial->output[STREAM_ERR]);
	while (lines_next(&lines, &line)) {
		size_t length = MIN(line.length, sizeof(last));

		while (length && isspace((unsigned char)line.text[length - 1]))
			length--;
		if (length)
			snprintf(last, sizeof(last), ": %.*s", (int)length,
				 line.text);
	}
	lines_close(&lines);
	return error_set(
		error, -ECANCELED,
		"%s failed (%s%s); to time it anyway, add --allow-failure",
		subject->argv[0], trial_end_text(trial, end), last);
}

/* One run of each that is not timed. */
static int warm_up(struct timing *timing, struct subject *subject,
		   struct error *error)
{
	struct trial *baseline = &timing->kept[SIDE_BASELINE];
	char end[TRIAL_END_TEXT_MAX];
	int ret = run_once(timing, SIDE_BASELINE, subject, baseline, error);

	if (ret)
		return ret;
	if (trial_was_stopped(baseline))
		return error_set(error, -ETIMEDOUT, "%s did not finish (%s)",
				 subject->argv[0],
				 trial_end_text(baseline, end));
	if (baseline->status && !timing->allow_failure)
		return refuse_failure(subject, baseline, error);
	subject_limit(subject, baseline);
	return run_once(timing, SIDE_MODE, subject, &timing->kept[SIDE_MODE],
			error);
}

/* A later run tells what varies by itself. It must end as the first did. */
static int check_repeat(struct timing *timing, enum side side,
			struct trial *trial, struct error *error)
{
	struct trial *first = &timing->kept[side];
	char ends[2][TRIAL_END_TEXT_MAX];
	int ret;

	if (!trial_ends_alike(first, trial))
		return error_set(
			error, -EAGAIN,
			"two runs in the same mode ended differently (%s, then %s); the program must be able to run again and again",
			trial_end_text(first, ends[0]),
			trial_end_text(trial, ends[1]));
	/* The very first run may print more: make compiles only once. */
	if (!timing->pairs) {
		struct trial warm = *first;

		*first = *trial;
		*trial = warm;
		return 0;
	}
	if (timing->repeatability == REPEATS_NOT)
		return 0;
	ret = noise_learn(timing->noise, first, trial);
	if (ret < 0)
		return output_error(error, ret);
	timing->repeatability =
		MAX(timing->repeatability, (enum repeatability)ret);
	return 0;
}

static int run_pair(struct timing *timing, const struct subject *subject,
		    struct timing_pair *clocks[TIMING_CLOCKS],
		    struct error *error)
{
	unsigned int pair = timing->pairs;

	for_each_side(turn) {
		enum side side = (pair + turn) % SIDE_COUNT;
		struct trial trial;
		int ret = run_once(timing, side, subject, &trial, error);

		if (!ret)
			ret = check_repeat(timing, side, &trial, error);
		clocks[TIMING_ELAPSED][pair].seconds[side] = trial.wall;
		clocks[TIMING_CPU][pair].seconds[side] = trial.cpu;
		trial_free(&trial);
		if (ret)
			return ret;
	}
	timing->pairs++;
	return 0;
}

/* By the latest pair's length: the first runs may have met cold caches. */
static unsigned int pairs_expected(const struct timing *timing, double spent,
				   double latest)
{
	double pairs = timing->pairs + (SECONDS_WANTED - spent) / latest;

	if (timing->pairs_wanted)
		return timing->pairs_wanted;
	pairs = fmin(fmax(pairs, TIMING_PAIRS_MIN), PAIRS_ENOUGH);
	return ((unsigned int)pairs + 1) & ~1U;
}

static int run_pairs(struct timing *timing, const struct subject *subject,
		     struct timing_pair *clocks[TIMING_CLOCKS],
		     struct error *error)
{
	double spent = 0, latest = timing->kept[SIDE_BASELINE].wall +
				   timing->kept[SIDE_MODE].wall;
	unsigned int expected;

	while (timing->pairs <
	       (expected = pairs_expected(timing, spent, latest))) {
		const double *seconds =
			clocks[TIMING_ELAPSED][timing->pairs].seconds;
		int ret;

		if (timing->progress)
			timing->progress(timing->pairs, expected);
		ret = run_pair(timing, subject, clocks, error);
		if (ret)
			return ret;
		latest = seconds[SIDE_BASELINE] + seconds[SIDE_MODE];
		spent += latest;
	}
	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++)
		if (speed_from_pairs(clocks[clock], timing->pairs,
				     &timing->speeds[clock]))
			return error_no_memory(error);
	return 0;
}

static int measure(struct timing *timing, const struct subject *subject,
		   struct error *error)
{
	size_t most = timing->pairs_wanted ?: PAIRS_ENOUGH;
	struct timing_pair *pairs =
		calloc(TIMING_CLOCKS * most, sizeof(*pairs));
	int ret;

	if (!pairs)
		return error_no_memory(error);
	ret = run_pairs(timing, subject,
			(struct timing_pair *[]){ pairs, pairs + most }, error);
	free(pairs);
	return ret;
}

static void note_x87_program(const struct scanned *file, void *context)
{
	const uint64_t *counts = file->counts;
	struct trial *flushing = context;
	char **escape;

	if (file->status != SCAN_DONE || !counts[TALLY_X87] ||
	    (strcmp(file->machine, "i386") != 0 &&
	     counts[TALLY_SSE] + counts[TALLY_AVX] + counts[TALLY_AVX512]))
		return;
	escape = array_push(&flushing->escapes);
	if (escape &&
	    asprintf(escape, "%s computes on the x87, which never flushes",
		     file->path) < 0)
		flushing->escapes.count--;
}

/* Otherwise flushing would look harmless in a program that it cannot reach. */
static void check_flushing_reach(const struct mode *mode,
				 const struct subject *subject,
				 struct trial *trial)
{
	struct launch launch = { .mode = mode,
				 .argv = subject->argv,
				 .backend = subject->backend };

	if (mode && !launch_prepare(&launch, NULL) &&
	    launch.plan.registers.value[FPREG_MXCSR] &
		    setting_table[SETTING_FLUSH].mask[FPREG_MXCSR])
		scan((char *[]){ launch.path, NULL }, true, note_x87_program,
		     trial);
}

int timing_run(struct timing *timing, struct subject *subject,
	       struct error *error)
{
	const struct trial *baseline = &timing->kept[SIDE_BASELINE];
	const struct trial *changed = &timing->kept[SIDE_MODE];
	struct plan plan;
	/* So that the baseline does not run for a mode that cannot be had. */
	int ret = plan_for_host(timing->modes[SIDE_MODE], &plan, error);

	ret = ret ?: warm_up(timing, subject, error);
	/* A run that died half-way would pass for a fast one. */
	if (!ret && trial_ends_alike(baseline, changed))
		ret = measure(timing, subject, error);
	if (ret)
		return ret;

	for_each_side(side)
		check_flushing_reach(timing->modes[side], subject,
				     &timing->kept[side]);
	ret = outcome_compare(baseline, changed, timing->noise,
			      &timing->difference);
	if (ret < 0)
		return output_error(error, ret);
	timing->differs = ret;
	return 0;
}

void timing_free(struct timing *timing)
{
	for_each_side(side)
		trial_free(&timing->kept[side]);
	difference_free(&timing->difference);
}
