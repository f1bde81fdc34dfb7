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

static int run_once(const struct timing *timing, struct contest *contest,
		    enum side side, struct trial *trial)
{
	int ret;

	/* After Ctrl-Z, its sleeps have gone on and the caches have gone cold. */
	do {
		trial_free(trial);
		trial->mode = &contest->modes[side];
		ret = baseline_run(timing->baseline, trial);
	} while (trial->was_suspended);
	contest->overruled |= trial->overruled;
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
static int warm_up(const struct timing *timing, struct contest *contest)
{
	struct subject *subject = &timing->baseline->subject;
	struct error *error = &timing->baseline->error;
	struct trial *baseline = &contest->kept[SIDE_BASELINE];
	int ret = run_once(timing, contest, SIDE_BASELINE, baseline);

	if (ret)
		return ret;
	if (trial_was_stopped(baseline))
		return error_set(error, -ETIMEDOUT, "%s did not finish (%s)",
				 subject->argv[0], trial_end_text(baseline));
	if (baseline->status && !timing->allow_failure)
		return refuse_failure(subject, baseline, error);
	subject_limit(subject, baseline);
	return run_once(timing, contest, SIDE_MODE, &contest->kept[SIDE_MODE]);
}

/* A later run tells what varies by itself. It must end as the first did. */
static int check_repeat(const struct timing *timing, struct contest *contest,
			enum side side, struct trial *trial)
{
	struct error *error = &timing->baseline->error;
	struct trial *first = &contest->kept[side];
	int ret;

	if (!trial_ends_alike(first, trial))
		return error_set(
			error, -EAGAIN,
			"two runs in the same mode ended differently (%s, then %s); the program must be able to run again and again",
			trial_end_text(first), trial_end_text(trial));
	/* The very first run may print more: make compiles only once. */
	if (!contest->pairs) {
		struct trial warm = *first;

		*first = *trial;
		*trial = warm;
		return 0;
	}
	if (contest->repeatability == REPEATS_NOT)
		return 0;
	ret = noise_learn(timing->baseline->noise, first, trial);
	if (ret < 0)
		return output_error(error, ret);
	contest->repeatability =
		MAX(contest->repeatability, (enum repeatability)ret);
	return 0;
}

/* Adds the time that it took to *@seconds. */
static int run_pair(const struct timing *timing, struct contest *contest,
		    double *seconds)
{
	for_each_side(turn) {
		enum side side = (contest->pairs + turn) % SIDE_COUNT;
		struct trial trial CLEANUP(trial_free) = {};
		int ret = run_once(timing, contest, side, &trial);
		struct timing_sample sample = { side,
						{ trial.wall, trial.cpu } };

		ret = ret ?: check_repeat(timing, contest, side, &trial);
		if (ret)
			return ret;
		if (array_append(&contest->samples, sample))
			return error_no_memory(&timing->baseline->error);
		*seconds += sample.seconds[TIMING_ELAPSED];
	}
	contest->pairs++;
	return 0;
}

/* By the latest pair's length: the first runs may have met cold caches. */
static unsigned int pairs_expected(const struct timing *timing,
				   const struct contest *contest, double spent,
				   double latest)
{
	double pairs = contest->pairs + (SECONDS_WANTED - spent) / latest;

	if (timing->pairs_wanted)
		return timing->pairs_wanted;
	pairs = fmin(fmax(pairs, TIMING_PAIRS_MIN), PAIRS_ENOUGH);
	return ((unsigned int)pairs + 1) & ~1U;
}

static int find_speeds(struct contest *contest)
{
	struct timing_pair *pairs CLEANUP_FREE =
		array_alloc(contest->pairs, sizeof(*pairs));

	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++) {
		for (size_t i = 0; pairs && i < contest->samples.count; i++) {
			const struct timing_sample *sample =
				&contest->samples.items[i];

			pairs[i / SIDE_COUNT].seconds[sample->side] =
				sample->seconds[clock];
		}
		if (!pairs || speed_from_pairs(pairs, contest->pairs,
					       &contest->speeds[clock]))
			return -ENOMEM;
	}
	/* A busy machine blurs elapsed time long before CPU time. */
	if (contest->speeds[TIMING_ELAPSED].verdict == SPEED_SAME)
		contest->decisive = TIMING_CPU;
	return 0;
}

