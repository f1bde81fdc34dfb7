// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Tells whether a mode changes a program's speed or its output. Runs come in
 * pairs, so that a change in the machine's load falls on both sides, and the
 * sides take turns at going first. The number of pairs never depends on their
 * ratios: stopping at a clear result would find differences where there are
 * none.
 */
#include <math.h>

#include "analysis/scan/scan.h"
#include "analysis/time/timing.h"
#include "base/util.h"

#define SECONDS_WANTED 5
#define PAIRS_ENOUGH 200

/* Where a program lands in memory can make this much of a difference. */
#define SMALLEST_EFFECT 1.01

int speed_from_pairs(const struct timing_pair *pairs, size_t count,
		     struct speed *speed)
{
	double *samples CLEANUP_FREE = array_alloc(count, sizeof(*samples));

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
		    struct trial *trial)
{
	int ret;

	/* After Ctrl-Z, its sleeps have gone on and the caches have gone cold. */
	do {
		trial_free(trial);
		trial->mode = &timing->modes[side];
		ret = baseline_run(timing->baseline, trial);
	} while (trial->was_suspended);
	return ret;
}

static int refuse_failure(const struct subject *subject,
			  const struct trial *trial, struct error *error)
{
	char last[LAST_WORDS_MAX] = "";

	trial_last_words(trial, STREAM_ERR, last);
	return error_set(
		error, -ECANCELED,
		"%s failed (%s%s%s); to time it anyway, add --allow-failure",
		subject->argv[0], trial_end_text(trial), *last ? ": " : "",
		last);
}

/* One run of each that is not timed. */
static int warm_up(struct timing *timing)
{
	struct subject *subject = &timing->baseline->subject;
	struct error *error = &timing->baseline->error;
	struct trial *baseline = &timing->kept[SIDE_BASELINE];
	int ret = run_once(timing, SIDE_BASELINE, baseline);

	if (ret)
		return ret;
	if (trial_was_stopped(baseline))
		return error_set(error, -ETIMEDOUT, "%s did not finish (%s)",
				 subject->argv[0], trial_end_text(baseline));
	if (baseline->status && !timing->allow_failure)
		return refuse_failure(subject, baseline, error);
	subject_limit(subject, baseline);
	return run_once(timing, SIDE_MODE, &timing->kept[SIDE_MODE]);
}

/* A later run tells what varies by itself. It must end as the first did. */
static int check_repeat(struct timing *timing, enum side side,
			struct trial *trial)
{
	struct error *error = &timing->baseline->error;
	struct trial *first = &timing->kept[side];
	int ret;

	if (!trial_ends_alike(first, trial))
		return error_set(
			error, -EAGAIN,
			"two runs in the same mode ended differently (%s, then %s); the program must be able to run again and again",
			trial_end_text(first), trial_end_text(trial));
	/* The very first run may print more: make compiles only once. */
	if (!timing->pairs) {
		struct trial warm = *first;

		*first = *trial;
		*trial = warm;
		return 0;
	}
	if (timing->repeatability == REPEATS_NOT)
		return 0;
	ret = noise_learn(timing->baseline->noise, first, trial);
	if (ret < 0)
		return output_error(error, ret);
	timing->repeatability =
		MAX(timing->repeatability, (enum repeatability)ret);
	return 0;
}

static int run_pair(struct timing *timing,
		    struct timing_pair *clocks[TIMING_CLOCKS])
{
	unsigned int pair = timing->pairs;

