// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the fewest places at which a mode changes a program's result. */
#include <inttypes.h>

#include "analysis/bisect/bisect.h"
#include "analysis/bisect/chance.h"
#include "analysis/bisect/search.h"
#include "base/util.h"

/* Runs for each halving, when looking for a choice that gives the report. */
#define TRIES_PER_LEVEL 24
#define PROBES_PER_LEVEL 6

struct hunt {
	struct bisection *result;
	struct baseline *baseline;
	struct trial unrewritten; /* under the mode's register settings */
	const struct trial *reference; /* that, or the native run */
	struct match wanted; /* at least; with no grade if there is no report */
	struct places places;
	struct subset_search search;
	bool sparing; /* the chosen places are those left alone */
	site_list selection;
	struct chance chance;
};

/* Of many tests that fail, any one will do, and so does a changed exit status. */
static bool fails_otherwise(const struct hunt *hunt, const struct trial *trial)
{
	return !baseline_fail_alike(hunt->baseline, hunt->reference, trial);
}

/* A run passes if it gives the report, or without one if it has changed. */
static int judge(struct hunt *hunt, const struct trial *trial,
		 struct score *score)
{
	struct match match;
	int result;

	if (hunt->wanted.grade) {
		result = baseline_match(hunt->baseline, trial,
					hunt->wanted.grade > MATCH_LOOSE,
					&match);
		*score =
			(struct score){ match_order(&match, &hunt->wanted) >= 0,
					match.distance, match.hash };
		return result;
	}
	if (hunt->result->by_status)
		result = fails_otherwise(hunt, trial);
	else
		result = baseline_compare(hunt->baseline, hunt->reference,
					  trial, NULL);
	*score = (struct score){ .passes = result > 0 };
	return MIN(result, 0);
}

/* Under random rounding it tries seeds until one passes, and keeps that in @mode. */
static int run_in(struct hunt *hunt, struct mode *mode, struct trial *trial)
{
	uint32_t *seed = &mode->value[SETTING_SEED], last_passed = *seed;
	struct score score = {};
	struct trial fresh;

	trial->mode = mode;
	trial->is_local = true;
	if (!hunt->chance.tries || (trial->only && !trial->only->count))
		return baseline_run(hunt->baseline, trial);
	fresh = *trial;
	for (unsigned int i = 0; i < hunt->chance.tries; i++) {
		int ret;

		trial_free(trial);
		*trial = fresh;
		*seed = seed_after(hunt->chance.first_seed, i);
		ret = baseline_run(hunt->baseline, trial) ?:
			      judge(hunt, trial, &score);
		if (ret || score.passes)
			return ret;
	}
	*seed = last_passed;
	return 0;
}

static int run(struct hunt *hunt, struct trial *trial)
{
	return run_in(hunt, &hunt->result->seeded, trial);
}

static int try_seed(uint32_t seed, void *context)
{
	struct hunt *hunt = context;
	struct mode mode = *hunt->result->mode;
	struct trial trial CLEANUP(trial_free) = { .mode = &mode };
	struct score score = {};

	mode.value[SETTING_SEED] = seed;
	return baseline_run(hunt->baseline, &trial) ?:
		       judge(hunt, &trial, &score)  ?:
						      score.passes;
}

static int run_choice(struct hunt *hunt, const bool *chosen,
		      struct trial *trial)
{
	if (places_select(&hunt->places, chosen, !hunt->sparing,
			  &hunt->selection))
		return -ENOMEM;
	trial->only = &hunt->selection;
	return run(hunt, trial);
}

static int try_choice(const bool *chosen, struct score *score, void *context)
{
	struct hunt *hunt = context;
	struct trial trial CLEANUP(trial_free) = {};

	if (hunt->result->probe_until &&
	    running_seconds() > hunt->result->probe_until)
		return -ETIME;
	hunt->baseline->suspects = hunt->search.suspects;
	return run_choice(hunt, chosen, &trial) ?: judge(hunt, &trial, score);
}

/* What the places that were found do, and whether that is all. */
static int describe_result(struct hunt *hunt, const struct trial *trial)
{
	struct bisection *result = hunt->result;
	int ret = baseline_compare(hunt->baseline, &hunt->baseline->run, trial,
				   &result->difference);

	if (ret >= 0)
		ret = baseline_compare(hunt->baseline, trial, &result->whole,
				       NULL);
	result->explains_all = !ret;
	if (ret >= 0 && hunt->wanted.grade)
		ret = baseline_match(hunt->baseline, trial, false,
				     &result->match);
	return MIN(ret, 0);
}

