// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode compare: its options and its report. */
#include "analysis/compare/compare.h"
#include "base/util.h"
#include "cli/experiment.h"

/* Room for " and 99 more". */
#define MORE_COLUMNS 12

static struct comparison comparison = { .baseline = &experiment };
static char *platforms;
static bool all;

static const struct {
	const char *name;
	int status;
	enum answer outcome;
} verdicts[] = {
	[COMPARE_SAME] = { "same", 0, ANSWER_NOT_FOUND },
	[COMPARE_DIFFERS] = { "differs", 1, ANSWER_FOUND },
	[COMPARE_MATCH] = { "match", 0, ANSWER_FOUND },
	[COMPARE_NO_MATCH] = { "no-match", 1, ANSWER_NOT_FOUND },
	[COMPARE_INCONCLUSIVE] = { "inconclusive", EXIT_TROUBLE,
				   ANSWER_INCONCLUSIVE },
};

static const struct {
	const char *name;
	const char *title;
} results[] = {
	[RESULT_DIFFERS] = { "differs", "Differs:" },
	[RESULT_FAILED] = { "failed", "fpmode failed:" },
	[RESULT_ESCAPED] = { "escaped", "Not wholly in force:" },
	[RESULT_SAME] = { "same", "Same as native:" },
	[RESULT_NO_CODE] = { "no-code", "Reached no code:" },
	[RESULT_REFUSED] = { "refused", "Cannot be tried:" },
};

static const char *first_note(const struct candidate *candidate)
{
	const struct trial *trial = &candidate->same_as->trial;

	/* On AArch64 most are for x86, and nobody has asked for each by name. */
	if (!candidate->resolves && !candidate->required)
		return "not on this machine; 'fpmode list MODE' says why";
	if (!trial_is_result(trial))
		return trial->failure.text;
	return trial->escapes.count ? trial->escapes.items[0] : "";
}

static bool gives_report(const struct comparison *c,
			 const struct candidate *candidate)
{
	return candidate_result(c, candidate) == RESULT_DIFFERS &&
	       candidate->same_as->group->matches;
}

/* It gives no report, and differs more than the native runs do by themselves. */
static bool has_paragraph(const struct comparison *c,
			  const struct candidate *candidate)
{
	return candidate_result(c, candidate) != RESULT_DIFFERS ||
	       (!gives_report(c, candidate) &&
		candidate->same_as->group->is_telling);
}

/* Beside a report, how the other modes differ is no answer, and is left out. */
static bool belong_together(const struct comparison *c,
			    const struct candidate *a,
			    const struct candidate *b)
{
	if (candidate_result(c, a) != candidate_result(c, b) ||
	    !has_paragraph(c, a) || !has_paragraph(c, b))
		return false;
	if (candidate_result(c, a) != RESULT_DIFFERS)
		return !strcmp(first_note(a), first_note(b));
	return experiment.expectation || a->same_as->group == b->same_as->group;
}

static bool starts_paragraph(const struct comparison *c,
			     const struct candidate *candidate)
{
	for_each_listed(first, c)
		if (belong_together(c, first, candidate))
			return first == candidate;
	return false;
}

/* With @one_line, those that do not fit are only counted. Frees @names. */
static void print_names(const char *title, text_list *names, bool one_line)
{
	size_t column = printf("%s", title);

	for (size_t i = 0; i < names->count; i++) {
		size_t length = strlen(", ") + strlen(names->items[i]);
		size_t after = i + 1 == names->count ? 0 :
			       one_line		     ? MORE_COLUMNS :
						       strlen(",");
		bool fits = !i || column + length + after <= LINE_COLUMNS;

		if (!fits && one_line) {
			printf(" and %zu more", names->count - i);
			break;
		}
		fputs(!i ? " " : fits ? ", " : ",\n    ", stdout);
		print_text(names->items[i]);
		column = (fits ? column - !i : 2) + length;
	}
	putchar('\n');
	text_list_free(names);
}

static void print_effect(const struct candidate *candidate)
{
	print_difference(&candidate->same_as->group->difference, "native",
			 *candidate->name == '-' ? "this mode" :
						   candidate->name);
	if (candidate->same_as->trial.end == TRIAL_TIMED_OUT)
		printf("  if it is only slow, give it more than %.0f s with --timeout\n",
		       experiment.subject.timeout);
}

