// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode time: its options and its report. */
#include <string.h>

#include "analysis/time/timing.h"
#include "base/util.h"
#include "cli/experiment.h"
#include "cli/print/formats.h"

/* What the other columns leave of a line for the two modes' names. */
#define NAMES_COLUMNS 38

static const char *const clock_names[TIMING_CLOCKS] = { "elapsed", "cpu" };

static void show_progress(const struct contest *contest, unsigned int expected)
{
	progress_show("Pair %u of %u: %s against %s", contest->pairs + 1,
		      expected, contest->names[SIDE_MODE],
		      contest->names[SIDE_BASELINE]);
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

static void print_speeds(const struct contest *contest)
{
	char *const *names = contest->names;
	bool fit = strlen(names[SIDE_BASELINE]) <= NAMES_COLUMNS / 2 &&
		   strlen(names[SIDE_MODE]) <= NAMES_COLUMNS / 2;
	const struct column columns[] = {
		{ "TIME", 0 },
		{ fit ? names[SIDE_BASELINE] : "BASELINE", SCOLS_FL_RIGHT },
		{ fit ? names[SIDE_MODE] : "MODE", SCOLS_FL_RIGHT },
		{ "SPEED-UP", SCOLS_FL_RIGHT },
		{ "99% INTERVAL", SCOLS_FL_RIGHT },
		{ 0 },
	};
	struct text_table table;

	if (!contest->pairs)
		return;
	table = table_create(columns);
	scols_table_set_column_separator(table.scols, "  ");
	for (enum timing_clock clock = 0; clock < TIMING_CLOCKS; clock++) {
		const struct speed *speed = &contest->speeds[clock];

		table_cell(&table, "%s", clock_names[clock]);
		for_each_side(side)
			time_cell(&table, speed->seconds[side]);
		table_cell(&table, "%.3f", speed->ratio.middle);
		table_cell(&table, "%.3f to %.3f", speed->ratio.low,
			   speed->ratio.high);
	}
	putchar('\n');
	table_print(&table, stdout);
	printf("Medians of %u interleaved runs each.\n", contest->pairs);
}

static void print_verdict(const char *title, const struct contest *contest,
			  const char *more)
{
	const char *baseline = contest->names[SIDE_BASELINE];
	const char *mode = contest->names[SIDE_MODE];
	const struct speed *speed = &contest->speeds[contest->decisive];
	double ratio = speed->ratio.middle;
	bool faster = speed->verdict == SPEED_FASTER;

	if (!contest->pairs)
		print_wrapped(
			title,
			"not measured, since %s and %s end differently.%s",
			mode, baseline, more);
	else if (speed->verdict == SPEED_SAME)
		print_wrapped(title,
			      "no measurable difference between %s and %s.%s",
			      mode, baseline, more);
	else
		print_wrapped(title, "%s is %.2f times as %s as %s%s.%s", mode,
			      faster ? ratio : 1 / ratio,
			      faster ? "fast" : "slow", baseline,
			      contest->decisive == TIMING_CPU ? " in CPU time" :
								"",
			      more);
}

static const char *output_verdict(const struct contest *contest)
{
	if (contest->repeatability == REPEATS_NOT)
		return "cannot tell; it varies from run to run in the same mode. Leave out the lines that do with --ignore.";
	if (contest->differs)
		return "changed.";
	if (!trial_output_size(&contest->kept[SIDE_MODE]))
		return "none; files that the program writes are compared only with --file.";
	if (contest->repeatability == REPEATS_EXACTLY)
		return "the same.";
	if (contest->repeatability == REPEATS_BUT_FOR_TIMINGS)
		return "the same, apart from timings that vary from run to run.";
	return "the same, apart from parts that vary from run to run.";
}

static bool output_changed(const struct contest *contest)
{
	return contest->repeatability != REPEATS_NOT && contest->differs;
}

/* Why the verdicts may not be about the mode at all. */
static void keep_caveats(const struct contest *contest)
{
	for_each_side(side) {
		const char *name = contest->names[side];

		array_for_each(escape, &contest->kept[side].escapes)
			caveat("%s was not in force throughout: %s", name,
			       *escape);
		if (trial_reached_no_code(&contest->kept[side]))
			caveat("%s found no code to rewrite.", name);
	}
}

#define OVERRULED \
	" Both sides of this figure overrule any flushing that the program sets by itself, so it need not be what you would gain."

static void print_report(void)
{
	const struct contest *gain = &timing.gain, *held = &timing.held;

	print_verdict("Speed:  ", gain, "");
	if (timing.has_held)
		print_verdict("Held:   ", held,
			      output_changed(held) ? OVERRULED
				      " Their outputs differ." :
						     OVERRULED);
	print_wrapped("Output: ", "%s", output_verdict(gain));
	if (output_changed(gain))
		print_difference(&gain->difference, gain->names[SIDE_BASELINE],
				 gain->names[SIDE_MODE]);
	print_caveats("Beware: ");
	print_speeds(gain);
	if (timing.has_held)
		print_speeds(held);
}

static json_t *side_json(const struct contest *contest, enum side side)
{
	const struct trial *trial = &contest->kept[side];

	return json_of({ "name", json_text(contest->names[side]) },
		       { "end", json_string(trial_end_text(trial)) },
		       { "escapes", json_texts(&trial->escapes) },
		       { "reached_no_code",
			 json_boolean(trial_reached_no_code(trial)) });
}

static json_t *speed_json(const struct contest *contest,
			  enum timing_clock clock)
{
	static const char *const verdicts[] = {
		[SPEED_SAME] = "no measurable difference",
		[SPEED_FASTER] = "faster",
		[SPEED_SLOWER] = "slower",
	};
	const struct speed *speed = &contest->speeds[clock];
	const double *seconds = speed->seconds;

	if (!contest->pairs)
		return json_null();
	return json_of(
		{ "baseline_seconds", json_real(seconds[SIDE_BASELINE]) },
		{ "mode_seconds", json_real(seconds[SIDE_MODE]) },
		{ "speedup", json_real(speed->ratio.middle) },
		{ "interval",
		  json_pack("[ff]", speed->ratio.low, speed->ratio.high) },
		{ "verdict", json_string(verdicts[speed->verdict]) });
}

static json_t *sample_json(const struct contest *contest,
			   const struct timing_sample *sample)
{
	return json_of(
		{ "figure",
		  json_string(contest == &timing.held ? "held" : "gain") },
		{ "pair",
		  json_integer((sample - contest->samples.items) / SIDE_COUNT +
			       1) },
		{ "side", json_string(sample->side == SIDE_MODE ? "mode" :
								  "baseline") },
		{ "elapsed_seconds",
		  json_real(sample->seconds[TIMING_ELAPSED]) },
		{ "cpu_seconds", json_real(sample->seconds[TIMING_CPU]) });
}

static json_t *samples_json(const struct contest *contest)
{
	return json_each(sample, &contest->samples,
			 sample_json(contest, sample));
}

static json_t *contest_json(const struct contest *contest)
{
	bool known = contest->repeatability != REPEATS_NOT;
	const char *output = contest->differs ? "changed" : "same";

	return json_of(
		{ "baseline", side_json(contest, SIDE_BASELINE) },
		{ "mode", side_json(contest, SIDE_MODE) },
		{ "runs", json_integer(contest->pairs) },
		{ "confidence", json_real(TIMING_CONFIDENCE) },
		{ "elapsed", speed_json(contest, TIMING_ELAPSED) },
		{ "cpu", speed_json(contest, TIMING_CPU) },
		{ "output", json_string(known ? output : "unknown") },
		{ "output_varies",
		  json_boolean(contest->repeatability != REPEATS_EXACTLY) },
		{ "difference",
		  json_if(known, json_difference(&contest->difference)) },
		{ "samples", samples_json(contest) });
}

static void print_json(void)
{
	const struct contest *gain = &timing.gain;
	json_t *report = contest_json(gain);
	enum answer outcome = gain->repeatability == REPEATS_NOT ?
				      ANSWER_INCONCLUSIVE :
				      ANSWER_NOT_FOUND;

	if (output_changed(gain) || !gain->pairs ||
	    gain->speeds[gain->decisive].verdict != SPEED_SAME)
		outcome = ANSWER_FOUND;
	if (gain->repeatability != REPEATS_EXACTLY)
		caveat("The output varies from run to run in the same mode.");
	json_put(report, "held",
		 json_if(timing.has_held, contest_json(&timing.held)));
	json_print(report, outcome, stdout);
}

static void print_csv(void)
{
	json_t *samples = samples_json(&timing.gain);

	if (timing.has_held) {
		array_for_each(sample, &timing.held.samples)
			json_add(samples, sample_json(&timing.held, sample));
	}
	csv_print(samples);
}

static int time_main(struct arguments *args)
{
	static const struct printers printers = { { print_report, print_json,
						    print_csv } };

	formats_check(&printers);
	timing.modes[SIDE_MODE] = args->mode;
	/* Or what random rounding changes would pass for the program's own noise. */
	for (size_t i = 0; i < ARRAY_SIZE(timing.modes); i++)
		if (values_are_random(timing.modes[i].value))
			mode_settle_seed(&timing.modes[i]);
	experiment_prepare(args);
	experiment_check(timing_run(&timing));
	keep_caveats(&timing.gain);
	if (timing.has_held)
		keep_caveats(&timing.held);
	if (*timing.held_failure.text)
		caveat("The program could not be timed with its own flushing overruled: %s",
		       timing.held_failure.text);
	formats_print(&printers);
	timing_free(&timing);
	baseline_free(&experiment);
	return !timing.gain.pairs;
}

static const struct command_option options[] = {
	{ "against", 0, "MODE", "the mode to compare with, or native",
	  .take = take_against },
	{ "runs", 'r', "N", "time N runs of each (default: 5 s, at least 8)",
	  .number = &timing.pairs_wanted, TIMING_PAIRS_MIN, TIMING_PAIRS_MAX },
	{ "allow-failure", 0, NULL, "time a program that does not exit with 0",
	  .flag = &timing.allow_failure },
	OPTIONS_EXPERIMENT,
	OPTION_CSV("print the times of each run as CSV"),
	OPTION_OUTPUT(".txt, .json or .csv"),
	{},
};

const struct command time_command = {
	.name = "time",
	.summary = "measure what subnormal numbers, or a mode, cost a program",
	.usage = "[OPTION...] [MODE] PROG [ARG...]",
	.description =
		"Runs PROG many times, by turns with and without flushing, and tells whether its\n"
		"speed and its output differ. A program that sets its own flushing is timed both\n"
		"as it is and with that overruled. Any other MODE is compared with a native run.\n"
		"The exit status is 1 if the two modes end differently, and 2 on trouble.",
	.examples = "fpmode time ./filter input.wav\n"
		    "fpmode time -o runs.csv ./filter input.wav\n"
		    "fpmode time --ftz --against=--daz ./filter input.wav\n"
		    "fpmode time --hide-cpu=avx python3 solve.py",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_TROUBLE,
	.main = time_main,
};
