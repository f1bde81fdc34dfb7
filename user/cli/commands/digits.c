// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode digits: its options, and the program's output with the noise marked. */
#include <inttypes.h>
#include <math.h>

#include "analysis/digits/digits.h"
#include "cli/experiment.h"

#define RUNS_DEFAULT 8
#define RUNS_MAX 10000

static struct digits digits = { .baseline = &experiment,
				.runs = RUNS_DEFAULT,
				.jobs = 1 };

static enum rounding rounding(void)
{
	return digits.mode->value[SETTING_ROUND];
}

/* Goes through a stream of the native run beside what is known of its lines. */
struct marked_output {
	struct lines lines; /* first, for CLEANUP_LINES */
	const struct spread *spread;
	const struct spread_line *next;
	struct line line;
	const struct spread_line *known; /* NULL if the line is ignored */
};

static struct marked_output reading_open(enum stream stream)
{
	return (struct marked_output){
		.lines = lines_open(experiment.run.output[stream]),
		.spread = &digits.spreads[stream],
		.next = digits.spreads[stream].lines.items
	};
}

static bool reading_next(struct marked_output *reading)
{
	if (!lines_next(&reading->lines, &reading->line)) {
		experiment_check(
			output_error(&experiment.error, reading->lines.error));
		return false;
	}
	reading->known = reading->next->offset == reading->line.offset ?
				 reading->next++ :
				 NULL;
	return true;
}

static const struct spread_number *
first_number(const struct marked_output *reading)
{
	return reading->spread->numbers.items + reading->known->first_number;
}

static bool is_unstable(const struct spread_line *line)
{
	return line && !line->varies_natively && line->changed + line->preceded;
}

static void print_instability(const struct spread_line *line, bool is_before)
{
	const char *what = is_before ? "print more here" :
				       "differ at the line above";
	uint32_t runs;

	if (!is_unstable(line))
		return;
	runs = is_before ? line->preceded : line->changed;
	if (!runs)
		return;
	print_line(stdout, "  ^ unstable branch: %u of %u runs %s%s%s", runs,
		   digits.runs, what, line->other ? ", as in: " : "",
		   line->other ?: "");
}

static void print_marked(const struct marked_output *reading)
{
	const struct line *line = &reading->line;
	const struct spread_number *number =
		reading->known ? first_number(reading) : NULL;
	struct tokens tokens = tokens_of(line);
	const char *done = line->text;
	struct token token;

	for (; number && tokens_next_number(&tokens, &token, NULL); number++) {
		struct noisy_digits noise =
			spread_noise(number, rounding(), &token);

		if (noise.start == noise.end)
			continue;
		fwrite(done, 1, token.text + noise.start - done, stdout);
		printf("[%.*s]", (int)(noise.end - noise.start),
		       token.text + noise.start);
		done = token.text + noise.end;
	}
	fwrite(done, 1, line->text + line->length - done, stdout);
	if (line->length < LINE_PIECE_MAX &&
	    line->text[line->length - 1] != '\n')
		putchar('\n');
}

static void print_stream(enum stream stream)
{
	struct marked_output reading CLEANUP_LINES = reading_open(stream);

	while (reading_next(&reading)) {
		print_instability(reading.known, true);
		print_marked(&reading);
		print_instability(reading.known, false);
	}
	print_instability(reading.next, true);
}

/* Nobody reads a million raw numbers, so they are counted by their digits. */
static void print_histogram(const struct spread *spread)
{
	struct text_table table = table_create(
		(const struct column[]){ { "REAL DIGITS", SCOLS_FL_RIGHT },
					 { "NUMBERS", SCOLS_FL_RIGHT },
					 { "FIRST INDEX", SCOLS_FL_RIGHT },
					 {} });
	size_t counts[UINT8_MAX + 2] = {}, firsts[UINT8_MAX + 2];

	array_for_each(number, &spread->numbers) {
		unsigned int row = UINT8_MAX + 1;

		if (!spread_is_judged(number))
			continue;
		if (spread_has_moved(number))
			row = spread_digits(number, rounding());
		if (!counts[row]++)
			firsts[row] = number - spread->numbers.items;
	}
	for (unsigned int row = 0; row < ARRAY_SIZE(counts); row++) {
		if (!counts[row])
			continue;
		if (row > UINT8_MAX)
			table_cell(&table, "all");
		else
			table_cell(&table, "%u", row);
		table_cell(&table, "%zu", counts[row]);
		table_cell(&table, "%zu", firsts[row]);
	}
	table_print(&table, stdout);
}

struct totals {
	size_t numbers, noisy, unstable;
	unsigned int fewest; /* real digits, among the noisy */
};

