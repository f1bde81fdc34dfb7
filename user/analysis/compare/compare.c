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

/* If the native output is not repeatable, only another ending counts. */
static bool is_telling(const struct comparison *c, const struct group *group)
{
	return c->baseline->repeatability != REPEATS_NOT ||
	       (group->difference.ends_differ &&
		!c->baseline->variation.ends_differ);
}

static enum compare_verdict conclude(const struct comparison *c)
{
	if (c->grade)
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

static const struct candidate *find_lead(const struct comparison *c)
{
	if (c->explanations.count)
		return c->explanations.items[0];
	if (c->baseline->expectation)
		return c->nearest;
	for_each_listed(candidate, c)
		if (candidate_result(c, candidate) == RESULT_DIFFERS &&
		    candidate->same_as->group->is_telling)
			return candidate;
	return NULL;
}

/* Near misses count only if no group gives the report exactly. */
static int find_matches(struct comparison *c)
{
	bool exact;
	int ret = 0;

	array_for_each(group, &c->groups)
		c->grade = MAX(c->grade, (*group)->match.grade);
	exact = c->grade;
	array_for_each(group, &c->groups) {
		if (!exact && !ret)
			ret = baseline_match(c->baseline, &(*group)->run, false,
					     &(*group)->match);
		c->grade = MAX(c->grade, (*group)->match.grade);
	}
	array_for_each(group, &c->groups)
		(*group)->matches = c->grade &&
				    (*group)->match.grade == c->grade;
	return ret || c->groups.items[0]->matches ? ret : compare_explain(c);
}

int compare(struct comparison *c)
{
	int ret = groups_make(c);

	if (!ret && c->baseline->expectation)
		ret = find_matches(c);
	if (ret)
		return ret;
	array_for_each(group, &c->groups)
		(*group)->is_telling = is_telling(c, *group);
	c->doubt = find_doubt(c);
	c->verdict = conclude(c);
	c->lead = find_lead(c);
	return 0;
}

void comparison_free(struct comparison *c)
{
	candidates_free(&c->candidates);
	array_for_each(group, &c->groups)
		free(*group);
	array_free(&c->groups);
	array_free(&c->explanations);
}