	for_each_side(turn) {
		enum side side = (pair + turn) % SIDE_COUNT;
		struct trial trial CLEANUP(trial_free) = {};
		int ret = run_once(timing, side, &trial) ?:
				  check_repeat(timing, side, &trial);

		clocks[TIMING_ELAPSED][pair].seconds[side] = trial.wall;
		clocks[TIMING_CPU][pair].seconds[side] = trial.cpu;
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

static int measure(struct timing *timing)
{
	size_t most = timing->pairs_wanted ?: PAIRS_ENOUGH;
	struct timing_pair *pairs CLEANUP_FREE =
		array_alloc(TIMING_CLOCKS * most, sizeof(*pairs));
	struct timing_pair *clocks[] = { pairs, pairs + most };
	double spent = 0, latest = timing->kept[SIDE_BASELINE].wall +
				   timing->kept[SIDE_MODE].wall;
	unsigned int expected;

	if (!pairs)
		return error_no_memory(&timing->baseline->error);
	while (timing->pairs <
	       (expected = pairs_expected(timing, spent, latest))) {
		const double *seconds =
			clocks[TIMING_ELAPSED][timing->pairs].seconds;
		int ret;

		if (timing->progress)
			timing->progress(timing->pairs, expected);
		ret = run_pair(timing, clocks);
		if (ret)
			return ret;
		latest = seconds[SIDE_BASELINE] + seconds[SIDE_MODE];
		spent += latest;
	}
	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++)
		if (speed_from_pairs(clocks[clock], timing->pairs,
				     &timing->speeds[clock]))
			return error_no_memory(&timing->baseline->error);
	/* A busy machine blurs elapsed time long before CPU time. */
	if (timing->speeds[TIMING_ELAPSED].verdict == SPEED_SAME)
		timing->decisive = TIMING_CPU;
	return 0;
}

static void note_x87_program(const struct scanned *file, void *context)
{
	const uint64_t *counts = file->counts;
	struct trial *flushing = context;

	if (file->status != SCAN_DONE || !counts[TALLY_X87] ||
	    (strcmp(file->machine, "i386") != 0 &&
	     counts[TALLY_SSE] + counts[TALLY_AVX] + counts[TALLY_AVX512]))
		return;
	text_list_add(&flushing->escapes,
		      "%s computes on the x87, which never flushes",
		      file->path);
}

/* Otherwise flushing would look harmless in a program that it cannot reach. */
static void check_flushing_reach(const struct mode *mode,
				 const struct subject *subject,
				 struct trial *trial)
{
	struct launch launch = { .mode = mode,
				 .argv = subject->argv,
				 .backend = subject->backend };

	if (!launch_prepare(&launch, NULL) &&
	    launch.plan.registers.value[FPREG_MXCSR] &
		    setting_table[SETTING_FLUSH].mask[FPREG_MXCSR])
		scan((char *[]){ launch.path, NULL }, true, note_x87_program,
		     trial);
}

static char *name_mode(const struct mode *mode)
{
	return mode->named ? mode_format(mode) : strdup("native");
}

/*
 * With no mode given, flushing is timed against its absence. A program built
 * with -ffast-math flushes by itself, so the absence must be held against it.
 * Holding both sides gives them the same start-up.
 */
static void choose_modes(struct timing *timing)
{
	const uint32_t flushing = BIT(SETTING_FLUSH) | BIT(SETTING_FTZ) |
				  BIT(SETTING_DAZ);
	const uint32_t scope = BIT(SETTING_PROGRAM) | BIT(SETTING_HOLD);
	struct mode *baseline = &timing->modes[SIDE_BASELINE];
	struct mode *mode = &timing->modes[SIDE_MODE];
	bool against_no_flush;

	if (!(mode->named & ~scope) && !timing->has_baseline)
		mode_put(mode, SETTING_FLUSH, true);
	against_no_flush =
		!timing->has_baseline && !(mode->named & ~(flushing | scope)) &&
		(mode->value[SETTING_FLUSH] || mode->value[SETTING_FTZ] ||
		 mode->value[SETTING_DAZ]);
	if (against_no_flush) {
		*baseline = *mode;
		mode_unset(baseline, SETTING_FTZ);
		mode_unset(baseline, SETTING_DAZ);
		mode_put(baseline, SETTING_FLUSH, false);
	}
	for_each_side(side)
		timing->names[side] = name_mode(&timing->modes[side]);
	if (against_no_flush)
		mode_put(mode, SETTING_HOLD, true);
}

int timing_run(struct timing *timing)
{
	struct baseline *baseline = timing->baseline;
	struct trial *kept = timing->kept;
	struct plan plan;
	int ret;

	choose_modes(timing);
	if (!timing->names[SIDE_BASELINE] || !timing->names[SIDE_MODE])
		return error_no_memory(&baseline->error);
	/* Refuse a mode that cannot be had before anything has run. */
	ret = plan_for_host(&timing->modes[SIDE_MODE], &plan, &baseline->error);
	ret = ret ?: warm_up(timing);
	/* A run that died half-way would pass for a fast one. */
	if (!ret && trial_ends_alike(&kept[SIDE_BASELINE], &kept[SIDE_MODE]))
		ret = measure(timing);
	if (ret)
		return ret;

	for_each_side(side)
		check_flushing_reach(&timing->modes[side], &baseline->subject,
				     &kept[side]);
	ret = baseline_compare(baseline, &kept[SIDE_BASELINE], &kept[SIDE_MODE],
			       &timing->difference);
	timing->differs = ret > 0;
	return MIN(ret, 0);
}

void timing_free(struct timing *timing)
{
	for_each_side(side) {
		trial_free(&timing->kept[side]);
		free(timing->names[side]);
	}
}
