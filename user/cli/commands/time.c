// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode time: its options and its report. */
#include <string.h>

#include "analysis/time/timing.h"
#include "cli/experiment.h"

static const char *const clock_names[TIMING_CLOCKS] = { "elapsed", "cpu" };

static void show_progress(unsigned int pairs, unsigned int expected)
{
	progress_show("Pair %u of %u", pairs + 1, expected);
}

static struct timing timing = { .baseline = &experiment,
				.progress = show_progress };

static void take_against(const char *mode)
{
	struct error error;

	if (strcasecmp(mode, "native") &&
	    mode_parse(&timing.modes[SIDE_BASELINE], mode, &error))
		die("--against: %s", error.text);
	timing.has_baseline = true;
}

static void time_cell(struct text_table *table, double seconds)
{
	bool small = seconds < 1;
	double value = small ? seconds * 1000 : seconds;

	table_cell(table, "%.*f %s", value < 100 ? 2 : 1, value,
		   small ? "ms" : "s");
}

static void print_speeds(void)
{
	const struct column columns[] = {
		{ "TIME", 0 },
		{ timing.names[SIDE_BASELINE], SCOLS_FL_RIGHT },
		{ timing.names[SIDE_MODE], SCOLS_FL_RIGHT },
		{ "SPEED-UP", SCOLS_FL_RIGHT },
		{ "99% INTERVAL", SCOLS_FL_RIGHT },
		{ 0 },
	};
	struct text_table table = table_create(columns);

	scols_table_set_column_separator(table.scols, "  ");
	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++) {
		const struct speed *speed = &timing.speeds[clock];

		table_cell(&table, "%s", clock_names[clock]);
		for_each_side(side)
			time_cell(&table, speed->seconds[side]);
		table_cell(&table, "%.3f", speed->ratio.middle);
		table_cell(&table, "%.3f to %.3f", speed->ratio.low,
			   speed->ratio.high);
	}
	table_print(&table, stdout);
	printf("Medians of %u interleaved runs each.\n\n", timing.pairs);
}

static void print_verdict(void)
{
	const struct speed *speed = &timing.speeds[timing.decisive];
	double ratio = speed->ratio.middle;
	bool faster = speed->verdict == SPEED_FASTER;

	if (speed->verdict == SPEED_SAME) {
		puts("Speed:  no measurable difference.");
		return;
	}
	print_line(stdout, "Speed:  %s is %.2f times as %s%s.",
		   timing.names[SIDE_MODE], faster ? ratio : 1 / ratio,
		   faster ? "fast" : "slow",
		   timing.decisive == TIMING_CPU ? " in CPU time" : "");
}

static void print_output(void)
{
	fputs("Output: ", stdout);
	if (timing.repeatability == REPEATS_NOT) {
		puts("cannot tell; it varies from run to run in the same mode. Leave out\n"
		     "        the lines that do with --ignore.");
	} else if (timing.differs) {
		puts("changed.");
		print_difference(&timing.difference,
				 timing.names[SIDE_BASELINE],
				 timing.names[SIDE_MODE]);
	} else if (!trial_output_size(&timing.kept[SIDE_MODE])) {
		puts("none; files that the program writes are compared only with --file.");
	} else if (timing.repeatability == REPEATS_EXACTLY) {
		puts("the same.");
	} else if (timing.repeatability == REPEATS_BUT_FOR_TIMINGS) {
		puts("the same, apart from timings that vary from run to run.");
	} else {
		puts("the same, apart from parts that vary from run to run.");
	}
}

/* Why the verdicts may not be about the mode at all. */
static void keep_caveats(const struct trial *trial, const char *name)
{
	array_for_each(escape, &trial->escapes)
		caveat("%s was not in force throughout: %s", name, *escape);
	if (trial_reached_no_code(trial))
		caveat("%s found no code to rewrite.", name);
}

static void print_report(void)
{
	if (timing.pairs) {
		print_speeds();
		print_verdict();
	} else {
		puts("Speed:  not measured, since the two runs end differently.");
	}
	print_output();
	print_caveats("Beware: ");
}

static json_t *side_json(enum side side)
{
	const struct trial *trial = &timing.kept[side];

	return json_of({ "name", json_text(timing.names[side]) },
		       { "end", json_string(trial_end_text(trial)) },
		       { "escapes", json_texts(&trial->escapes) },
		       { "reached_no_code",
			 json_boolean(trial_reached_no_code(trial)) });
}

static json_t *speed_json(enum timing_clock clock)
{
	static const char *const verdicts[] = {
		[SPEED_SAME] = "no measurable difference",
		[SPEED_FASTER] = "faster",
		[SPEED_SLOWER] = "slower",
	};
	const struct speed *speed = &timing.speeds[clock];
	const double *seconds = speed->seconds;

	if (!timing.pairs)
		return json_null();
	return json_of(
		{ "baseline_seconds", json_real(seconds[SIDE_BASELINE]) },
		{ "mode_seconds", json_real(seconds[SIDE_MODE]) },
		{ "speedup", json_real(speed->ratio.middle) },
		{ "interval",
		  json_pack("[ff]", speed->ratio.low, speed->ratio.high) },
		{ "verdict", json_string(verdicts[speed->verdict]) });
}

static void print_json(void)
{
	bool known = timing.repeatability != REPEATS_NOT;
	const char *output = timing.differs ? "changed" : "same";
	enum answer outcome = known ? ANSWER_NOT_FOUND : ANSWER_INCONCLUSIVE;

	if ((known && timing.differs) || !timing.pairs ||
	    timing.speeds[timing.decisive].verdict != SPEED_SAME)
		outcome = ANSWER_FOUND;
	if (timing.repeatability != REPEATS_EXACTLY)
		caveat("The output varies from run to run in the same mode.");
	json_print(
		json_of({ "baseline", side_json(SIDE_BASELINE) },
			{ "mode", side_json(SIDE_MODE) },
			{ "runs", json_integer(timing.pairs) },
			{ "confidence", json_real(TIMING_CONFIDENCE) },
			{ "elapsed", speed_json(TIMING_ELAPSED) },
			{ "cpu", speed_json(TIMING_CPU) },
			{ "output", json_string(known ? output : "unknown") },
			{ "output_varies", json_boolean(timing.repeatability !=
							REPEATS_EXACTLY) },
			{ "difference",
			  json_if(known, json_difference(&timing.difference)) }),
		outcome, stdout);
}

static int time_main(struct arguments *args)
{
	timing.modes[SIDE_MODE] = args->mode;
	experiment_prepare(args);
	experiment_check(timing_run(&timing));
	for_each_side(side)
		keep_caveats(&timing.kept[side], timing.names[side]);
	if (json_wanted)
		print_json();
	else
		print_report();
	timing_free(&timing);
	baseline_free(&experiment);
	return !timing.pairs;
}

static const struct command_option options[] = {
	{ "against", 0, "MODE", "the mode to compare with, or native",
	  .take = take_against },
	{ "runs", 'r', "N", "time N runs of each (default: 5 s, at least 8)",
	  .number = &timing.pairs_wanted, TIMING_PAIRS_MIN, TIMING_PAIRS_MAX },
	{ "allow-failure", 0, NULL, "time a program that does not exit with 0",
	  .flag = &timing.allow_failure },
	OPTIONS_EXPERIMENT,
	{},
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