static void print_escapes(const struct candidate *candidate)
{
	array_for_each(escape, &candidate->same_as->trial.escapes)
		print_wrapped("  ", "%s", *escape);
}

static void print_paragraph(const struct comparison *c,
			    const struct candidate *first)
{
	enum candidate_result result = candidate_result(c, first);
	bool is_aside = result == RESULT_DIFFERS && experiment.expectation;
	bool registers = false;
	text_list names = {};

	for_each_listed(other, c) {
		if (!belong_together(c, first, other))
			continue;
		must_succeed(text_list_add(&names, "%s", other->name));
		registers |= other->same_as->trial.sets_registers;
	}
	print_names(
		is_aside ? "Differs in another way:" : results[result].title,
		&names,
		is_aside || result == RESULT_SAME || result == RESULT_NO_CODE);
	if (is_aside)
		return;
	if (result == RESULT_DIFFERS)
		print_effect(first);
	if (result == RESULT_NO_CODE && registers)
		puts("  nothing was rewritten; their register settings changed nothing");
	if (!trial_is_result(&first->same_as->trial))
		print_wrapped("  ", "%s", first_note(first));
	else
		print_escapes(first);
}

/* The options with which `trace` shows what @plan acts on, or NULL. */
static const char *trace_options_for(const struct plan *plan)
{
	struct fp_state state = fp_state_initial(HOST_ARCH);
	const uint32_t blind = BIT(SETTING_ROUND) | BIT(SETTING_X87_PRECISION);
	struct mode mode;

	fp_state_apply(&state, &plan->registers);
	mode_from_state(&mode, &state, HOST_ARCH);
	if (mode_names(&mode, SETTING_TRAP))
		return "--events=all";
	return mode.named && !(mode.named & ~blind) ? NULL : "";
}

/* The `run` command; then the one that finds the place, or NULL. */
static void next_commands(const struct candidate *candidate, char *commands[2])
{
	const char *tracing = trace_options_for(&candidate->plan);
	char *options CLEANUP_FREE = must(mode_format(&candidate->mode));

	commands[0] = experiment_command("run", options);
	if (plan_rewrites(&candidate->plan))
		commands[1] = experiment_command("bisect", options);
	else if (tracing)
		commands[1] = experiment_command("trace", tracing);
}

static const struct match *nearest_match(const struct comparison *c)
{
	if (c->nearest)
		return &c->nearest->same_as->group->match;
	return &c->groups.items[0]->match;
}

static void print_nearest(const struct comparison *c)
{
	print_wrapped(
		"", "No mode gives the report. The nearest is %s%s.",
		c->nearest ? c->nearest->name : "the native run",
		c->nearest_in_part ?
			", which does give it when only some places are rewritten" :
			"");
	print_miss(&nearest_match(c)->difference, "nearest");
}

/* If a whole platform gives the report, single settings add nothing to that. */
static void print_matches(const struct comparison *c)
{
	const struct candidate *first = NULL;
	text_list names = {};

	for (int any = 0; any < 2 && !first; any++)
		for_each_listed(candidate, c) {
			if (!gives_report(c, candidate) ||
			    (!any && *candidate->name == '-'))
				continue;
			first = first ?: candidate;
			must_succeed(
				text_list_add(&names, "%s", candidate->name));
		}
	if (!first)
		return;
	print_names("Gives the report:", &names, false);
	print_effect(first);
	print_escapes(first);
	array_for_each(each, &c->explanations) {
		char *options CLEANUP_FREE = must(mode_format(&(*each)->mode));

		if (each == c->explanations.items)
			print_wrapped("Fewest settings: ", "%s", options);
		else
			must_succeed(text_list_add(&names, "%s", options));
	}
	if (names.count)
		print_names("Each of these is enough too:", &names, false);
}

static void print_answer(const struct comparison *c)
{
	if (c->verdict == COMPARE_INCONCLUSIVE)
		print_wrapped("", "Inconclusive: %s.", c->doubt);
	if (c->explanations.count)
		print_matches(c);
	else if (c->best.grade)
		puts("The native run already gives the report; no mode is needed.");
	else if (experiment.expectation)
		print_nearest(c);
}

