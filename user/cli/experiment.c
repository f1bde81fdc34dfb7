// SPDX-License-Identifier: LGPL-2.1-or-later
/* The options and printing that compare, bisect and time share. */
#include "base/text.h"
#include "base/util.h"
#include "cli/experiment.h"
#include "cli/print/location.h"

#define TIMEOUT_MAX 1e6
/* Random rounding and --precision can be this much slower than other modes. */
#define ROUNDING_PATIENCE 4

struct baseline experiment;
const char *experiment_timeout, *experiment_tolerance;
static ARRAY(const char *) file_arguments;

void experiment_ignore(const char *pattern)
{
	must_succeed(array_append(&experiment.ignored, pattern));
}

void experiment_add_file(const char *argument)
{
	struct error error;

	if (files_add(&experiment.files, argument, &error))
		die("%s", error.text);
	must_succeed(array_append(&file_arguments, argument));
}

static double parse_tolerance(const char *text)
{
	char *end;
	double tolerance = strtod(text, &end);

	if (end > text && *end == '%') {
		tolerance /= 100;
		end++;
	}
	if (end == text || *end || !(tolerance >= 0 && tolerance < 1))
		die("--tolerance must be a number from 0 to below 1, such as 1e-9 or 0.1%%, not '%s'",
		    text);
	return tolerance;
}

/* Where one of these judges the runs, the other options would do nothing. */
static void refuse_idle_options(void)
{
	const char *judge = experiment.check ? "--check" : "--test";

	if (!!experiment.report + !!experiment.check + !!experiment.test > 1)
		die_usage("give only one of --expect, --check and --test");
	if (!experiment.check && !experiment.test)
		return;
	if (!*(experiment.check ?: experiment.test))
		die_usage("%s is empty", judge);
	if (experiment_tolerance)
		die_usage("%s alone judges the runs, so leave out --tolerance",
			  judge);
	if (experiment.check && experiment.ignored.count)
		die_usage("%s alone judges the runs, so leave out --ignore",
			  judge);
}

static double parse_timeout(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	end += *end == 's';
	if (*end || !(seconds > 0 && seconds <= TIMEOUT_MAX))
		die("--timeout must be a number of seconds above 0 and up to %.0f, not '%s'",
		    TIMEOUT_MAX, text);
	return seconds;
}

static void show_progress(const struct baseline *baseline,
			  const struct mode *mode)
{
	char *options CLEANUP_FREE =
		mode && !baseline->suspects ? must(mode_format(mode)) : NULL;

	if (baseline->suspects)
		progress_show("run %u: %zu place%s left", baseline->runs,
			      baseline->suspects,
			      baseline->suspects == 1 ? "" : "s");
	else
		progress_show("run %u: %s", baseline->runs,
			      options ?: "native");
}

void experiment_check(int ret)
{
	progress_clear();
	if (ret)
		die("%s", experiment.error.text);
}

void experiment_prepare(struct arguments *args)
{
	if (!args->operand_count)
		die_usage("no program given");
	experiment.subject.argv = args->operands;
	experiment.subject.backend = args->backend;
	if (experiment_timeout)
		experiment.subject.timeout = parse_timeout(experiment_timeout);
	refuse_idle_options();
	experiment_check(baseline_open(&experiment));
	if (experiment_tolerance)
		noise_tolerate(experiment.noise,
			       parse_tolerance(experiment_tolerance));
}

void experiment_begin(struct arguments *args)
{
	experiment_prepare(args);
	experiment.progress = experiment.progress ?: show_progress;
	experiment_check(baseline_measure(&experiment));
	if (!experiment_timeout &&
	    (mode_is_arithmetic(&args->mode, SETTING_ROUND) ||
	     mode_names(&args->mode, SETTING_PRECISION)))
		experiment.subject.timeout *= ROUNDING_PATIENCE;
}

void caveat_repeatability(void)
{
	static const char *const texts[] = {
		[REPEATS_BUT_FOR_TIMINGS] =
			"The native output is not repeatable in its timings, which are left out.",
		[REPEATS_WITH_NOISE] =
			"The native output is not repeatable; what varied is left out.",
		[REPEATS_NOT] = "The native output is not repeatable.",
	};

	if (experiment.only_failures_repeat &&
	    experiment.repeatability != REPEATS_NOT)
		caveat("The log varies natively, so runs are told apart by which tests fail.");
	else if (experiment.repeatability != REPEATS_EXACTLY)
		caveat("%s", texts[experiment.repeatability]);
	else if (experiment.warmed_up)
		caveat("The first native run was not repeatable, but the next two agree.");
	if (*experiment.presumed_timing.text)
		caveat("The change in '%s' was taken for a timing, and left out. If it is a result, judge the runs with --check.",
		       experiment.presumed_timing.text);
}