static int measure(const struct timing *timing, struct contest *contest)
{
	double spent = 0, latest = contest->kept[SIDE_BASELINE].wall +
				   contest->kept[SIDE_MODE].wall;
	unsigned int expected;

	while (contest->pairs <
	       (expected = pairs_expected(timing, contest, spent, latest))) {
		int ret;

		if (timing->progress)
			timing->progress(contest, expected);
		latest = 0;
		ret = run_pair(timing, contest, &latest);
		if (ret)
			return ret;
		spent += latest;
	}
	if (find_speeds(contest))
		return error_no_memory(&timing->baseline->error);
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

static int run_contest(const struct timing *timing, struct contest *contest)
{
	struct baseline *baseline = timing->baseline;
	struct trial *kept = contest->kept;
	struct plan plan;
	int ret;

	for_each_side(side) {
		contest->names[side] = name_mode(&contest->modes[side]);
		if (!contest->names[side])
			return error_no_memory(&baseline->error);
	}
	/* Refuse a mode that cannot be had before anything has run. */
	ret = plan_for_host(&contest->modes[SIDE_MODE], &plan,
			    &baseline->error);
	ret = ret ?: warm_up(timing, contest);
	/* A run that died half-way would pass for a fast one. */
	if (!ret && trial_ends_alike(&kept[SIDE_BASELINE], &kept[SIDE_MODE]))
		ret = measure(timing, contest);
	if (ret)
		return ret;

	for_each_side(side)
		check_flushing_reach(&contest->modes[side], &baseline->subject,
				     &kept[side]);
	ret = baseline_compare(baseline, &kept[SIDE_BASELINE], &kept[SIDE_MODE],
			       &contest->difference);
	contest->differs = ret > 0;
	return MIN(ret, 0);
}

#define FLUSHING                                                 \
	(SETTING_BIT(SETTING_FLUSH) | SETTING_BIT(SETTING_FTZ) | \
	 SETTING_BIT(SETTING_DAZ))
#define SCOPE (SETTING_BIT(SETTING_PROGRAM) | SETTING_BIT(SETTING_HOLD))

static bool only_flushes(const struct mode *mode)
{
	return !(mode->named & ~(FLUSHING | SCOPE)) &&
	       (mode->value[SETTING_FLUSH] || mode->value[SETTING_FTZ] ||
		mode->value[SETTING_DAZ]);
}

/* Holding both sides gives them the same start-up. */
static void hold_against_no_flush(struct contest *contest,
				  const struct mode *mode)
{
	struct mode *baseline = &contest->modes[SIDE_BASELINE];

	*baseline = contest->modes[SIDE_MODE] = *mode;
	mode_unset(baseline, SETTING_FTZ);
	mode_unset(baseline, SETTING_DAZ);
	mode_put(baseline, SETTING_FLUSH, false);
	mode_put(&contest->modes[SIDE_MODE], SETTING_HOLD, true);
}

/* Holding has changed nothing, so these are the figures of the mode as given. */
static int take_held_as_gain(struct timing *timing)
{
	char **name = &timing->gain.names[SIDE_MODE];

	timing->gain = timing->held;
	timing->held = (struct contest){};
	free(*name);
	*name = name_mode(&timing->modes[SIDE_MODE]);
	return *name ? 0 : error_no_memory(&timing->baseline->error);
}

/*
 * Flushing is first timed against its absence, with both held. That is what the
 * user would gain, unless the program chooses its own flushing, as one built with
 * -ffast-math does. Only then is it timed again, as it is.
 */
int timing_run(struct timing *timing)
{
	struct mode *mode = &timing->modes[SIDE_MODE];

	if (!(mode->named & ~SCOPE) && !timing->has_baseline)
		mode_put(mode, SETTING_FLUSH, true);
	if (!timing->has_baseline && only_flushes(mode)) {
		int ret;

		hold_against_no_flush(&timing->held, mode);
		ret = run_contest(timing, &timing->held);
		if (!timing->held.overruled)
			return ret ?: take_held_as_gain(timing);
		/* A program may well depend on its own flushing. */
		timing->has_held = !ret;
		if (ret)
			timing->held_failure = timing->baseline->error;
	}
	for_each_side(side)
		timing->gain.modes[side] = timing->modes[side];
	return run_contest(timing, &timing->gain);
}

static void contest_free(struct contest *contest)
{
	for_each_side(side) {
		trial_free(&contest->kept[side]);
		free(contest->names[side]);
	}
	array_free(&contest->samples);
}

void timing_free(struct timing *timing)
{
	contest_free(&timing->gain);
	contest_free(&timing->held);
}
