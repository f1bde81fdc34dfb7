// SPDX-License-Identifier: LGPL-2.1-or-later
/* Learns what a program does natively, and judges other runs against that. */
#include "analysis/trial/baseline.h"
#include "control/launch.h"
#include "base/util.h"

int baseline_open(struct baseline *baseline)
{
	struct error *error = &baseline->error;
	int ret;

	baseline->check_timeout = baseline->subject.timeout;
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

/* A check cannot vouch for a run that has crashed or hung. */
bool baseline_fail_alike(const struct baseline *baseline, const struct trial *a,
			 const struct trial *b)
{
	if (baseline->check)
		return !a->check.status == !b->check.status && a->end == b->end;
	if (baseline->test)
		return test_log_has_typed(&a->tests, baseline->test) ==
		       test_log_has_typed(&b->tests, baseline->test);
	return trial_ends_alike(a, b) &&
	       test_logs_fail_alike(&a->tests, &b->tests);
}

/* What a test prints as it fails is full of addresses and process ids. */
static bool text_counts(const struct baseline *baseline,
			const struct trial *run)
{
	if (baseline->check || baseline->test)
		return false;
	return baseline->expectation ||
	       (!baseline->only_failures_repeat &&
		(!baseline->run.started ||
		 test_logs_fail_alike(&baseline->run.tests, &run->tests)));
}

static int describe_failures(struct baseline *baseline, const struct trial *a,
			     const struct trial *b,
			     struct difference *difference)
{
	struct test_changes *changes;

	difference->ends_differ = !trial_ends_alike(a, b);
	trial_end_format(a, difference->end[0]);
	trial_end_format(b, difference->end[1]);
	difference->checks_differ = !a->check.status != !b->check.status;
	difference->check = b->check;
	if (test_logs_fail_alike(&a->tests, &b->tests))
		return 0;
	changes = test_changes_create(&baseline->changes);
	if (!changes)
		return -ENOMEM;
	difference->tests = changes;
	return test_log_subtract(&b->tests, &a->tests, &changes->failing) ?:
		       test_log_subtract(&a->tests, &b->tests,
					 &changes->passing);
}

int baseline_compare(struct baseline *baseline, const struct trial *a,
		     const struct trial *b, struct difference *difference)
{
	int result = !baseline_fail_alike(baseline, a, b);
	struct excerpt timing = {};

	if (difference)
		*difference = (struct difference){};
	if (result ? difference && !baseline->check : text_counts(baseline, a))
		result =
			outcome_compare(a, b, baseline->noise, difference, &timing) ?:
				result;
	if (!result && *timing.text && a->mode != b->mode && !b->placebo)
		baseline->presumed_timing = timing;
	if (result > 0 && difference)
		result = describe_failures(baseline, a, b, difference) ?: 1;
	return output_error(&baseline->error, result);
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
	files_prepare(&baseline->files);
	return trial_start(trial, &baseline->subject, &baseline->error);
}

static int scan_log(const struct baseline *baseline, struct trial *trial,
		    bool identify)
{
	int ret = 0;

	for_each_output(stream, trial) {
		struct lines lines CLEANUP_LINES =
			lines_open(trial->output[stream]);
		struct line line;

		while (!ret && !trial->number_size[stream] &&
		       noise_next_line(baseline->noise, &lines, &line)) {
			if (identify)
				test_log_identify(&trial->tests, &line);
			else
				ret = test_log_add(&trial->tests, &line);
		}
		ret = ret ?: lines.error;
	}
	return ret;
}

static int read_tests(struct baseline *baseline, struct trial *trial)
{
	int ret;

	/* A run that dies may not get as far as the runner's summary. */
	trial->tests.runners = baseline->run.tests.runners;
	ret = scan_log(baseline, trial, true);
	if (!ret && trial->tests.runners)
		ret = scan_log(baseline, trial, false);
	test_log_finish(&trial->tests);
	return output_error(&baseline->error, ret);
}

int baseline_finish(struct baseline *baseline, struct trial *trial)
{
	int ret;

	if (!trial_is_result(trial))
		return 0;
	ret = files_collect(&baseline->files, trial, &baseline->error);
	if (!ret && baseline->runs == 1)
		ret = files_check(&baseline->files, baseline->subject.argv[0],
				  trial, &baseline->error);
	if (!ret && baseline->check && !trial_was_stopped(trial))
		ret = trial_check(trial, baseline->check,
				  baseline->check_timeout, &baseline->error);
	if (!ret && baseline->reads_tests)
		ret = read_tests(baseline, trial);
	return ret;
}

int baseline_run(struct baseline *baseline, struct trial *trial)
{
	int ret = baseline_start(baseline, trial);

	ret = ret ?: trial_wait(&trial, 1, &baseline->error);
	if (!ret && !trial_is_result(trial))
		return error_set(&baseline->error, -EIO, "%s",
				 trial->failure.text);
	return ret ?: baseline_finish(baseline, trial);
}

static int refresh_report(struct baseline *baseline)
{
	if (!baseline->expectation)
		return 0;
	return output_error(
		&baseline->error,
		expectation_refresh(baseline->expectation, &baseline->run,
				    baseline->repeatability == REPEATS_NOT));
}

static int learn(struct baseline *baseline, const struct trial *again)
{
	struct difference variation;
	int verdict =
		baseline_compare(baseline, &baseline->run, again, &variation);

	if (verdict <= 0)
		return verdict;
	baseline->variation = variation;
	if (baseline_fail_alike(baseline, &baseline->run, again))
		verdict = noise_learn(baseline->noise, &baseline->run, again);
	else
		verdict = REPEATS_NOT;
	if (verdict < 0)
		return output_error(&baseline->error, verdict);
	/* They differ, if only in blanks. */
	if (verdict == REPEATS_EXACTLY)
		verdict = REPEATS_NOT;
	if (verdict > REPEATS_BUT_FOR_TIMINGS && baseline->run.tests.runners &&
	    baseline_fail_alike(baseline, &baseline->run, again)) {
		baseline->only_failures_repeat = true;
		verdict = REPEATS_WITH_NOISE;
	}
	baseline->repeatability = MAX((int)baseline->repeatability, verdict);
	return refresh_report(baseline);
}

int baseline_recheck(struct baseline *baseline)
{
	struct trial again CLEANUP(trial_free) = { .mode = baseline->mode };

	return baseline_run(baseline, &again) ?: learn(baseline, &again);
}

int baseline_measure(struct baseline *baseline)
{
	struct trial first = { .mode = baseline->mode };
	int ret;

	/* A difference may lie in a constant that a .pyc file holds. */
	if (caches_bypass())
		return error_no_memory(&baseline->error);
	baseline->reads_tests = true;
	baseline->run.mode = baseline->mode;
	ret = baseline_run(baseline, &first);
	if (!ret && first.end == TRIAL_FLOODED)
		ret = error_set(
			&baseline->error, -EFBIG,
			"natively, %s was %s; if it does end, set TMPDIR to a folder with more room",
			baseline->subject.argv[0], trial_end_text(&first));
	if (!ret)
		subject_limit(&baseline->subject, &first);
	ret = ret ?: baseline_run(baseline, &baseline->run);
	ret = ret   ?:
		      files_check(&baseline->files, baseline->subject.argv[0],
				  &baseline->run, &baseline->error);
	noise_set_runners(baseline->noise, baseline->run.tests.runners);
	ret = ret ?: refresh_report(baseline);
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
		return "fix the program's seed and threads, leave lines out with --ignore, or judge the runs with --check";
	if (run->check.status)
		return "the check fails on the native run too";
	if (baseline->test && test_log_has_typed(&run->tests, baseline->test))
		return "that test fails natively too";
	if (baseline->repeatability == REPEATS_WITH_NOISE &&
	    !baseline->expectation && !baseline->only_failures_repeat)
		return "what varies may hide a difference; if it cannot, leave it out with --ignore";
	return NULL;
}

static void explain_disturbance(struct error *why,
				const struct difference *difference)
{
	const char *detail = "its output ends early";

	if (difference->checks_differ)
		detail = "the check's verdict changes";
	else if (difference->tests && difference->tests->failing.count)
		detail = difference->tests->failing.items[0];
	else if (difference->is_binary)
		detail = "its output changes";
	else if (difference->first.has_text[1])
		detail = difference->first.excerpt[1].text;
	else if (difference->ends_differ)
		detail = "";
	error_format(
		why,
		"it behaves differently under fpmode even with the arithmetic left alone (%s%s%s)",
		difference->ends_differ ? difference->end[1] : "",
		difference->ends_differ && *detail ? ": " : "", detail);
}

/* Whether the placebo run differs from the native one: 1, 0 or -errno. */
static int disturbs(struct baseline *baseline, const struct trial *run,
		    const struct trial *placebo, struct error *why)
{
	const struct trial *native = &baseline->run;
	struct difference difference;
	int result = baseline_compare(baseline, native, placebo, &difference);

	if (result > 0 && baseline->repeatability == REPEATS_NOT)
		result = difference_fails_otherwise(&difference) &&
			 !difference_fails_otherwise(&baseline->variation);
	else if (result > 0 &&
		 (baseline->only_failures_repeat ||
		  !test_logs_fail_alike(&native->tests, &run->tests)))
		result = difference_fails_otherwise(&difference);
	if (result > 0)
		explain_disturbance(why, &difference);
	return result;
}

int baseline_try_placebo(struct baseline *baseline, const struct trial *run,
			 const struct mode *mode, struct error *why)
{
	struct trial trial CLEANUP(trial_free) = { .mode = mode,
						   .is_local = run->is_local,
						   .placebo = true };
	int result = baseline_run(baseline, &trial);

	if (!trial_is_result(&trial)) {
		result = error_set(why, 1, "%s", trial.failure.text);
	} else if (!result) {
		result = disturbs(baseline, run, &trial, why);
		if (result > 0 && baseline_recheck(baseline))
			result = -EIO;
		else if (result > 0)
			result = disturbs(baseline, run, &trial, why);
	}
	return result < 0 ? result : !result;
}

void baseline_free(struct baseline *baseline)
{
	trial_free(&baseline->run);
	expectation_free(baseline->expectation);
	noise_free(baseline->noise);
	array_free(&baseline->ignored);
	files_free(&baseline->files);
	test_change_pool_free(&baseline->changes);
	input_close(&baseline->subject.input);
}