static void keep_caveats(const struct comparison *c)
{
	const struct trial *native = &experiment.run;

	if (c->may_be_chance && mode_names(&c->lead->mode, SETTING_LIBM))
		caveat("No platform gives the report, only a change in the last bit of the maths library. That of macOS, Windows or musl may differ so, or this may be chance.");
	else if (c->may_be_chance)
		caveat("No platform gives the report, only a lone setting, so this may be chance. Look for another cause too, such as a printf() that rounds its own way.");
	array_for_each(each, &c->candidates) {
		const struct candidate *candidate = *each;
		struct error finding = { "The match" };

		if (!experiment.expectation)
			error_format(&finding, "That %s %s", candidate->name,
				     candidate_result(c, candidate) ==
						     RESULT_DIFFERS ?
					     "differs" :
					     "changes nothing");
		caveat_guesses(&candidate->weighing, finding.text);
		if (candidate->required &&
		    candidate->plan.arithmetic.of[SETTING_ROUND] &&
		    candidate_result(c, candidate) == RESULT_SAME)
			caveat("Only one seed was tried, and another may change the result; 'fpmode digits' tries several.");
	}
	if (c->explanations.count && !c->lead->required)
		caveat_choice(&c->lead->mode);
	caveat_match(&c->best);
	if (c->best.grade == MATCH_TESTS && c->explanations.count && all)
		caveat("A fragile test fails in many modes. If the log is from none of these platforms, its cause may be another.");
	if (native->tests.failures.count)
		caveat("%zu of the tests fail%s natively too.",
		       native->tests.failures.count,
		       native->tests.failures.count == 1 ? "s" : "");
	else if (comparison_native_failed(c))
		caveat("The native run fails too (%s).",
		       trial_end_text(native));
	if (native->check.status && c->verdict != COMPARE_INCONCLUSIVE)
		caveat("The check fails on the native run.");
	if (c->verdict == COMPARE_SAME && !experiment.check &&
	    !trial_output_size(native))
		caveat("It prints nothing, so only its exit status was compared; --file adds a file.");
	caveat_repeatability();
}

static void print_report(const struct comparison *c)
{
	char *commands[2] = {};

	print_answer(c);
	if (experiment.expectation)
		putchar('\n');
	for (enum candidate_result result = 0; result < ARRAY_SIZE(results);
	     result++)
		for_each_listed(candidate, c)
			if (candidate_result(c, candidate) == result &&
			    starts_paragraph(c, candidate))
				print_paragraph(c, candidate);
	print_caveats("Note: ");
	print_variation();
	if (!c->lead)
		return;
	next_commands(c->lead, commands);
	printf("\nTo see it%s:\n",
	       commands[1] ? ", and to find where it comes from" : "");
	print_command(commands[0]);
	if (commands[1])
		print_command(commands[1]);
	print_command_notes(plan_rewrites(&c->lead->plan));
}

static json_t *json_candidate(const struct comparison *c,
			      const struct candidate *candidate)
{
	const struct trial *trial = &candidate->same_as->trial;
	enum candidate_result result = candidate_result(c, candidate);

	return json_of({ "name", json_text(candidate->name) },
		       { "options", json_mode(&candidate->mode) },
		       { "result", json_string(results[result].name) },
		       { "reason", json_if(!trial_is_result(trial),
					   json_text(trial->failure.text)) },
		       { "escapes", json_texts(&trial->escapes) },
		       { "guesses", json_guesses(&candidate->weighing) });
}

static void add_group(json_t *groups, const struct comparison *c,
		      const struct group *group)
{
	json_t *names = json_array();

	if (group == c->groups.items[0])
		json_add(names, json_string("native"));
	for_each_listed(candidate, c)
		if (candidate->same_as->group == group)
			json_add(names, json_text(candidate->name));
	/* Some were only met in narrowing a mode. */
	if (json_array_size(names))
		json_add(groups,
			 json_of({ "modes", names },
				 { "end",
				   json_string(trial_end_text(&group->run)) },
				 { "difference",
				   json_difference(&group->difference) },
				 { "matches",
				   json_if(experiment.expectation,
					   json_boolean(group->matches)) }));
	else
		json_decref(names);
}

static json_t *json_nearest(const struct comparison *c)
{
	if (!experiment.expectation || c->best.grade)
		return json_null();
	return json_of({ "name",
			 json_text(c->nearest ? c->nearest->name : "native") },
		       { "matches_in_part", json_boolean(c->nearest_in_part) },
		       { "difference",
			 json_difference(&nearest_match(c)->difference) });
}

