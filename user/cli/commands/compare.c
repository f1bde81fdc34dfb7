// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode compare: its options and its report. */
#include "analysis/compare/compare.h"
#include "base/util.h"
#include "cli/experiment.h"

#define WRAP_COLUMN 79

static struct comparison comparison = { .baseline = &experiment };
static char *platforms;
static bool all;

static const struct {
	const char *name;
	int status;
} verdicts[] = {
	[COMPARE_SAME] = { "same", 0 },
	[COMPARE_DIFFERS] = { "differs", 1 },
	[COMPARE_MATCH] = { "match", 0 },
	[COMPARE_NO_MATCH] = { "no-match", 1 },
	[COMPARE_INCONCLUSIVE] = { "inconclusive", EXIT_TROUBLE },
};

/* A section of the report for each result; then this one, beside the advice. */
#define SECTION_MATCHES (RESULT_DIFFERS + 1)

static const struct {
	const char *name;
	const char *title;
} results[] = {
	[RESULT_SAME] = { "same", "Same as native:" },
	[RESULT_DIFFERS] = { "differs", "Differs:" },
	[RESULT_NO_CODE] = { "no-code", "Reached no code:" },
	[RESULT_ESCAPED] = { "escaped", "Not wholly in force:" },
	[RESULT_REFUSED] = { "refused", "Cannot be tried:" },
	[RESULT_FAILED] = { "failed", "fpmode failed:" },
	[SECTION_MATCHES] = { NULL, "Gives the report:" },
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

/* What tells one paragraph of the report from another, besides the result. */
static bool belong_together(const struct comparison *c,
			    const struct candidate *a,
			    const struct candidate *b)
{
	return candidate_result(c, a) == candidate_result(c, b) &&
	       a->same_as->group == b->same_as->group &&
	       (candidate_result(c, a) == RESULT_DIFFERS ||
		!strcmp(first_note(a), first_note(b)));
}

static bool starts_paragraph(const struct comparison *c,
			     const struct candidate *candidate)
{
	for_each_listed(first, c)
		if (belong_together(c, first, candidate))
			return first == candidate;
	return false;
}

/* Add @word to a list whose line has reached @column. Returns the new column. */
static int print_item(int column, bool first, const char *word)
{
	int length = (int)strlen(word);

	if (!first)
		column += printf(",");
	if (!first && column + length + 2 > WRAP_COLUMN)
		column = printf("\n   ") - 1;
	putchar(' ');
	print_text(word);
	return column + 1 + length;
}

/* -1 if it differs no more than the native runs do by themselves. */
static int section_of(const struct comparison *c,
		      const struct candidate *candidate)
{
	const struct group *group = candidate->same_as->group;
	int result = candidate_result(c, candidate);

	if (result == RESULT_DIFFERS && group->matches)
		return SECTION_MATCHES;
	return result == RESULT_DIFFERS && !group->is_telling ? -1 : result;
}

static void print_paragraph(const struct comparison *c,
			    const struct candidate *first)
{
	enum candidate_result result = candidate_result(c, first);
	const struct group *group = first->same_as->group;
	const struct trial *trial = &first->same_as->trial;
	bool differs = result == RESULT_DIFFERS;
	bool registers = false;
	bool one_platform = *first->name != '-';
	int column = printf("%s", results[section_of(c, first)].title);

	for_each_listed(other, c) {
		if (!belong_together(c, first, other))
			continue;
		column = print_item(column, other == first, other->name);
		registers |= other->same_as->trial.sets_registers;
	}
	putchar('\n');
	if (differs)
		print_difference(&group->difference, "native",
				 one_platform ? first->name : "this mode");
	if (result == RESULT_NO_CODE && registers)
		puts("  nothing was rewritten; their register settings changed nothing");
	if (differs && trial->end == TRIAL_TIMED_OUT)
		printf("  if it is only slow, give it more than %.0f s with --timeout\n",
		       experiment.subject.timeout);
	if (!trial_is_result(trial))
		print_line(stdout, "  %s", first_note(first));
	else
		array_for_each(escape, &trial->escapes)
			print_line(stdout, "  %s", *escape);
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
	print_line(stdout, "No mode gives the report. The nearest is %s%c",
		   c->nearest ? c->nearest->name : "the native run",
		   c->nearest_in_part ? ',' : '.');
	if (c->nearest_in_part)
		puts("which does give it when only some places are rewritten.");
	print_miss(&nearest_match(c)->difference, "nearest");
}

static void print_explanations(const struct comparison *c)
{
	int column = 0;

	for (size_t i = 0; i < c->explanations.count; i++) {
		char *options CLEANUP_FREE =
			must(mode_format(&c->explanations.items[i]->mode));

		if (i == 1)
			column = printf("Each of these is enough too:");
		if (i)
			column = print_item(column, i == 1, options);
		else
			print_line(stdout, "Fewest settings: %s", options);
	}
	if (column)
		putchar('\n');
}

static void print_report(const struct comparison *c)
{
	char *commands[2] = {};

	print_repeatability();
	if (comparison_native_failed(c))
		printf("Native run: %s\n", trial_end_text(&experiment.run));
	for (int section = 0; section <= SECTION_MATCHES; section++)
		for_each_listed(candidate, c)
			if (section_of(c, candidate) == section &&
			    starts_paragraph(c, candidate))
				print_paragraph(c, candidate);
	if (c->verdict == COMPARE_SAME && !trial_output_size(&experiment.run))
		puts("It prints nothing, so only its exit status was compared, and no files.");
	if (experiment.expectation || c->lead ||
	    c->verdict == COMPARE_INCONCLUSIVE)
		putchar('\n');
	if (c->explanations.count)
		print_explanations(c);
	else if (c->grade)
		puts("The native run already gives the report; no mode is needed.");
	else if (experiment.expectation)
		print_nearest(c);
	if (c->verdict == COMPARE_INCONCLUSIVE)
		printf("Inconclusive: %s.\n", c->doubt);
	if (!c->lead)
		return;
	next_commands(c->lead, commands);
	printf("To see it%s:\n",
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
		       { "escapes", json_texts(&trial->escapes) });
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
	if (!experiment.expectation || c->grade)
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
		       { "nearest", json_nearest(c) }, { "commands", next });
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

	experiment_begin(args);
	experiment_check(compare(&comparison));
	if (json_wanted)
		json_print(json_report(&comparison), stdout);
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
	OPTIONS_EXPERIMENT,
	{},
};

const struct command compare_command = {
	.name = "compare",
	.summary = "run as several platforms and compare the results",
	.usage = "[OPTION...] [MODE] PROG [ARG...]",
	.description =
		"PROG runs natively and then as i386-linux and arm64-linux, or under MODE. With\n"
		"--expect it runs as every platform and under every main setting, and the\n"
		"fewest settings that give the expected output are named.\n"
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
