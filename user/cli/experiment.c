// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "base/util.h"
#include "cli/experiment.h"
#include "cli/print/location.h"
#include "control/caches.h"

#define TIMEOUT_MAX 1e6

void experiment_option(struct experiment *experiment, int key,
		       const char *value)
{
	const char **pattern;

	switch (key) {
	case 'e':
		experiment->expect = value;
		break;
	case 'J':
		experiment->json = true;
		break;
	case KEY_TIMEOUT:
		experiment->timeout = value;
		break;
	default:
		pattern = must(array_push(&experiment->ignored));
		*pattern = value;
	}
}

static bool expects_input(const struct experiment *experiment)
{
	return experiment->expect && !strcmp(experiment->expect, "-");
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
	char *options;

	if (baseline->suspects) {
		progress_show("run %u: %zu place%s left", baseline->runs,
			      baseline->suspects,
			      baseline->suspects == 1 ? "" : "s");
		return;
	}
	options = must(mode ? mode_format(mode) : strdup("native"));
	progress_show("run %u: %s", baseline->runs, options);
	free(options);
}

void experiment_check(int ret, const struct error *error)
{
	progress_clear();
	if (ret)
		die("%s", error->text);
}

void experiment_prepare(struct experiment *experiment, struct arguments *args)
{
	struct baseline *baseline = &experiment->baseline;
	struct subject *subject = &experiment->subject;
	int input = expects_input(experiment) ? -1 : STDIN_FILENO;
	struct error error;

	if (!args->operand_count)
		die_usage("no program given");
	must_succeed(noise_create(&baseline->noise));
	array_for_each(pattern, &experiment->ignored)
		if (noise_ignore(baseline->noise, *pattern, &error))
			die("--ignore: %s", error.text);
	if (subject_init(subject, args->operands, input, &error))
		die("%s", error.text);
	subject->backend = args->backend;
	/* For the native runs too, so that only the mode sets the others apart. */
	must_succeed(caches_guard(NULL));
	if (experiment->timeout)
		subject->timeout = parse_timeout(experiment->timeout);
	baseline->subject = subject;
	if (experiment->expect &&
	    expectation_open(&baseline->expectation, experiment->expect,
			     baseline->noise, &error))
		die("%s", error.text);
}

void experiment_begin(struct experiment *experiment, struct arguments *args)
{
	struct error error;

	experiment_prepare(experiment, args);
	/* A difference may lie in a constant that a .pyc file holds. */
	must_succeed(caches_bypass());
	experiment->baseline.progress = show_progress;
	experiment_check(baseline_measure(&experiment->baseline, &error),
			 &error);
}

void experiment_free(struct experiment *experiment)
{
	baseline_free(&experiment->baseline);
	expectation_free(experiment->baseline.expectation);
	noise_free(experiment->baseline.noise);
	subject_free(&experiment->subject);
	array_free(&experiment->ignored);
}

void print_repeatability(const struct baseline *baseline)
{
	static const char *const texts[] = {
		[REPEATS_BUT_FOR_TIMINGS] =
			"The native output is not repeatable in its timings, which are left out.",
		[REPEATS_WITH_NOISE] =
			"The native output is not repeatable; what varied is left out.",
		[REPEATS_NOT] = "The native output is not repeatable.",
	};

	if (baseline->repeatability != REPEATS_EXACTLY) {
		puts(texts[baseline->repeatability]);
		print_difference(&baseline->variation, "one run", "another");
		putchar('\n');
	} else if (baseline->warmed_up) {
		puts("The first native run was not repeatable, but the next two agree.\n");
	}
}

json_t *json_repeatability(const struct baseline *baseline)
{
	static const char *const names[] = {
		[REPEATS_EXACTLY] = "exact",
		[REPEATS_BUT_FOR_TIMINGS] = "timings",
		[REPEATS_WITH_NOISE] = "partial",
		[REPEATS_NOT] = "none",
	};
	json_t *value = json_object();

	json_put(value, "end", json_end(&baseline->run));
	json_put(value, "repeatable",
		 json_string(names[baseline->repeatability]));
	json_put(value, "first_run_differed",
		 json_boolean(baseline->warmed_up));
	json_put(value, "variation", json_difference(&baseline->variation));
	return value;
}

json_t *json_end(const struct trial *trial)
{
	char text[TRIAL_END_TEXT_MAX];

	return json_string(trial_end_text(trial, text));
}

json_t *json_escapes(const struct trial *trial)
{
	json_t *escapes = json_array();

	array_for_each(escape, &trial->escapes)
		json_add(escapes, json_text(*escape));
	return escapes;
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

char *experiment_command(const struct experiment *experiment,
			 const char *command, const char *options)
{
	char *const *argv = experiment->subject.argv;
	const char *report = experiment->expect;
	char *text = NULL, *pasteable;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	if (expects_input(experiment))
		report = "REPORT";
	fprintf(stream, "fpmode %s%s%s", command, *options ? " " : "", options);
	if (!strcmp(command, "bisect")) {
		write_option(stream, "--expect", report);
		write_option(stream, "--timeout", experiment->timeout);
		array_for_each(pattern, &experiment->ignored)
			write_option(stream, "--ignore", *pattern);
	}
	fputs(**argv == '-' ? " --" : "", stream);
	for (; *argv; argv++) {
		fputc(' ', stream);
		text_write_quoted(stream, *argv);
	}
	write_redirection(stream, &experiment->subject.input);
	fclose(stream);
	pasteable = text_pasteable(must(text));
	free(text);
	return must(pasteable);
}

void print_miss(const struct difference *difference, const char *name)
{
	print_difference(difference, "report", name);
	if (difference->lines && !difference->numbers)
		puts("  If the reporter added or changed that line, or it depends on their machine,\n"
		     "  take it out of the report.");
}

void print_command_notes(const struct experiment *experiment, bool has_bisect)
{
	int spool = experiment->subject.input.spool;

	if (has_bisect && expects_input(experiment))
		puts("Save the report in a file, and put its name for REPORT.");
	if (spool >= 0 && lseek(spool, 0, SEEK_END) > 0)
		puts("Pipe in the same input as here.");
}

const char *native_doubt(const struct baseline *baseline)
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

void print_command(char *command)
{
	printf("  %s\n", command);
	free(command);
}
