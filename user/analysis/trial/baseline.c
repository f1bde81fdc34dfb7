// SPDX-License-Identifier: LGPL-2.1-or-later
/* Learns what a program does natively, and judges other runs against that. */
#include "analysis/trial/baseline.h"
#include "control/launch.h"
#include "base/util.h"

int baseline_open(struct baseline *baseline)
{
	struct error *error = &baseline->error;
	int ret;

	if (noise_create(&baseline->noise))
		return error_no_memory(error);
	array_for_each(pattern, &baseline->ignored)
		if (noise_ignore(baseline->noise, *pattern, error))
			return -EINVAL;
	ret = subject_open(
		&baseline->subject,
		baseline_input_is_report(baseline) ? -1 : STDIN_FILENO, error);
	/* For the native runs too, so that only the mode sets the others apart. */
	ret = ret ?: caches_guard(error);
	if (ret || !baseline->report)
		return ret;
	return expectation_open(&baseline->expectation, baseline->report,
				baseline->noise, error);
}

int output_error(struct error *error, int result)
{
	if (result < 0)
		error_format(error, "cannot compare the output: %s",
			     strerror(-result));
	return result;
}

int baseline_compare(struct baseline *baseline, const struct trial *a,
		     const struct trial *b, struct difference *difference)
{
	return output_error(&baseline->error,
			    outcome_compare(a, b, baseline->noise, difference));
}

int baseline_match(struct baseline *baseline, const struct trial *run,
		   bool quickly, struct match *match)
{
	return output_error(&baseline->error,
			    expectation_match(baseline->expectation, run,
					      quickly, match));
}

int baseline_start(struct baseline *baseline, struct trial *trial)
{
	baseline->runs++;
	if (baseline->progress)
		baseline->progress(baseline, trial->mode);
	return trial_start(trial, &baseline->subject, &baseline->error);
}

int baseline_run(struct baseline *baseline, struct trial *trial)
{
	int ret = baseline_start(baseline, trial);

	ret = ret ?: trial_wait(&trial, 1, &baseline->error);
	if (!ret && !trial_is_result(trial))
		return error_set(&baseline->error, -EIO, "%s",
				 trial->failure.text);
	return ret;
}

static int learn(struct baseline *baseline, const struct trial *again)
{
	struct difference variation;
	int verdict =
		baseline_compare(baseline, &baseline->run, again, &variation);

	if (verdict <= 0)
		return verdict;
	baseline->variation = variation;
	verdict = noise_learn(baseline->noise, &baseline->run, again);
	if (verdict < 0)
		return output_error(&baseline->error, verdict);
	/* They differ, if only in blanks. */
	if (verdict == REPEATS_EXACTLY)
		verdict = REPEATS_NOT;
	baseline->repeatability = MAX((int)baseline->repeatability, verdict);
	if (baseline->expectation && expectation_refresh(baseline->expectation))
		return output_error(&baseline->error, -ENOMEM);
	return 0;
}

int baseline_recheck(struct baseline *baseline)
{
	struct trial again CLEANUP(trial_free) = {};

	return baseline_run(baseline, &again) ?: learn(baseline, &again);
}

int baseline_measure(struct baseline *baseline)
{
	struct trial first = {};
	int ret;

	/* A difference may lie in a constant that a .pyc file holds. */
	if (caches_bypass())
		return error_no_memory(&baseline->error);
	ret = baseline_run(baseline, &first);
	if (!ret && first.end == TRIAL_FLOODED)
		ret = error_set(
			&baseline->error, -EFBIG,
			"natively, %s was %s; if it does end, set TMPDIR to a folder with more room",
			baseline->subject.argv[0], trial_end_text(&first));
	if (!ret)
		subject_limit(&baseline->subject, &first);
	ret = ret ?: baseline_run(baseline, &baseline->run);
	ret = ret ?: baseline_compare(baseline, &first, &baseline->run, NULL);
	trial_free(&first);
	if (ret <= 0)
		return ret;
	/* The first run may be the odd one: `make test` compiles only once. */
	ret = baseline_recheck(baseline);
	baseline->warmed_up = baseline->repeatability == REPEATS_EXACTLY;
	return ret;
}

const char *baseline_doubt(const struct baseline *baseline)
{
	const struct trial *run = &baseline->run;

	if (trial_was_stopped(run))
		return "the native run did not finish; raise --timeout";
	/* As a shell ends when it cannot find or execute a command. */
	if (run->end == TRIAL_EXITED &&
	    (run->status == 126 || run->status == 127))
		return "by its exit status, the native run could not start a program";
	if (baseline->repeatability == REPEATS_NOT)
		return "fix the program's seed and threads, or leave lines out with --ignore";
	if (baseline->repeatability == REPEATS_WITH_NOISE &&
	    !baseline->expectation)
		return "what varies may hide a difference; if it cannot, leave it out with --ignore";
	return NULL;
}

static void explain_disturbance(struct error *why,
				const struct difference *difference)
{
	error_format(
		why,
		"it behaves differently under fpmode even with the arithmetic left alone (");
	if (difference->ends_differ)
		error_append(why, "%s%s", difference->end[1],
			     difference->has_text[1] ? ": " : "");
	if (difference->has_text[1])
		error_append(why, "%s", difference->text[1]);
	else if (!difference->ends_differ)
		error_append(why, "its output ends early");
	error_append(why, ")");
	if (strstr(difference->text[0], "cached"))
		error_append(
			why,
			"; natively it gave a cached result, so turn that cache off");
}

/* Whether the placebo run differs from the native one: 1, 0 or -errno. */
static int disturbs(struct baseline *baseline, const struct trial *placebo,
		    struct error *why)
{
	struct difference difference;
	int result = baseline_compare(baseline, &baseline->run, placebo,
				      &difference);

	if (result > 0 && baseline->repeatability == REPEATS_NOT)
		result = difference.ends_differ &&
			 !baseline->variation.ends_differ;
	if (result > 0)
		explain_disturbance(why, &difference);
	return result;
}

int baseline_try_placebo(struct baseline *baseline, const struct mode *mode,
			 struct error *why)
{
	struct trial trial CLEANUP(trial_free) = { .mode = mode,
						   .placebo = true };
	int result = baseline_run(baseline, &trial);

	if (!trial_is_result(&trial)) {
		result = error_set(why, 1, "%s", trial.failure.text);
	} else if (!result) {
		result = disturbs(baseline, &trial, why);
		if (result > 0 && baseline_recheck(baseline))
			result = -EIO;
		else if (result > 0)
			result = disturbs(baseline, &trial, why);
	}
	return result < 0 ? result : !result;
}

void baseline_free(struct baseline *baseline)
{
	trial_free(&baseline->run);
	expectation_free(baseline->expectation);
	noise_free(baseline->noise);
	array_free(&baseline->ignored);
	input_close(&baseline->subject.input);
}
