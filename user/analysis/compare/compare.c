// SPDX-License-Identifier: LGPL-2.1-or-later
/* Compares a program's runs under several modes, and gives the verdict. */
#include "analysis/compare/compare.h"
#include "base/util.h"

enum candidate_result candidate_result(const struct comparison *c,
				       const struct candidate *candidate)
{
	const struct trial *trial = &candidate->same_as->trial;

	if (trial->end == TRIAL_REFUSED)
		return RESULT_REFUSED;
	if (trial->end == TRIAL_FAILED)
		return RESULT_FAILED;
	if (candidate->same_as->group != c->groups.items[0])
		return RESULT_DIFFERS;
	if (trial->escapes.count)
		return RESULT_ESCAPED;
	if (trial_reached_no_code(trial))
		return RESULT_NO_CODE;
	return RESULT_SAME;
}

static const char *find_doubt(const struct comparison *c)
{
	bool any_ran = false, any_reached = false;

	for_each_listed(candidate, c) {
		enum candidate_result result = candidate_result(c, candidate);

		if (result == RESULT_FAILED ||
		    (result == RESULT_REFUSED && candidate->required))
			return "not every mode could be tried; --like chooses others";
		if (result == RESULT_ESCAPED && !c->baseline->expectation)
			return "some of the program ran outside the mode";
		any_ran |= result != RESULT_REFUSED;
		any_reached |= result != RESULT_REFUSED &&
			       result != RESULT_NO_CODE;
	}
	if (!any_ran)
		return "no mode could be tried";
	if (!any_reached && comparison_native_failed(c))
		return "the native run failed before it computed anything";
	return baseline_doubt(c->baseline);
}

/* If the native output is not repeatable, only what passes or fails counts. */
static bool is_telling(const struct comparison *c, const struct group *group)
{
	const struct baseline *baseline = c->baseline;

	if (baseline->repeatability != REPEATS_NOT &&
	    !baseline->only_failures_repeat)
		return true;
	return difference_fails_otherwise(&group->difference) &&
	       !difference_fails_otherwise(&baseline->variation);
}

static enum compare_verdict conclude(const struct comparison *c)
{
	if (c->best.grade)
		return COMPARE_MATCH;
	if (c->nearest_in_part)
		return COMPARE_NO_MATCH;
	if (c->baseline->expectation)
		return c->doubt ? COMPARE_INCONCLUSIVE : COMPARE_NO_MATCH;
	for (size_t i = 1; i < c->groups.count; i++)
		if (c->groups.items[i]->is_telling)
			return COMPARE_DIFFERS;
	return c->doubt ? COMPARE_INCONCLUSIVE : COMPARE_SAME;
}

static struct candidate *first_matching_platform(const struct comparison *c)
{
	for_each_listed(candidate, c)
		if (candidate->same_as->group &&
		    candidate->same_as->group->matches &&
		    mode_names(&candidate->mode, SETTING_LIKE))
			return candidate;
	return NULL;
}

/*
 * The fewest settings leave the fewest places to search. But a bare --fma=fuse
 * or --x87-ext takes no heed of the build's flags, and would show no fix there.
 */
static struct candidate *find_lead(const struct comparison *c)
{
	struct candidate *platform = first_matching_platform(c);

	if (c->explanations.count) {
		struct candidate *fewest = c->explanations.items[0];
		const uint32_t *settings = fewest->plan.arithmetic.of;

		if (platform &&
		    platform->plan.arithmetic.of[SETTING_AS_BUILT] &&
		    (settings[SETTING_X87] ||
		     settings[SETTING_FMA] == FMA_FUSE))
			return platform;
		return fewest;
	}
	if (c->baseline->expectation)
		return c->nearest;
	for_each_listed(candidate, c)
		if (candidate_result(c, candidate) == RESULT_DIFFERS &&
		    candidate->same_as->group->is_telling)
			return candidate;
	return NULL;
}

static void find_best(struct comparison *c)
{
	array_for_each(group, &c->groups)
		if (match_order(&(*group)->match, &c->best) > 0)
			c->best = (*group)->match;
	array_for_each(group, &c->groups)
		(*group)->matches = c->best.grade &&
				    !match_order(&(*group)->match, &c->best);
}

/* Near misses count only if no group gives the report exactly. */
static int find_matches(struct comparison *c)
{
	int ret = 0;

	find_best(c);
	c->is_thorough = !c->best.grade;
	array_for_each(group, &c->groups)
		if (c->is_thorough && !ret)
			ret = baseline_match(c->baseline, &(*group)->run, false,
					     &(*group)->match);
	find_best(c);
	if (!ret && !c->best.grade)
		ret = candidates_add_choices(&c->candidates, &c->baseline->error) ?:
			      groups_update(c);
	find_best(c);
	if (ret || c->groups.items[0]->matches)
		return ret;
	c->may_be_chance = c->best.grade && !first_matching_platform(c);
	for_each_listed(candidate, c)
		if (candidate->required && candidate->same_as->group &&
		    candidate->same_as->group->matches)
			c->may_be_chance = false;
	return compare_explain(c);
}

/* That a mode changes nothing is a finding too, and says that a fix has worked. */
static int weigh(struct comparison *c, struct candidate *candidate)
{
	const struct group *group = candidate->same_as->group;
	struct weighing *weighing = &candidate->weighing;

	if (!group || !group->is_telling)
		return 0;
	weighing->guesses = candidate->same_as->trial.guesses;
	if (group != c->groups.items[0])
		return weigh_mode(c->baseline, &group->run, &candidate->mode,
				  weighing);
	return weigh_absence(c->baseline, &candidate->mode, weighing);
}

static int weigh_findings(struct comparison *c)
{
	int ret = 0;

	if (c->baseline->expectation)
		return c->explanations.count ? weigh(c, c->lead) : 0;
	for_each_listed(candidate, c)
		if (!ret &&
		    (candidate == c->lead ||
		     (candidate->required && candidate->same_as == candidate)))
			ret = weigh(c, candidate);
	return ret;
}

int compare(struct comparison *c)
{
	int ret = groups_make(c);

	if (!ret && c->baseline->expectation)
		ret = find_matches(c);
	if (ret)
		return ret;
	array_for_each(group, &c->groups)
		(*group)->is_telling = (*group)->matches ||
				       is_telling(c, *group);
	c->doubt = find_doubt(c);
	c->verdict = conclude(c);
	c->lead = find_lead(c);
	return weigh_findings(c);
}

void comparison_free(struct comparison *c)
{
	candidates_free(&c->candidates);
	array_for_each(group, &c->groups)
		free(*group);
	array_free(&c->groups);
	array_free(&c->explanations);
}