static json_t *json_report(const struct comparison *c)
{
	json_t *modes = json_array();
	json_t *groups = json_array(), *next = json_array();
	char *commands[2] = {};

	for_each_listed(candidate, c)
		json_add(modes, json_candidate(c, candidate));
	array_for_each(group, &c->groups)
		add_group(groups, c, *group);
	if (c->lead)
		next_commands(c->lead, commands);
	for (int i = 0; i < 2 && commands[i]; i++)
		json_add(next, json_take_text(commands[i]));
	return json_of({ "result", json_string(verdicts[c->verdict].name) },
		       { "runs", json_integer(experiment.runs) },
		       { "native", json_repeatability() }, { "modes", modes },
		       { "groups", groups },
		       { "settings", json_each(each, &c->explanations,
					       json_mode(&(*each)->mode)) },
		       { "may_be_chance", json_boolean(c->may_be_chance) },
		       { "nearest", json_nearest(c) }, { "commands", next });
}

/* The text has these caveats under their modes. */
static void print_json(const struct comparison *c)
{
	if (c->verdict == COMPARE_INCONCLUSIVE)
		caveat("Inconclusive: %s.", c->doubt);
	for_each_listed(candidate, c) {
		const struct trial *trial = &candidate->same_as->trial;

		if (!trial_is_result(trial))
			caveat("%s: %s", candidate->name, trial->failure.text);
		array_for_each(escape, &trial->escapes)
			caveat("%s", *escape);
	}
	json_print(json_report(c), verdicts[c->verdict].outcome, stdout);
}

/* No place can give all of a log's failures, if the whole mode gives only some. */
static void choose_test_to_follow(const struct comparison *c)
{
	const struct test_changes *tests;

	if (!c->nearest || c->nearest_in_part)
		return;
	tests = nearest_match(c)->difference.tests;
	for (size_t i = 0; tests && i < tests->failing.count; i++) {
		const char *name = test_short_name(tests->failing.items[i]);

		if (!experiment.test &&
		    !test_log_has(&experiment.run.tests, name))
			experiment.test = name;
	}
}

static void add_platforms(const char *more)
{
	char *old CLEANUP_FREE = platforms;

	must_succeed(asprintf(&platforms, "%s,%s", old ?: "", more) < 0);
}

static int compare_main(struct arguments *args)
{
	struct error error;

	all |= experiment.report && !platforms &&
	       !mode_count_settings(&args->mode);
	if (candidates_choose(&comparison.candidates, platforms, all,
			      &args->mode, &error))
		die("%s", error.text);
	free(platforms);

	if (comparison.jobs > 1 && experiment.files.list.count)
		die_usage(
			"runs at once would write the same --file, so leave out --jobs");
	experiment_begin(args);
	experiment_check(compare(&comparison));
	choose_test_to_follow(&comparison);
	keep_caveats(&comparison);
	if (json_wanted)
		print_json(&comparison);
	else
		print_report(&comparison);
	comparison_free(&comparison);
	baseline_free(&experiment);
	return verdicts[comparison.verdict].status;
}

static const struct command_option options[] = {
	{ "like", 0, "NAME,...", "try these platforms", .take = add_platforms },
	{ "all", 'a', NULL, "try every platform and main setting",
	  .flag = &all },
	{ "jobs", 'j', "N",
	  "runs at once, if PROG writes no files; by default 1",
	  .number = &comparison.jobs, 1, TRIALS_AT_ONCE_MAX },
	OPTION_EXPECT,
	OPTION_CHECK,
	OPTIONS_EXPERIMENT,
	{},
};

const struct command compare_command = {
	.name = "compare",
	.summary = "run as several platforms and compare the results",
	.usage = "[OPTION...] [MODE] PROG [ARG...]",
	.description =
		"PROG runs natively and then as i386-linux and arm64-linux, or under MODE. With\n"
		"--expect it runs as every platform and under every main setting, and those\n"
		"that give the expected output, or fail the tests that fail in a log, are named.\n"
		"\n"
		"The exit status is 1 if a mode changes the result, or with --expect if none\n"
		"gives the report; 2 for trouble; and otherwise 0.",
	.examples = "fpmode compare ./prog\n"
		    "fpmode compare --expect report.txt ./prog input.dat\n"
		    "fpmode compare --like=msvc-x87,fast-math make test",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_TROUBLE,
	.main = compare_main,
};