static struct totals find_totals(void)
{
	struct totals totals = { .fewest = UINT_MAX };

	for_each_output(stream, &experiment.run) {
		array_for_each(line, &digits.spreads[stream].lines)
			totals.unstable += is_unstable(line);
		array_for_each(number, &digits.spreads[stream].numbers) {
			if (!spread_is_judged(number))
				continue;
			totals.numbers++;
			if (!spread_has_moved(number))
				continue;
			totals.noisy++;
			totals.fewest = MIN(totals.fewest,
					    spread_digits(number, rounding()));
		}
	}
	return totals;
}

static void print_summary(const struct totals *totals, const char *options)
{
	putchar('\n');
	if (digits.doubt)
		print_wrapped("", "Inconclusive: %s.", digits.doubt);
	else if (totals->noisy)
		print_wrapped(
			"",
			"Rounding moves %zu of %zu number%s, and the worst has %u real digit%s. Noise is in [brackets].",
			totals->noisy, totals->numbers,
			totals->numbers == 1 ? "" : "s", totals->fewest,
			totals->fewest == 1 ? "" : "s");
	else
		puts("Rounding moves none of the digits that are printed.");
	if (digits.other_ends)
		print_wrapped(
			"",
			"Unstable branch: %u of %u runs end otherwise (%s) than the native one (%s).",
			digits.other_ends, digits.runs, digits.other_end,
			trial_end_text(&experiment.run));
	print_wrapped(
		"",
		"From %u runs with %s, each estimate is within %.1f digits at %d%% confidence.",
		digits.runs, options, digits_margin(digits.runs),
		DIGITS_CONFIDENCE);
	print_caveats("Note: ");
	print_variation();
}

static void print_report(const struct totals *totals, const char *options)
{
	for_each_output(stream, &experiment.run) {
		const struct spread *spread = &digits.spreads[stream];

		if (spread->lines.count == 1 &&
		    !is_unstable(spread->lines.items))
			continue;
		if (stream != STREAM_OUT) {
			putchar('\n');
			print_line(stdout, "In %s:",
				   files_stream_name(&experiment.files,
						     stream));
		}
		if (experiment.run.number_size[stream])
			print_histogram(spread);
		else
			print_stream(stream);
	}
	print_summary(totals, options);
}

static json_t *json_finite(long double value)
{
	return json_if(isfinite((double)value), json_real((double)value));
}

static void add_numbers(json_t *list, const struct marked_output *reading,
			enum stream stream)
{
	const struct spread_number *number = first_number(reading);
	struct tokens tokens = tokens_of(&reading->line);
	struct token token;

	for (; tokens_next_number(&tokens, &token, NULL); number++) {
		bool is_judged = spread_is_judged(number);

		json_add(
			list,
			json_of({ "stream", json_stream(stream) },
				{ "file", json_file(stream) },
				{ "line", json_integer(reading->line.number) },
				{ "text", json_take_text(must(strndup(
						  token.text, token.length))) },
				{ "mean",
				  json_if(is_judged,
					  json_finite(spread_mean(number))) },
				{ "deviation",
				  json_if(is_judged,
					  json_finite(
						  spread_deviation(number))) },
				{ "digits",
				  json_if(is_judged,
					  json_integer(spread_digits(
						  number, rounding()))) }));
	}
}

static void add_instability(json_t *list, const struct spread_line *line,
			    uint64_t number, enum stream stream)
{
	if (is_unstable(line))
		json_add(list,
			 json_of({ "stream", json_stream(stream) },
				 { "file", json_file(stream) },
				 { "line", json_integer(number) },
				 { "changed", json_integer(line->changed) },
				 { "preceded", json_integer(line->preceded) },
				 { "other", json_text(line->other) }));
}

static void print_json(const struct totals *totals, const char *options)
{
	json_t *numbers = json_array(), *unstable = json_array();
	enum answer outcome = totals->noisy || totals->unstable ||
					      digits.other_ends ?
				      ANSWER_FOUND :
				      ANSWER_NOT_FOUND;

	for_each_output(stream, &experiment.run) {
		struct marked_output reading CLEANUP_LINES =
			reading_open(stream);
		uint64_t last = 0;

		while (reading_next(&reading)) {
			last = reading.line.number;
			if (reading.known)
				add_numbers(numbers, &reading, stream);
			add_instability(unstable, reading.known, last, stream);
		}
		add_instability(unstable, reading.next, last + 1, stream);
	}
	if (digits.doubt) {
		caveat("Inconclusive: %s.", digits.doubt);
		outcome = ANSWER_INCONCLUSIVE;
	}
	json_print(
		json_of({ "options", json_text(options) },
			{ "runs", json_integer(digits.runs) },
			{ "confidence", json_real(DIGITS_CONFIDENCE / 100.0) },
			{ "margin", json_real(digits_margin(digits.runs)) },
			{ "numbers", numbers }, { "unstable", unstable },
			{ "other_ends", json_integer(digits.other_ends) },
			{ "native", json_repeatability() },
			{ "escapes", json_texts(&digits.escapes) }),
		outcome, stdout);
}

