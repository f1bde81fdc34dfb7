// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/trial/baseline.h"
#include "base/util.h"

int output_error(struct error *error, int ret)
{
	return error_set(error, ret, "cannot compare the output: %s",
			 strerror(-ret));
}

int baseline_start(struct baseline *baseline, struct trial *trial,
		   struct error *error)
{
	baseline->runs++;
	if (baseline->progress)
		baseline->progress(baseline, trial->mode);
	return trial_start(trial, baseline->subject, error);
}

int baseline_run(struct baseline *baseline, struct trial *trial,
		 struct error *error)
{
	int ret = baseline_start(baseline, trial, error);

	ret = ret ?: trial_wait(&trial, 1, error);
	if (!ret && !trial_is_result(trial))
		return error_set(error, -EIO, "%s", trial->failure);
	return ret;
}

static int learn(struct baseline *baseline, const struct trial *again,
		 struct error *error)
{
	int same = outcome_same(&baseline->run, again, baseline->noise);
	int verdict = same;

	if (same > 0)
		return 0;
	if (!same) {
		difference_free(&baseline->variation);
		verdict = outcome_compare(&baseline->run, again,
					  baseline->noise,
					  &baseline->variation);
	}
	if (verdict >= 0)
		verdict = noise_learn(baseline->noise, &baseline->run, again);
	if (verdict < 0)
		return output_error(error, verdict);
	/* They differ, if only in blanks. */
	if (verdict == REPEATS_EXACTLY)
		verdict = REPEATS_NOT;
	baseline->repeatability = MAX((int)baseline->repeatability, verdict);
	if (baseline->expectation && expectation_refresh(baseline->expectation))
		return output_error(error, -ENOMEM);
	return 0;
}

int baseline_recheck(struct baseline *baseline, struct error *error)
{
	struct trial again = {};
	int ret = baseline_run(baseline, &again, error);

	ret = ret ?: learn(baseline, &again, error);
	trial_free(&again);
	return ret;
}

static int run_first(struct baseline *baseline, struct trial *first,
		     struct error *error)
{
	char end[TRIAL_END_TEXT_MAX];
	int ret = baseline_run(baseline, first, error);

	if (ret)
		return ret;
	if (first->end == TRIAL_FLOODED)
		return error_set(
			error, -EFBIG,
			"natively, %s was %s; if it does end, set TMPDIR to a folder with more room",
			baseline->subject->argv[0], trial_end_text(first, end));
	subject_limit(baseline->subject, first);
	return 0;
}

int baseline_measure(struct baseline *baseline, struct error *error)
{
	struct trial first = {};
	int ret, same = 1;

	ret = run_first(baseline, &first, error);
	ret = ret ?: baseline_run(baseline, &baseline->run, error);
	if (!ret)
		same = outcome_same(&first, &baseline->run, baseline->noise);
	trial_free(&first);
	if (ret || same > 0)
		return ret;
	if (same < 0)
		return output_error(error, same);
	/* `make test` compiles only the first time. */
	ret = baseline_recheck(baseline, error);
	baseline->warmed_up = baseline->repeatability == REPEATS_EXACTLY;
	return ret;
}

static void explain_disturbance(struct error *why,
				const struct difference *difference)
{
	error_format(
		why,
		"it behaves differently under fpmode even with the arithmetic left alone (");
	if (difference->ends_differ)
		error_append(why, "%s%s", difference->end[1],
			     difference->text[1] ? ": " : "");
	if (difference->text[1])
		error_append(why, "%s", difference->text[1]);
	else if (!difference->ends_differ)
		error_append(why, "its output ends early");
	error_append(why, ")");
	if (difference->text[0] && strstr(difference->text[0], "cached"))
		error_append(
			why,
			"; natively it gave a cached result, so turn that cache off");
}

/* Whether the placebo run differs from the native one: 1, 0 or -errno. */
static int disturbs(struct baseline *baseline, const struct trial *placebo,
		    struct error *why, struct error *error)
{
	struct difference difference;
	int result = outcome_compare(&baseline->run, placebo, baseline->noise,
				     &difference);

	if (result > 0 && baseline->repeatability == REPEATS_NOT)
		result = difference.ends_differ &&
			 !baseline->variation.ends_differ;
	if (result > 0)
		explain_disturbance(why, &difference);
	difference_free(&difference);
	return result < 0 ? output_error(error, result) : result;
}

int baseline_try_placebo(struct baseline *baseline, const struct mode *mode,
			 struct error *why, struct error *error)
{
	struct trial trial = { .mode = mode, .placebo = true };
	int result = baseline_run(baseline, &trial, error);

	if (!trial_is_result(&trial)) {
		result = error_set(why, 1, "%s", trial.failure);
	} else if (!result) {
		result = disturbs(baseline, &trial, why, error);
		if (result > 0 && baseline_recheck(baseline, error))
			result = -EIO;
		else if (result > 0)
			result = disturbs(baseline, &trial, why, error);
	}
	trial_free(&trial);
	return result < 0 ? result : !result;
}

void baseline_free(struct baseline *baseline)
{
	trial_free(&baseline->run);
	difference_free(&baseline->variation);
}