/* Run once more with and without: a flaky program could blame any line. */
static int verify(struct hunt *hunt, bool *chosen)
{
	struct score with = {}, without = {};
	struct trial trial = {};
	int ret = run_choice(hunt, chosen, &trial);

	ret = ret ?: judge(hunt, &trial, &with);
	ret = ret ?: describe_result(hunt, &trial);
	trial_free(&trial);
	memset(chosen, false, hunt->places.count);
	ret = ret ?: try_choice(chosen, &without, hunt);
	if (!ret && (!with.passes || without.passes))
		return error_set(
			&hunt->baseline->error, -EAGAIN,
			"the result is not repeatable, so it cannot be bisected; fix the program's seed and threads, or leave lines out with --ignore");
	return ret;
}

/* Reduce @chosen to the fewest lines, and those to their fewest inlined copies. */
static int narrow(struct hunt *hunt, bool *chosen, place_list *list)
{
	struct places *places = &hunt->places;
	size_t lines = 0;
	int ret;

	hunt->search.count = places->count;
	ret = search_minimise(&hunt->search, chosen);
	for (size_t i = 0; i < places->count; i++)
		lines += chosen[i];
	ret = ret ?: places_refine(places, chosen, hunt->sparing);
	if (ret)
		return ret;
	hunt->search.count = places->count;
	memset(chosen, true, places->count);
	if (places->count > lines)
		ret = search_minimise(&hunt->search, chosen);
	ret = ret ?: places_describe(places, chosen, list);
	if (!ret && !hunt->sparing)
		ret = verify(hunt, chosen);
	places_reset(places);
	return ret;
}

/* A place as --only and --skip take it. */
static void name_place(const struct place *place, struct error *name)
{
	const struct source_frame *frame = place->location.frames.items;

	if (frame->file)
		error_format(name, "%s:%d", basename(frame->file), frame->line);
	else if (place->location.symbol)
		error_format(name, "%s", place->location.symbol);
	else
		error_format(name, "%s+0x%" PRIx64, basename(place->object),
			     place->address);
}

/* The copies of an inlined line have one name. */
static bool is_named_earlier(const place_list *places,
			     const struct place *place, const char *name)
{
	for (const struct place *other = places->items; other < place;
	     other++) {
		struct error its;

		name_place(other, &its);
		if (!strcmp(its.text, name))
			return true;
	}
	return false;
}

static bool add_places(struct mode *mode, const char *option,
		       const place_list *places)
{
	array_for_each(place, places) {
		struct error name;

		name_place(place, &name);
		if (!is_named_earlier(places, place, name.text) &&
		    mode_parse_option(mode, option, name.text, NULL))
			return false;
	}
	return true;
}

static int weigh_places(struct hunt *hunt, const struct trial *run,
			const struct mode *mode)
{
	struct weighing *weighing = &hunt->result->weighing;

	hunt->baseline->suspects = 0;
	array_for_each(place, &hunt->result->found)
		weighing->guesses |= place->guesses;
	/* The places' own notes tell of this one. */
	weighing->guesses &= ~BIT(GUESS_CONVERSION);
	return weigh_choices(hunt->baseline, run, mode, weighing);
}

/* --only and --skip are coarser than places, so try them before advising them. */
static int find_options(struct hunt *hunt)
{
	struct bisection *result = hunt->result;
	struct mode mode = *result->mode;
	struct trial trial CLEANUP(trial_free) = {};
	struct score score = {};
	bool added;
	int ret;

	if (result->spared.count) {
		added = add_places(&mode, "skip", &result->spared);
	} else {
		mode_unset(&mode, SETTING_ONLY);
		added = add_places(&mode, "only", &result->found);
	}
	if (!added)
		return weigh_places(hunt, &result->whole, result->mode);
	ret = run_in(hunt, &mode, &trial) ?: judge(hunt, &trial, &score);
	if (!trial_is_result(&trial))
		ret = 0;
	if (ret || !score.passes)
		return ret ?: weigh_places(hunt, &result->whole, result->mode);
	result->options = mode_format(&mode);
	return weigh_places(hunt, &trial, &mode);
}

