// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode time: its options and its report. */
#include <string.h>

#include "analysis/time/timing.h"
#include "cli/experiment.h"

enum {
	KEY_AGAINST = KEY_EXPERIMENT_END,
	KEY_ALLOW_FAILURE,
};

static const char *const clock_names[TIMING_CLOCKS] = { "elapsed", "cpu" };

static void show_progress(unsigned int pairs, unsigned int expected)
{
	progress_show("Pair %u of %u", pairs + 1, expected);
}

static void parse_options(struct arguments *args, struct timing *timing)
{
	struct error error;
	int key;

	while ((key = next_option(args)) != -1) {
		switch (key) {
		case KEY_AGAINST:
			if (strcasecmp(args->value, "native") &&
			    mode_parse(&timing->modes[SIDE_BASELINE],
				       args->value, &error))
				die("--against: %s", error.text);
			timing->has_baseline = true;
			break;
		case 'r':
			timing->pairs_wanted = option_number("--runs",
							     args->value,
							     TIMING_PAIRS_MIN,
							     TIMING_PAIRS_MAX);
			break;
		case KEY_ALLOW_FAILURE:
			timing->allow_failure = true;
			break;
		default:
			experiment_option(timing->baseline, key, args->value);
		}
	}
}

static void time_cell(struct text_table *table, double seconds)
{
	bool small = seconds < 1;
	double value = small ? seconds * 1000 : seconds;

	table_cell(table, "%.*f %s", value < 100 ? 2 : 1, value,
		   small ? "ms" : "s");
}

static void print_speeds(const struct timing *timing)
{
	const struct column columns[] = {
		{ "TIME", 0 },
		{ timing->names[SIDE_BASELINE], SCOLS_FL_RIGHT },
		{ timing->names[SIDE_MODE], SCOLS_FL_RIGHT },
		{ "SPEED-UP", SCOLS_FL_RIGHT },
		{ "99% INTERVAL", SCOLS_FL_RIGHT },
		{ 0 },
	};
	struct text_table table = table_create(columns);

	scols_table_set_column_separator(table.scols, "  ");
	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++) {
		const struct speed *speed = &timing->speeds[clock];

		table_cell(&table, "%s", clock_names[clock]);
		for_each_side(side)
			time_cell(&table, speed->seconds[side]);
		table_cell(&table, "%.3f", speed->ratio.middle);
		table_cell(&table, "%.3f to %.3f", speed->ratio.low,
			   speed->ratio.high);
	}
	table_print(&table, stdout);
	printf("Medians of %u interleaved runs each.\n\n", timing->pairs);
}

static void print_verdict(const struct timing *timing)
{
	const struct speed *speed = &timing->speeds[timing->decisive];
	double ratio = speed->ratio.middle;
	bool faster = speed->verdict == SPEED_FASTER;

	if (speed->verdict == SPEED_SAME) {
		puts("Speed:  no measurable difference.");
		return;
	}
	print_line(stdout, "Speed:  %s is %.2f times as %s%s.",
		   timing->names[SIDE_MODE], faster ? ratio : 1 / ratio,
		   faster ? "fast" : "slow",
		   timing->decisive == TIMING_CPU ? " in CPU time" : "");
}

static void print_output(const struct timing *timing)
{
	uint64_t size = 0;

	for_each_stream(stream)
		size += trial_output_size(&timing->kept[SIDE_MODE], stream);
	fputs("Output: ", stdout);
	if (timing->repeatability == REPEATS_NOT) {
		puts("cannot tell; it varies from run to run in the same mode. Leave out\n"
		     "        the lines that do with --ignore.");
	} else if (timing->differs) {
		puts("changed.");
		print_difference(&timing->difference,
				 timing->names[SIDE_BASELINE],
				 timing->names[SIDE_MODE]);
	} else if (!size) {
		puts("none; files that the program writes are not compared.");
	} else if (timing->repeatability == REPEATS_EXACTLY) {
		puts("the same.");
	} else if (timing->repeatability == REPEATS_BUT_FOR_TIMINGS) {
		puts("the same, apart from timings that vary from run to run.");
	} else {
		puts("the same, apart from parts that vary from run to run.");
	}
}