void print_variation(void)
{
	if (experiment.repeatability == REPEATS_NOT ||
	    (experiment.repeatability == REPEATS_WITH_NOISE &&
	     !experiment.only_failures_repeat))
		print_difference(&experiment.variation, "one run", "another");
}

void caveat_match(const struct match *match)
{
	if (match->fails_many_more)
		caveat("Most of the tests that newly fail here do not fail in the report. If that is a whole log, the match may be chance.");
	else if (match->grade == MATCH_TESTS)
		caveat("The report is matched by the tests that fail in it, not line by line.");
	else if (match->grade && match->is_rounded)
		caveat("The report matches only if its numbers were printed with fewer digits.");
}

json_t *json_repeatability(void)
{
	static const char *const names[] = {
		[REPEATS_EXACTLY] = "exact",
		[REPEATS_BUT_FOR_TIMINGS] = "timings",
		[REPEATS_WITH_NOISE] = "partial",
		[REPEATS_NOT] = "none",
	};

	return json_of(
		{ "end", json_string(trial_end_text(&experiment.run)) },
		{ "repeatable", json_string(names[experiment.repeatability]) },
		{ "first_run_differed", json_boolean(experiment.warmed_up) },
		{ "variation", json_difference(&experiment.variation) });
}

static void write_option(FILE *stream, const char *name, const char *value)
{
	if (!value)
		return;
	fprintf(stream, " %s ", name);
	text_write_quoted(stream, value);
}

static void write_redirection(FILE *stream, const struct replayed_input *input)
{
	char path[PATH_MAX];

	if (input->source >= 0 && input->spool < 0 &&
	    realpath("/proc/self/fd/0", path) && strcmp(path, "/dev/null") != 0)
		write_option(stream, "<", short_path(path));
}

char *experiment_command(const char *command, const char *options)
{
	char *const *argv = experiment.subject.argv;
	const char *report = experiment.report;
	char *text CLEANUP_FREE = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	if (experiment.test)
		report = NULL;
	else if (baseline_input_is_report(&experiment))
		report = "REPORT";
	fprintf(stream, "fpmode %s%s%s", command, *options ? " " : "", options);
	if (!strcmp(command, "bisect")) {
		write_option(stream, "--expect", report);
		write_option(stream, "--check", experiment.check);
		write_option(stream, "--test", experiment.test);
		array_for_each(argument, &file_arguments)
			write_option(stream, "--file", *argument);
		write_option(stream, "--tolerance", experiment_tolerance);
		write_option(stream, "--timeout", experiment_timeout);
		array_for_each(pattern, &experiment.ignored)
			write_option(stream, "--ignore", *pattern);
	}
	fputs(**argv == '-' ? " --" : "", stream);
	for (; *argv; argv++) {
		fputc(' ', stream);
		text_write_quoted(stream, *argv);
	}
	write_redirection(stream, &experiment.subject.input);
	fclose(stream);
	return must(text_pasteable(must(text)));
}

void print_miss(const struct difference *difference, const char *name)
{
	if (difference->tests) {
		print_tests(&difference->tests->failing, "fail",
			    " as in the report");
		print_tests(&difference->tests->passing, "fail",
			    " only in the report");
		return;
	}
	print_difference(difference, "report", name);
	if (difference->lines && !difference->first.numbers)
		puts("  If the reporter added or changed that line, or it depends on their machine,\n"
		     "  take it out of the report.");
}

void print_command_notes(bool has_bisect)
{
	int spool = experiment.subject.input.spool;

	if (has_bisect && !experiment.test &&
	    baseline_input_is_report(&experiment))
		puts("Save the report in a file, and put its name for REPORT.");
	if (spool >= 0 && lseek(spool, 0, SEEK_END) > 0)
		puts("Pipe in the same input as here.");
}

void print_command(char *command)
{
	printf("  %s\n", command);
	free(command);
}
