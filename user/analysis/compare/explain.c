// SPDX-License-Identifier: LGPL-2.1-or-later
/* Narrows the modes that give a report to the settings that matter. */
#include "analysis/bisect/bisect.h"
#include "analysis/compare/compare.h"
#include "base/util.h"

/* Trying modes on parts of the code may take so many runs plus seconds. */
#define PROBE_RUNS 60
#define PROBE_SECONDS 30

static bool gives_report(const struct comparison *c,
			 const struct candidate *candidate)
{
	const struct group *group = candidate->same_as->group;

	return group && match_order(&group->match, &c->best) >= 0;
}

/* If @mode gives the report, it becomes *@best. */
static int try_mode(struct comparison *c, const struct mode *mode,
		    struct candidate **best)
{
	struct candidate *new;
	int ret;

	if (!mode_count_settings(mode))
		return 0;
	new = candidate_add(&c->candidates, mode);
	if (!new)
		return error_no_memory(&c->baseline->error);
	ret = groups_update(c);
	if (!ret && gives_report(c, new))
		*best = new;
	return ret;
}

static int try_without(struct comparison *c, enum setting_id id,
		       struct candidate **best)
{
	uint32_t members = (*best)->mode.value[id];
	struct mode mode = (*best)->mode;
	int ret;

	mode_remove(&mode, id);
	ret = try_mode(c, &mode, best);
	if (setting_table[id].syntax != SYNTAX_SET)
		return ret;
	for (; !ret && members; members &= members - 1) {
		mode = (*best)->mode;
		mode.value[id] &= ~(members & -members);
		if (mode.value[id])
			ret = try_mode(c, &mode, best);
	}
	return ret;
}

static int narrow(struct comparison *c, struct candidate **best)
{
	struct mode mode = (*best)->mode;
	int ret;

	mode_expand_platform(&mode);
	ret = try_mode(c, &mode, best);
	/* From the last, as a later setting may qualify an earlier one. */
	for (enum setting_id id = SETTING_ONLY - 1; !ret && id > SETTING_LIKE;
	     id--)
		if (mode_names(&(*best)->mode, id))
			ret = try_without(c, id, best);
	return ret;
}

/* Many platforms give a report for one reason, which need be found only once. */
static bool is_explained(const struct comparison *c,
			 const struct candidate *candidate)
{
	struct mode mode = candidate->mode;

	mode_expand_platform(&mode);
	array_for_each(known, &c->explanations) {
		bool has_all = true;

		for_each_setting(id)
			has_all &= !mode_names(&(*known)->mode, id) ||
				   (mode_names(&mode, id) &&
				    mode.value[id] == (*known)->mode.value[id]);
		if (has_all)
			return true;
	}
	return false;
}

static int add_explanation(struct comparison *c, struct candidate *candidate)
{
	int size = mode_count_settings(&candidate->mode);
	size_t at = c->explanations.count;
	struct candidate **list;

	array_for_each(old, &c->explanations)
		if ((*old)->same_as == candidate->same_as)
			return 0;
	if (!array_push(&c->explanations))
		return error_no_memory(&c->baseline->error);
	list = c->explanations.items;
	for (; at && mode_count_settings(&list[at - 1]->mode) > size; at--)
		list[at] = list[at - 1];
	list[at] = candidate;
	return 0;
}

/* A failure here only means that this mode is no help. */
static bool matches_in_part(struct comparison *c,
			    const struct candidate *candidate, double deadline)
{
	struct bisection probe CLEANUP(bisection_free) = {
		.baseline = c->baseline,
		.mode = &candidate->mode,
		.probe_until = deadline,
	};

	return candidate->same_as->trial.changed_program &&
	       running_seconds() < deadline && !bisect(&probe) &&
	       probe.verdict == BISECT_FOUND;
}

/*
 * Fusion and conversions are the likeliest to be wanted in part, and a mode
 * that changed the output likelier than one that did not.
 */
static int promise(const struct comparison *c,
		   const struct candidate *candidate)
{
	if (!candidate->same_as->group ||
	    (!candidate->ambiguous && candidate != c->nearest))
		return 0;
	return 1 + (candidate->same_as->group != c->groups.items[0]) +
	       2 * !candidate->plan.arithmetic.of[SETTING_X87];
}

static void find_nearest(struct comparison *c)
{
	double distance = c->groups.items[0]->match.distance;
	double deadline = running_seconds() + PROBE_SECONDS +
			  PROBE_RUNS * c->baseline->run.wall;

	array_for_each(candidate, &c->candidates) {
		const struct group *group = (*candidate)->same_as->group;

		if (group && group->match.distance < distance) {
			distance = group->match.distance;
			c->nearest = *candidate;
		}
	}
	for (int level = 4; level; level--) {
		array_for_each(candidate, &c->candidates) {
			if (promise(c, *candidate) != level ||
			    !matches_in_part(c, *candidate, deadline))
				continue;
			c->nearest = *candidate;
			c->nearest_in_part = true;
			return;
		}
	}
}

int compare_explain(struct comparison *c)
{
	size_t count = c->candidates.count;
	int ret = 0;

	if (!c->best.grade) {
		find_nearest(c);
		return 0;
	}
	for (size_t i = 0; !ret && i < count; i++) {
		struct candidate *best = c->candidates.items[i];

		if (best->same_as == best && gives_report(c, best) &&
		    !is_explained(c, best))
			ret = narrow(c, &best) ?: add_explanation(c, best);
	}
	return ret;
}