static void show_progress(const struct baseline *baseline,
			  const struct mode *mode)
{
	static unsigned int native_runs;

	if (mode != baseline->mode)
		progress_show("sample %u of %u", baseline->runs - native_runs,
			      digits.runs);
	else
		progress_show("native run %u", ++native_runs);
}

static void complete_mode(struct mode *mode)
{
	struct error error;
	struct plan plan;

	if (!mode_names(mode, SETTING_ROUND))
		mode_put(mode, SETTING_ROUND, ROUND_RANDOM);
	if (!mode_is_arithmetic(mode, SETTING_ROUND))
		die_usage(
			"digits needs --round=random or --round=stochastic; 'fpmode compare' tries a fixed direction");
	if (!mode_names(mode, SETTING_SEED))
		mode_put(mode, SETTING_SEED, seed_draw());
	if (plan_for_host(mode, &plan, &error))
		die("%s", error.text);
}

/* What the other settings change is no noise, so the samples are judged against them. */
static const struct mode *without_chance(const struct mode *mode)
{
	static struct mode steady;
	struct mode everywhere;
	struct plan plan;

	steady = *mode;
	mode_unset(&steady, SETTING_ROUND);
	mode_unset(&steady, SETTING_SEED);
	if (steady.value[SETTING_LIBM] == LIBM_RANDOM)
		mode_unset(&steady, SETTING_LIBM);
	/* In the samples, the places limit no register setting. */
	everywhere = steady;
	mode_unset(&everywhere, SETTING_ONLY);
	mode_unset(&everywhere, SETTING_SKIP);
	if (plan_for_host(&everywhere, &plan, NULL) || plan_is_empty(&plan))
		return NULL;
	if (!plan_rewrites(&plan))
		steady = everywhere;
	return &steady;
}

static int digits_main(struct arguments *args)
{
	char *options CLEANUP_FREE = NULL;
	struct totals totals;

	if (digits.jobs > 1 && experiment.files.list.count)
		die_usage(
			"runs at once would write the same --file, so leave out --jobs");
	complete_mode(&args->mode);
	digits.mode = &args->mode;
	options = must(mode_format(digits.mode));
	experiment.mode = without_chance(digits.mode);
	experiment.progress = show_progress;
	experiment_begin(args);
	experiment_check(digits_measure(&digits));

	totals = find_totals();
	if (!totals.numbers && !totals.unstable && !digits.other_ends &&
	    !digits.doubt)
		digits.doubt =
			"the program printed no number to judge; name a file that it writes with --file";
	array_for_each(escape, &digits.escapes)
		caveat("%s.", *escape);
	caveat_repeatability();
	if (json_wanted)
		print_json(&totals, options);
	else
		print_report(&totals, options);
	digits_free(&digits);
	baseline_free(&experiment);
	return digits.doubt ? EXIT_TROUBLE : 0;
}

static const struct command_option options[] = {
	{ "runs", 0, "N", "samples to take; by default 8",
	  .number = &digits.runs, 2, RUNS_MAX },
	{ "jobs", 'j', "N",
	  "runs at once, if PROG writes no files; by default 1",
	  .number = &digits.jobs, 1, TRIALS_AT_ONCE_MAX },
	OPTION_FILE,
	OPTIONS_RUNS,
	{},
};

const struct command digits_command = {
	.name = "digits",
	.summary = "show which digits of a program's output are rounding noise",
	.usage = "[OPTION...] [MODE] PROG [ARG...]",
	.description =
		"PROG runs natively, and then several times with --round=random. Its native\n"
		"output is printed with the digits that rounding moves in [brackets], and with a\n"
		"note at each line whose words differ between runs. Other settings in MODE hold\n"
		"in every run.\n"
		"\n"
		"The exit status is 0, or 2 if the answer is inconclusive.",
	.examples =
		"fpmode digits ./prog\n"
		"fpmode digits --runs=20 -j4 --round=stochastic python3 solve.py\n"
		"fpmode digits --file=field.bin:f64 ./simulate",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_TROUBLE,
	.main = digits_main,
};