/* Why the verdicts may not be about the mode at all. */
static void print_caveats(const struct trial *trial, const char *name)
{
	array_for_each(escape, &trial->escapes)
		print_line(stdout, "Beware: %s was not in force throughout: %s",
			   name, *escape);
	if (trial_reached_no_code(trial))
		print_line(stdout, "Beware: %s found no code to rewrite.",
			   name);
}

static void print_report(const struct timing *timing)
{
	if (timing->pairs) {
		print_speeds(timing);
		print_verdict(timing);
	} else {
		puts("Speed:  not measured, since the two runs end differently.");
	}
	print_output(timing);
	for_each_side(side)
		print_caveats(&timing->kept[side], timing->names[side]);
}

static json_t *side_json(const struct timing *timing, enum side side)
{
	const struct trial *trial = &timing->kept[side];

	return json_of({ "name", json_text(timing->names[side]) },
		       { "end", json_string(trial_end_text(trial)) },
		       { "escapes", json_texts(&trial->escapes) },
		       { "reached_no_code",
			 json_boolean(trial_reached_no_code(trial)) });
}

static json_t *speed_json(const struct timing *timing, enum timing_clock clock)
{
	static const char *const verdicts[] = {
		[SPEED_SAME] = "no measurable difference",
		[SPEED_FASTER] = "faster",
		[SPEED_SLOWER] = "slower",
	};
	const struct speed *speed = &timing->speeds[clock];
	const double *seconds = speed->seconds;

	if (!timing->pairs)
		return json_null();
	return json_of(
		{ "baseline_seconds", json_real(seconds[SIDE_BASELINE]) },
		{ "mode_seconds", json_real(seconds[SIDE_MODE]) },
		{ "speedup", json_real(speed->ratio.middle) },
		{ "interval",
		  json_pack("[ff]", speed->ratio.low, speed->ratio.high) },
		{ "verdict", json_string(verdicts[speed->verdict]) });
}

static void print_json(const struct timing *timing)
{
	bool known = timing->repeatability != REPEATS_NOT;
	const char *output = timing->differs ? "changed" : "same";

	json_print(
		json_of({ "baseline", side_json(timing, SIDE_BASELINE) },
			{ "mode", side_json(timing, SIDE_MODE) },
			{ "runs", json_integer(timing->pairs) },
			{ "confidence", json_real(TIMING_CONFIDENCE) },
			{ "elapsed", speed_json(timing, TIMING_ELAPSED) },
			{ "cpu", speed_json(timing, TIMING_CPU) },
			{ "output", json_string(known ? output : "unknown") },
			{ "output_varies", json_boolean(timing->repeatability !=
							REPEATS_EXACTLY) },
			{ "difference",
			  json_if(known,
				  json_difference(&timing->difference)) }),
		stdout);
}

static int time_main(struct arguments *args)
{
	static struct baseline baseline;
	static struct timing timing = { .baseline = &baseline,
					.progress = show_progress };

	parse_options(args, &timing);
	timing.modes[SIDE_MODE] = args->mode;
	experiment_prepare(&baseline, args);
	experiment_check(&baseline, timing_run(&timing));
	if (args->json)
		print_json(&timing);
	else
		print_report(&timing);
	timing_free(&timing);
	baseline_free(&baseline);
	return !timing.pairs;
}

static const struct command_option options[] = {
	{ "against", KEY_AGAINST, "MODE",
	  "the mode to compare with, or native" },
	{ "runs", 'r', "N", "time N runs of each (default: 5 s, at least 8)" },
	{ "allow-failure", KEY_ALLOW_FAILURE, NULL,
	  "time a program that does not exit with 0" },
	OPTIONS_EXPERIMENT,
	{ 0 },
};

const struct command time_command = {
	.name = "time",
	.summary = "measure what subnormal numbers, or a mode, cost a program",
	.usage = "[OPTION...] [MODE] PROG [ARG...]",
	.description =
		"Runs PROG many times, by turns with and without flushing, and tells whether its\n"
		"speed and its output differ. Any other MODE is compared with a native run.\n"
		"The exit status is 1 if the two modes end differently, and 2 on trouble.",
	.examples = "fpmode time ./filter input.wav\n"
		    "fpmode time --ftz --against=--daz ./filter input.wav\n"
		    "fpmode time --hide-cpu=avx python3 solve.py",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_TROUBLE,
	.main = time_main,
};