/* The whole mode does not give the report, but a part of it may. */
static int find_mixture(struct hunt *hunt, bool *chosen)
{
	struct bisection *result = hunt->result;
	size_t count = hunt->places.count;
	size_t tries =
		(size_t)(search_depth(count) + 1) *
		(result->probe_until ? PROBES_PER_LEVEL : TRIES_PER_LEVEL);
	bool *spared = chosen + hunt->places.sites.count;
	struct score none, all;
	int ret = judge(hunt, hunt->reference, &none);

	hunt->search.count = count;
	ret = ret ?: judge(hunt, &result->whole, &all);
	if (!ret)
		ret = search_passing(&hunt->search, &none, &all, tries, chosen);
	if (ret <= 0) {
		result->verdict = BISECT_NO_MATCH;
		return ret == -ETIME ? 0 : ret;
	}
	result->difference = (struct difference){};
	if (result->probe_until)
		return 0;
	for (size_t i = 0; i < count; i++)
		spared[i] = !chosen[i];
	hunt->sparing = true;
	ret = narrow(hunt, spared, &result->spared);
	hunt->sparing = false;
	return ret;
}

static int hunt_places(struct hunt *hunt, bool whole_passes)
{
	struct bisection *result = hunt->result;
	struct trial *whole = &result->whole;
	bool *chosen CLEANUP_FREE = array_alloc(2, whole->sites.count);
	int ret = places_init(&hunt->places, &whole->sites, &whole->objects);

	result->candidates = hunt->places.count;
	if (!chosen || ret)
		return -ENOMEM;
	if (whole_passes)
		memset(chosen, true, hunt->places.count);
	else
		ret = find_mixture(hunt, chosen);
	if (ret || result->verdict != BISECT_FOUND || result->probe_until)
		return ret;
	return narrow(hunt, chosen, &result->found) ?: find_options(hunt);
}

/* These two give 1 if the whole mode passes, and set any other verdict. */

static int aim_at_report(struct hunt *hunt)
{
	const struct trial *runs[] = { &hunt->baseline->run, hunt->reference,
				       &hunt->result->whole };
	struct match matches[ARRAY_SIZE(runs)] = {};
	enum match_grade native, none, all;
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(runs); i++)
		ret = baseline_match(hunt->baseline, runs[i], false,
				     &matches[i]);
	hunt->result->difference = matches[2].difference;
	native = matches[0].grade;
	none = matches[1].grade;
	all = matches[2].grade;
	hunt->wanted.grade = all ?: MATCH_TESTS;
	hunt->wanted.fails_many_more = true;
	/* If the same tests fail anyway, only their numbers tell runs apart. */
	hunt->wanted.numbers = matches[2].numbers > matches[1].numbers &&
					       none == all ?
				       matches[2].numbers :
				       0;
	if (native && match_order(&matches[0], &matches[1]) >= 0 &&
	    match_order(&matches[0], &matches[2]) >= 0)
		hunt->result->verdict = BISECT_NATIVE_MATCHES;
	else if (none && match_order(&matches[1], &matches[2]) >= 0)
		hunt->result->verdict = BISECT_REGISTERS;
	return ret ?: all != MATCH_NONE;
}

static int aim_at_change(struct hunt *hunt)
{
	struct bisection *result = hunt->result;
	const struct baseline *baseline = hunt->baseline;
	int changed;

	result->by_status = fails_otherwise(hunt, &result->whole);
	if (baseline->repeatability == REPEATS_NOT &&
	    (!result->by_status ||
	     difference_fails_otherwise(&baseline->variation)))
		return error_set(
			&hunt->baseline->error, -EAGAIN,
			"the native result is not repeatable, so it cannot be bisected; fix the program's seed and threads, leave lines out with --ignore, or give --expect or --check");
	changed = baseline_compare(hunt->baseline, hunt->reference,
				   &result->whole, NULL);
	if (changed)
		return changed;
	changed = baseline_compare(hunt->baseline, &baseline->run,
				   &result->whole, NULL);
	result->verdict = changed ? BISECT_REGISTERS : BISECT_SAME;
	return MIN(changed, 0);
}

static int check_placebo(struct hunt *hunt)
{
	struct error why;
	int result = baseline_try_placebo(hunt->baseline, &hunt->result->whole,
					  hunt->result->mode, &why);

	if (!result)
		return error_set(&hunt->baseline->error, -EIO,
				 "cannot bisect %s: %s",
				 hunt->baseline->subject.argv[0], why.text);
	return MIN(result, 0);
}

