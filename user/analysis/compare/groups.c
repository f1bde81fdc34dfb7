// SPDX-License-Identifier: LGPL-2.1-or-later
/* Runs the candidates, and groups those whose runs came out the same. */
#include "analysis/compare/compare.h"
#include "base/util.h"

static int add_group(struct comparison *c, const struct trial *run,
		     struct group **group)
{
	*group = calloc(1, sizeof(**group));
	if (*group && !array_append(&c->groups, *group)) {
		(*group)->run = *run;
		return 0;
	}
	free(*group);
	return error_no_memory(&c->baseline->error);
}

/* Among the first @count groups, one whose run is like @trial; or NULL. */
static int find_group(struct comparison *c, size_t count,
		      const struct trial *trial, struct group **found)
{
	int differs = 1;

	*found = NULL;
	for (size_t i = 0; i < count && differs > 0; i++) {
		differs = baseline_compare(
			c->baseline, &c->groups.items[i]->run, trial, NULL);
		if (!differs)
			*found = c->groups.items[i];
	}
	return MIN(differs, 0);
}

/* Only one output of each kind is kept. */
static int file_run(struct comparison *c, struct candidate *candidate)
{
	struct trial *trial = &candidate->trial;
	int ret = baseline_finish(c->baseline, trial);

	if (!ret && trial_is_result(trial))
		ret = find_group(c, c->groups.count, trial, &candidate->group);
	if (!ret && !candidate->group && trial_is_result(trial))
		return add_group(c, trial, &candidate->group);
	trial_drop_output(trial);
	return ret;
}

static int run_candidates(struct comparison *c)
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
			result = baseline_start(c->baseline, &candidate->trial);
			continue;
		}
		result = trial_wait(running, count, &c->baseline->error);
		if (result < 0)
			break;
		candidate =
			container_of(running[result], struct candidate, trial);
		running[result] = running[--count];
		result = file_run(c, candidate);
	}
	return MIN(result, 0);
}

/* Move the members of the group at @index to @heir, and remove the group. */
static void dissolve(struct comparison *c, size_t index, struct group *heir)
{
	struct group **group = &c->groups.items[index];

	array_for_each(candidate, &c->candidates)
		if ((*candidate)->group == *group) {
			(*candidate)->group = heir;
			trial_drop_output(&(*candidate)->trial);
		}
	free(*group);
	array_remove(&c->groups, group);
}

/* What looked like a difference may be a clock that has since moved on. */
static int recheck(struct comparison *c)
{
	int ret = baseline_recheck(c->baseline);

	if (c->baseline->repeatability == REPEATS_EXACTLY)
		return ret;
	for (size_t i = c->groups.count - 1; i && !ret; i--) {
		struct group *heir;

		ret = find_group(c, i, &c->groups.items[i]->run, &heir);
		if (heir)
			dissolve(c, i, heir);
	}
	return ret;
}

/*
 * One if the group's result comes from a mode, and not from fpmode's presence: a
 * member's placebo run must equal the native one. A member whose does not fails.
 */
static int vouch_for(struct comparison *c, struct group *group)
{
	array_for_each(each, &c->candidates) {
		struct candidate *candidate = *each;
		struct error why;
		int result;

		if (candidate->group != group)
			continue;
		result = baseline_try_placebo(c->baseline, &group->run,
					      &candidate->mode, &why);
		if (result)
			return result;
		candidate->group = NULL;
		candidate->trial.end = TRIAL_FAILED;
		candidate->trial.failure = why;
	}
	return 0;
}

static int describe(struct comparison *c, struct group *group)
{
	struct baseline *baseline = c->baseline;
	int result = 0;

	if (group != c->groups.items[0])
		result = baseline_compare(baseline, &baseline->run, &group->run,
					  &group->difference);
	if (result < 0 || !baseline->expectation)
		return MIN(result, 0);
	/* Looking at near misses takes longer, and may not be needed. */
	return baseline_match(baseline, &group->run, !c->is_thorough,
			      &group->match);
}

/* The groups from @first on are new. */
static int examine(struct comparison *c, size_t first)
{
	int result = 0;

	for (size_t i = first; result >= 0 && i < c->groups.count;) {
		result = i ? vouch_for(c, c->groups.items[i]) : 1;
		if (result > 0)
			result = describe(c, c->groups.items[i++]);
		else if (!result)
			dissolve(c, i, NULL);
	}
	return MIN(result, 0);
}

int groups_make(struct comparison *c)
{
	struct group *native;
	int ret = add_group(c, &c->baseline->run, &native) ?: run_candidates(c);

	if (!ret && c->groups.count > 1)
		ret = recheck(c);
	return ret ?: examine(c, 0);
}

int groups_update(struct comparison *c)
{
	size_t known = c->groups.count;

	return run_candidates(c) ?: examine(c, known);
}
