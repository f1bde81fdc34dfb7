// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode bisect: its options and its report. */
#include "analysis/bisect/bisect.h"
#include "base/util.h"
#include "cli/experiment.h"
#include "cli/print/location.h"
#include "cli/print/witness.h"

static const struct {
	const char *name;
	const char *text;
} verdicts[] = {
	[BISECT_FOUND] = { "found", NULL },
	[BISECT_NO_CODE] = { "no-code",
			     "The mode reached no code, so there is nothing to bisect." },
	[BISECT_SAME] = { "same", "The mode does not change the result." },
	[BISECT_REGISTERS] = { "registers",
			       "The mode's register settings alone give the result, so no place is to blame.\n"
			       "To see the operations that they may affect:" },
	[BISECT_NATIVE_MATCHES] = { "native-matches",
				    "The native run already gives the report, so there is nothing to bisect." },
	[BISECT_NO_MATCH] = { "no-match",
			      "No choice of places was found that gives the report. With all rewritten:" },
};

static void print_place(const struct place *place)
{
	putchar('\n');
	print_location(&place->location, place->object, place->address);
	array_for_each(product, &place->products) {
		fputs("  fuses the product at ", stdout);
		print_line_of(&product->location, place->object,
			      product->address);
	}
	array_for_each(name, &place->calls)
		if (!place->is_callee)
			print_line(stdout,
				   "  calls %s(), whose last bit matters",
				   *name);
	print_first_difference(&place->first_difference);
	array_for_each(note, &place->notes)
		print_wrapped("  ", "%s", *note);
}

static void print_places(const place_list *places)
{
	array_for_each(place, places)
		print_place(place);
}

static void print_heading(const struct bisection *bisection)
{
	size_t count = bisection->found.count;
	const char *effect = "changes the output";
	char subject[48] = "this place";

	if (experiment.expectation)
		effect = "gives the report";
	else if (bisection->difference.checks_differ)
		effect = "changes the check's verdict";
	else if (experiment.test)
		effect = "changes the test's result";
	else if (bisection->difference.tests)
		effect = "changes which tests fail";
	else if (bisection->by_status)
		effect = "changes how the program ends";
	if (count > 1)
		snprintf(subject, sizeof(subject), "these %zu places together",
			 count);
	print_wrapped("",
		      "Rewriting %s %s (%zu candidate%s, %u runs):", subject,
		      effect, bisection->candidates,
		      bisection->candidates == 1 ? "" : "s", experiment.runs);
}

static void print_found(const struct bisection *bisection)
{
	bool more = !bisection->explains_all && !experiment.report;

	print_heading(bisection);
	print_places(&bisection->found);
	if (bisection->spared.count) {
		puts("\nThe report also needs this to be left alone:");
		print_places(&bisection->spared);
	}
	puts("\nThe result:");
	print_difference(&bisection->difference, "native", "rewritten");
	if (more && bisection->options)
		puts("Other places change it further; turn --only into --skip to find the next.");
	else if (more)
		puts("Other places change it further.");
	if (more && bisection->difference.tests)
		puts("To follow one test, give --test=NAME.");
}

static void print_report(const struct bisection *bisection)
{
	if (bisection->verdict == BISECT_FOUND)
		print_found(bisection);
	else if (bisection->doubt)
		print_wrapped("", "Inconclusive: %s.", bisection->doubt);
	else if (bisection->verdict == BISECT_SAME && experiment.test)
		print_wrapped("", "No test named %s fails in this mode.",
			      experiment.test);
	else
		puts(verdicts[bisection->verdict].text);
	if (bisection->verdict == BISECT_SAME && experiment.test)
		print_tests(&bisection->whole.tests.failures, "fail", "");
	if (bisection->verdict == BISECT_REGISTERS)
		print_command(experiment_command("trace", ""));
	if (bisection->verdict == BISECT_NO_MATCH)
		print_miss(&bisection->difference, "rewritten");
	print_caveats("Note: ");
	print_variation();
	if (bisection->options) {
		puts("To see it:");
		print_command(experiment_command("run", bisection->options));
		print_command_notes(false);
	}
}