/* A register reaches more than its local form does, such as printf() and a JIT. */
static int check_registers(struct hunt *hunt)
{
	struct bisection *result = hunt->result;
	struct trial trial CLEANUP(trial_free) = { .mode = result->mode };
	struct score score = {};
	struct plan plan;
	int ret;

	if (result->verdict == BISECT_NATIVE_MATCHES ||
	    plan_for_host(result->mode, &plan, NULL) ||
	    !plan_can_be_local(&plan))
		return 0;
	ret = baseline_run(hunt->baseline, &trial) ?:
						     judge(hunt, &trial, &score);
	if (score.passes)
		result->verdict = BISECT_REGISTERS;
	return ret;
}

static int pursue(struct hunt *hunt)
{
	struct bisection *result = hunt->result;
	int ret, passes;

	result->seeded = *result->mode;
	result->mode = &result->seeded;
	hunt->chance = chance_of(&result->seeded);
	result->whole.list_sites = true;
	ret = run(hunt, &result->whole);
	if (!ret && result->whole.sets_registers) {
		hunt->unrewritten.only = &hunt->selection;
		hunt->reference = &hunt->unrewritten;
		ret = run(hunt, &hunt->unrewritten);
	}
	if (ret)
		return ret;
	if (hunt->baseline->expectation)
		passes = aim_at_report(hunt);
	else
		passes = aim_at_change(hunt);
	if (passes < 0)
		return passes;
	if ((result->verdict == BISECT_SAME &&
	     trial_reached_no_code(&result->whole)) ||
	    (result->verdict == BISECT_FOUND && !result->whole.sites.count))
		result->verdict = BISECT_NO_CODE;
	if (result->verdict != BISECT_FOUND)
		return check_registers(hunt);
	return check_placebo(hunt)				     ?:
		       chance_measure(&hunt->chance, try_seed, hunt) ?:
		       hunt_places(hunt, passes);
}

static const char *find_doubt(const struct bisection *bisection)
{
	if (bisection->verdict != BISECT_SAME &&
	    bisection->verdict != BISECT_NO_CODE &&
	    bisection->verdict != BISECT_NO_MATCH)
		return NULL;
	if (bisection->whole.escapes.count)
		return "no place was found, but some of the program ran outside the mode";
	return baseline_doubt(bisection->baseline);
}

/* To find nothing is a finding too, and says that a fix has worked. */
static int weigh_nothing(struct bisection *bisection)
{
	if (bisection->probe_until || (bisection->verdict != BISECT_SAME &&
				       bisection->verdict != BISECT_NO_MATCH))
		return 0;
	bisection->weighing.guesses = bisection->whole.guesses;
	return weigh_absence(bisection->baseline, bisection->mode,
			     &bisection->weighing);
}

static int bisect_once(struct bisection *bisection)
{
	struct hunt hunt = { .result = bisection,
			     .baseline = bisection->baseline,
			     .reference = &bisection->baseline->run,
			     .search = { .try = try_choice,
					 .context = &hunt } };
	int ret = pursue(&hunt);

	bisection->doubt = find_doubt(bisection);
	hunt.baseline->suspects = 0;
	ret = ret ?: weigh_nothing(bisection);
	array_free(&hunt.places.sites);
	array_free(&hunt.selection);
	trial_free(&hunt.unrewritten);
	return ret == -ENOMEM ? error_no_memory(&hunt.baseline->error) : ret;
}

int bisect_check_mode(const struct mode *mode, struct error *error)
{
	struct plan plan;
	int ret = plan_for_host(mode, &plan, error);

	if (ret || plan_rewrites(&plan) || plan_can_be_local(&plan))
		return ret;
	return error_set(
		error, -EINVAL,
		"these register settings hold for a whole thread, so there are no places to choose among; 'fpmode trace' shows the lines where subnormals, invalid operations and overflows occur");
}

int bisect(struct bisection *bisection)
{
	struct baseline *baseline = bisection->baseline;
	enum repeatability before = baseline->repeatability;
	const struct mode *asked = bisection->mode;
	int ret = bisect_once(bisection);
	struct error first = baseline->error;

	/* A clock in the output may have moved on only during the search. */
	if (ret != -EAGAIN || before == REPEATS_NOT ||
	    baseline_recheck(baseline) || baseline->repeatability == before) {
		baseline->error = first;
		return ret;
	}
	bisection_free(bisection);
	*bisection =
		(struct bisection){ .baseline = baseline,
				    .mode = asked,
				    .probe_until = bisection->probe_until };
	return bisect_once(bisection);
}

void bisection_free(struct bisection *bisection)
{
	place_list_free(&bisection->found);
	place_list_free(&bisection->spared);
	free(bisection->options);
	trial_free(&bisection->whole);
}
