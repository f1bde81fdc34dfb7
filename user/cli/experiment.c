// SPDX-License-Identifier: LGPL-2.1-or-later
/* The options and printing that compare, bisect and time share. */
#include "base/text.h"
#include "base/util.h"
#include "cli/experiment.h"
#include "cli/print/location.h"

#define TIMEOUT_MAX 1e6

struct baseline experiment;
const char *experiment_timeout;

void experiment_ignore(const char *pattern)
{
	must_succeed(array_append(&experiment.ignored, pattern));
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
	experiment_check(baseline_open(&experiment));
}

void experiment_begin(struct arguments *args)
{
	experiment_prepare(args);
	experiment.progress = show_progress;
	experiment_check(baseline_measure(&experiment));
}

void print_repeatability(void)
{
	static const char *const texts[] = {
		[REPEATS_BUT_FOR_TIMINGS] =
			"The native output is not repeatable in its timings, which are left out.",
		[REPEATS_WITH_NOISE] =
			"The native output is not repeatable; what varied is left out.",
		[REPEATS_NOT] = "The native output is not repeatable.",
	};

	if (experiment.repeatability != REPEATS_EXACTLY) {
		puts(texts[experiment.repeatability]);
		print_difference(&experiment.variation, "one run", "another");
		putchar('\n');
	} else if (experiment.warmed_up) {
		puts("The first native run was not repeatable, but the next two agree.\n");
	}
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

	if (baseline_input_is_report(&experiment))
		report = "REPORT";
	fprintf(stream, "fpmode %s%s%s", command, *options ? " " : "", options);
	if (!strcmp(command, "bisect")) {
		write_option(stream, "--expect", report);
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
	print_difference(difference, "report", name);
	if (difference->lines && !difference->numbers)
		puts("  If the reporter added or changed that line, or it depends on their machine,\n"
		     "  take it out of the report.");
}

void print_command_notes(bool has_bisect)
{
	int spool = experiment.subject.input.spool;

	if (has_bisect && baseline_input_is_report(&experiment))
		puts("Save the report in a file, and put its name for REPORT.");
	if (spool >= 0 && lseek(spool, 0, SEEK_END) > 0)
		puts("Pipe in the same input as here.");
}

void print_command(char *command)
{
	printf("  %s\n", command);
	free(command);
}
