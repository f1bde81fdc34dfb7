// SPDX-License-Identifier: LGPL-2.1-or-later
/* Running the candidates, and sorting them into groups. */
#include "analysis/compare/compare.h"
#include "base/util.h"

static struct group *add_group(struct comparison *c)
{
	struct group *new = calloc(1, sizeof(*new));
	struct group **slot = new ? array_push(&c->groups) : NULL;

	if (slot)
		return *slot = new;
	free(new);
	return NULL;
}

/* Among the first @count groups, one whose run is like @trial; or NULL. */
static int find_group(struct comparison *c, size_t count,
		      const struct trial *trial, struct group **found)
{
	int same = 0;

	*found = NULL;
	for (size_t i = 0; i < count && !same; i++) {
		same = outcome_same(c->groups.items[i]->run, trial,
				    c->baseline->noise);
		if (same > 0)
			*found = c->groups.items[i];
	}
	return MIN(same, 0);
}

/* Only one output of each kind is kept. */
static int file_run(struct comparison *c, struct candidate *candidate,
		    struct error *error)
{
	struct trial *trial = &candidate->trial;
	struct group *group;
	int ret = 0;

	if (trial_is_result(trial))
		ret = find_group(c, c->groups.count, trial, &candidate->group);
	if (ret || candidate->group || !trial_is_result(trial)) {
		trial_drop_output(trial);
		return ret ? output_error(error, ret) : 0;
	}
	group = candidate->group = add_group(c);
	if (!group)
		return error_no_memory(error);
	group->run = &group->kept;
	group->kept = (struct trial){ .started = true,
				      .end = trial->end,
				      .status = trial->status,
				      .wall = trial->wall };
	for_each_stream(stream) {
		group->kept.output[stream] = trial->output[stream];
		trial->output[stream] = -1;
	}
	return 0;
}

static int run_candidates(struct comparison *c, struct error *error)
{
	struct trial *running[TRIALS_AT_ONCE_MAX];
	size_t next = 0, count = 0;
	int result = 0;

	while (result >= 0 && (count || next < c->candidates.count)) {
		struct candidate *candidate;

		if (next < c->candidates.count && count < MAX(c->jobs, 1)) {
			candidate = c->candidates.items[next++];
			if (candidate->same_as != candidate ||
			    candidate->trial.started)
				continue;
			candidate->trial.mode = &candidate->mode;
			running[count++] = &candidate->trial;
			result = baseline_start(c->baseline, &candidate->trial,
						error);
			continue;
		}
		result = trial_wait(running, count, error);
		if (result < 0)
			break;
		candidate =
			container_of(running[result], struct candidate, trial);
		running[result] = running[--count];
		result = file_run(c, candidate, error);
	}
	return MIN(result, 0);
}

static void group_free(struct group *group)
{
	trial_free(&group->kept);
	difference_free(&group->difference);
	difference_free(&group->match.difference);
	free(group);
}

/* Give the members of the group at @index to @heir, and remove it. */
static void dissolve(struct comparison *c, size_t index, struct group *heir)
{
	struct group **groups = c->groups.items;

	array_for_each(candidate, &c->candidates)
		if ((*candidate)->group == groups[index])
			(*candidate)->group = heir;
	group_free(groups[index]);
	for (c->groups.count--; index < c->groups.count; index++)
		groups[index] = groups[index + 1];
}

/* What looked like a difference may be a clock that has since moved on. */
static int recheck(struct comparison *c, struct error *error)
{
	int ret = baseline_recheck(c->baseline, error);

	if (c->baseline->repeatability == REPEATS_EXACTLY)
		return ret;
	for (size_t i = c->groups.count - 1; i && !ret; i--) {
		struct group *heir;

		ret = find_group(c, i, c->groups.items[i]->run, &heir);
		if (ret)
			return output_error(error, ret);
		if (heir)
			dissolve(c, i, heir);
	}
	return ret;
}

/*
 * One if some member can give the group's result without fpmode's own help in
 * it. Those tried before that one have failed.
 */
static int vouch_for(struct comparison *c, struct group *group,
		     struct error *error)
{
	array_for_each(each, &c->candidates) {
		struct candidate *candidate = *each;
		struct error why;
		int result;

		if (candidate->group != group)
			continue;
		result = baseline_try_placebo(c->baseline, &candidate->mode,
					      &why, error);
		if (result)
			return result;
		candidate->group = NULL;
		candidate->trial.end = TRIAL_FAILED;
		candidate->trial.failure = strdup(why.text);
		if (!candidate->trial.failure)
			return error_no_memory(error);
	}
	return 0;
}

static int describe(struct comparison *c, struct group *group)
{
	const struct baseline *baseline = c->baseline;
	int result = 0;

	if (group->run != &baseline->run)
		result = outcome_compare(&baseline->run, group->run,
					 baseline->noise, &group->difference);
	if (result < 0 || !baseline->expectation)
		return MIN(result, 0);
	/* Looking at near misses takes longer, and may not be needed. */
	if (c->grade == MATCH_LOOSE)
		return expectation_match(baseline->expectation, group->run,
					 &group->match);
	result = expectation_grade(baseline->expectation, group->run);
	group->match.grade = MAX(result, MATCH_NONE);
	return MIN(result, 0);
}

/* The groups from @first on are new. */
static int examine(struct comparison *c, size_t first, struct error *error)
{
	for (size_t i = first; i < c->groups.count;) {
		struct group *group = c->groups.items[i];
		int result = i ? vouch_for(c, group, error) : 1;

		if (result < 0)
			return result;
		if (!result) {
			dissolve(c, i, NULL);
			continue;
		}
		result = describe(c, group);
		if (result)
			return output_error(error, result);
		i++;
	}
	return 0;
}

int compare_run_new(struct comparison *c, struct error *error)
{
	size_t known = c->groups.count;

	return run_candidates(c, error) ?: examine(c, known, error);
}

static int find_matches(struct comparison *c)
{
	bool exact;
	int ret = 0;

	array_for_each(group, &c->groups)
		c->grade = MAX(c->grade, (*group)->match.grade);
	exact = c->grade;
	array_for_each(group, &c->groups) {
		if (!exact && !ret)
			ret = expectation_match(c->baseline->expectation,
						(*group)->run,
						&(*group)->match);
		c->grade = MAX(c->grade, (*group)->match.grade);
	}
	array_for_each(group, &c->groups)
		(*group)->matches = c->grade &&
				    (*group)->match.grade == c->grade;
	return ret;
}

int compare(struct comparison *c, struct error *error)
{
	struct group *native = add_group(c);
	int ret;

	if (!native)
		return error_no_memory(error);
	native->run = &c->baseline->run;
	ret = run_candidates(c, error);
	if (!ret && c->groups.count > 1)
		ret = recheck(c, error);
	ret = ret ?: examine(c, 0, error);
	if (ret || !c->baseline->expectation)
		return ret;
	ret = find_matches(c);
	if (ret)
		return output_error(error, ret);
	return native->matches ? 0 : compare_explain(c, error);
}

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

void comparison_free(struct comparison *c)
{
	candidates_free(&c->candidates);
	array_for_each(group, &c->groups)
		group_free(*group);
	array_free(&c->groups);
	array_for_each(explanation, &c->explanations)
		free(explanation->options);
	array_free(&c->explanations);
}
