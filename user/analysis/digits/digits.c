// SPDX-License-Identifier: LGPL-2.1-or-later
/* Runs a program under random rounding with one seed after another. */
#include <math.h>

#include "analysis/digits/digits.h"

/* How many deviations from its mean hold DIGITS_CONFIDENCE of a normal law. */
#define NORMAL_BOUND 1.96

struct sample {
	struct trial trial;
	struct mode mode;
};

static int note_escapes(struct digits *digits, const struct trial *trial)
{
	array_for_each(escape, &trial->escapes) {
		bool is_known = false;

		array_for_each(known, &digits->escapes)
			is_known |= !strcmp(*known, *escape);
		if (!is_known && text_list_add(&digits->escapes, "%s", *escape))
			return -ENOMEM;
	}
	return 0;
}

static int take_in(struct digits *digits, struct trial *trial)
{
	struct baseline *baseline = digits->baseline;
	int ret = baseline_finish(baseline, trial);

	if (ret)
		return ret;
	if (!trial_is_result(trial))
		return error_set(&baseline->error, -EIO, "%s",
				 trial->failure.text);
	digits->reached_code |= !trial_reached_no_code(trial);
	if (!trial_ends_alike(&baseline->run, trial) && !digits->other_ends++)
		trial_end_format(trial, digits->other_end);
	ret = note_escapes(digits, trial);
	for_each_output(stream, trial)
		ret = ret   ?:
			      spread_add(&digits->spreads[stream],
					 baseline->noise,
					 trial->output[stream]);
	return output_error(&baseline->error, ret);
}

static int start_sample(struct digits *digits, struct sample *sample,
			unsigned int number)
{
	sample->mode = *digits->mode;
	mode_put(&sample->mode, SETTING_SEED,
		 seed_after(digits->mode->value[SETTING_SEED], number));
	sample->trial.mode = &sample->mode;
	return baseline_start(digits->baseline, &sample->trial);
}

/* They are taken in by their order, so that the report does not depend on --jobs. */
static int run_samples(struct digits *digits, struct sample *ring)
{
	struct trial *running[TRIALS_AT_ONCE_MAX];
	unsigned int started = 0, taken = 0, count = 0;
	int ret = 0;

	while (ret >= 0 && taken < digits->runs) {
		struct trial *oldest = &ring[taken % digits->jobs].trial;

		if (started < MIN(digits->runs, taken + digits->jobs)) {
			struct sample *next = &ring[started % digits->jobs];

			running[count++] = &next->trial;
			ret = start_sample(digits, next, started++);
		} else if (oldest->monitor) {
			ret = trial_wait(running, count,
					 &digits->baseline->error);
			if (ret >= 0)
				running[ret] = running[--count];
		} else {
			ret = take_in(digits, oldest);
			trial_free(oldest);
			taken++;
		}
	}
	return MIN(ret, 0);
}

static const char *find_doubt(const struct digits *digits)
{
	const struct baseline *baseline = digits->baseline;

	if (baseline->repeatability == REPEATS_NOT)
		return "the output varies natively; fix the program's seed and threads, or leave lines out with --ignore";
	if (trial_was_stopped(&baseline->run))
		return baseline_doubt(baseline);
	if (!digits->reached_code)
		return "random rounding reached none of the program's arithmetic";
	return NULL;
}

int digits_measure(struct digits *digits)
{
	struct baseline *baseline = digits->baseline;
	struct sample *ring;
	int ret = 0;

	for_each_output(stream, &baseline->run)
		ret = ret   ?:
			      spread_init(&digits->spreads[stream],
					  baseline->noise, &baseline->run,
					  stream);
	if (ret == -E2BIG)
		return error_set(
			&baseline->error, ret,
			"the output has over %d lines or numbers; leave some out with --ignore",
			SPREAD_ITEMS_MAX);
	if (ret)
		return output_error(&baseline->error, ret);
	ring = calloc(digits->jobs, sizeof(*ring));
	if (!ring)
		return error_no_memory(&baseline->error);
	ret = run_samples(digits, ring);
	for (unsigned int i = 0; i < digits->jobs; i++)
		trial_free(&ring[i].trial);
	free(ring);
	digits->doubt = find_doubt(digits);
	return ret;
}

/*
 * A mean square of normal errors follows the chi-squared law. Wilson and Hilferty's
 * cube gives its lower quantile, which is the further one.
 */
double digits_margin(unsigned int runs)
{
	double variance = 2.0 / (9 * runs);

	return -1.5 * log10(1 - variance - NORMAL_BOUND * sqrt(variance));
}

void digits_free(struct digits *digits)
{
	for (size_t i = 0; i < ARRAY_SIZE(digits->spreads); i++)
		spread_free(&digits->spreads[i]);
	text_list_free(&digits->escapes);
}