static json_t *json_place(const struct place *place)
{
	json_t *value =
		json_location(&place->location, place->object, place->address);

	json_put(value, "products",
		 json_each(product, &place->products,
			   json_location(&product->location, place->object,
					 product->address)));
	json_put(value, "calls", json_texts(&place->calls));
	json_put(value, "first_difference",
		 json_first_difference(&place->first_difference));
	json_put(value, "notes", json_texts(&place->notes));
	return value;
}

static json_t *json_places(const place_list *places)
{
	return json_each(place, places, json_place(place));
}

static json_t *json_report(const struct bisection *bisection)
{
	const char *result = verdicts[bisection->verdict].name;
	char *command = NULL;

	if (bisection->doubt)
		result = "inconclusive";
	if (bisection->options)
		command = experiment_command("run", bisection->options);
	return json_of(
		{ "result", json_string(result) },
		{ "escapes", json_texts(&bisection->whole.escapes) },
		{ "runs", json_integer(experiment.runs) },
		{ "native", json_repeatability() },
		{ "candidates", json_integer(bisection->candidates) },
		{ "places", json_places(&bisection->found) },
		{ "left_alone", json_places(&bisection->spared) },
		{ "difference", json_difference(&bisection->difference) },
		{ "explains_all", json_boolean(bisection->explains_all) },
		{ "guesses", json_guesses(&bisection->weighing) },
		{ "command", json_take_text(command) });
}

/* The text has some of the caveats in other places. */
static void print_json(const struct bisection *bisection)
{
	enum answer outcome = bisection->verdict == BISECT_FOUND ?
				      ANSWER_FOUND :
				      ANSWER_NOT_FOUND;

	array_for_each(place, &bisection->found)
		array_for_each(note, &place->notes)
			caveat("%s", *note);
	array_for_each(escape, &bisection->whole.escapes)
		caveat("%s", *escape);
	if (bisection->doubt) {
		caveat("Inconclusive: %s.", bisection->doubt);
		outcome = ANSWER_INCONCLUSIVE;
	}
	json_print(json_report(bisection), outcome, stdout);
}

static int bisect_main(struct arguments *args)
{
	struct bisection bisection CLEANUP(bisection_free) = {
		.baseline = &experiment, .mode = &args->mode
	};
	struct error error;

	if (!args->mode.named)
		die_usage(
			"no mode given; 'fpmode compare' finds one, such as --x87-ext or --like=arm64-linux");
	if (bisect_check_mode(&args->mode, &error))
		die("%s", error.text);
	experiment_begin(args);
	experiment_check(bisect(&bisection));
	if (witness_places(&bisection))
		caveat("The operands could not be shown: %s.",
		       experiment.error.text);
	progress_clear();
	array_for_each(escape, &bisection.whole.escapes)
		say("%s", *escape);
	caveat_guesses(&bisection.weighing, "This");
	caveat_match(&bisection.match);
	caveat_repeatability();
	if (json_wanted)
		print_json(&bisection);
	else
		print_report(&bisection);
	baseline_free(&experiment);
	return bisection.doubt ? EXIT_TROUBLE :
				 bisection.verdict != BISECT_FOUND;
}

static const struct command_option options[] = {
	OPTION_EXPECT,
	OPTION_CHECK,
	{ "test", 0, "NAME", "follow one test of a test runner's",
	  .text = &experiment.test },
	OPTIONS_EXPERIMENT,
	{},
};

const struct command bisect_command = {
	.name = "bisect",
	.summary = "find the source lines where a mode changes the result",
	.usage = "[OPTION...] MODE PROG [ARG...]",
	.description =
		"PROG runs again and again, with fewer places rewritten, until a smallest set is\n"
		"left that changes how it ends, or else what it prints; with --expect, a set\n"
		"that gives the expected output. PROG may be a test script. Build with -g to get\n"
		"lines.\n"
		"\n"
		"The exit status is 0 if places were found, 1 if not, and 2 for trouble.",
	.examples =
		"fpmode bisect --x87-ext ./prog\n"
		"fpmode bisect --like=arm64-linux --expect report.txt ./prog\n"
		"fpmode bisect --like=i386-linux --test=test_area pytest",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_TROUBLE,
	.main = bisect_main,
};
