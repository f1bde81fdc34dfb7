/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_COMPARE_COMPARE_H
#define FPMODE_ANALYSIS_COMPARE_COMPARE_H

#include "analysis/trial/weigh.h"

/* A mode that `compare` tries. */
struct candidate {
	/* A platform's, or the options. NULL if it is only tried to narrow another. */
	char *name;
	struct mode mode;
	struct plan plan; /* if it has one on this machine */
	bool resolves;
	bool required; /* the comparison is incomplete without it */
	/* The real platform may apply it to only some code, so parts are tried too. */
	bool ambiguous;

	/* An earlier one with the same effect runs for both; or itself. */
	struct candidate *same_as;
	/* These two are filled in only for a candidate that runs. */
	struct trial trial; /* without its output */
	struct group *group; /* NULL if the run was no result */
	struct weighing weighing; /* for those whose result matters most */
};

typedef ARRAY(struct candidate *) candidate_list;

/* candidates.c: append a candidate for @mode, with no name. */
struct candidate *candidate_add(candidate_list *list, const struct mode *mode);

/*
 * The platforms in the comma-separated @names, or every platform and main
 * setting if @all; or else the usual ones, or @common if that has settings.
 * Each gets the settings in @common.
 */
int candidates_choose(candidate_list *list, const char *names, bool all,
		      const struct mode *common, struct error *error);

/* Append the main candidates again, with each other choice for their guesses. */
int candidates_add_choices(candidate_list *list, struct error *error);
void candidates_free(candidate_list *list);

/* How many settings @mode names, apart from its scope. */
int mode_count_settings(const struct mode *mode);

/* Runs with the same output and end. */
struct group {
	/* A copy of the first one's trial, which keeps the output until the end. */
	struct trial run;
	struct difference difference; /* from the native run */
	struct match match; /* with the report */
	bool matches; /* as well as any other group does */
	bool is_telling; /* the native runs do not differ as much by themselves */
};

enum compare_verdict {
	COMPARE_SAME,
	COMPARE_DIFFERS,
	COMPARE_MATCH, /* some mode gives the report */
	COMPARE_NO_MATCH,
	COMPARE_INCONCLUSIVE,
};

/* Fill in the first group of fields and zero the rest. */
struct comparison {
	struct baseline *baseline;
	candidate_list candidates;
	unsigned int jobs; /* runs at once */

	enum compare_verdict verdict;
	const char *doubt; /* why finding nothing would prove nothing; or NULL */
	struct candidate *lead; /* the mode to look into next; or NULL */
	ARRAY(struct group *) groups; /* the native run's first */
	struct match best; /* of any group */
	bool is_thorough; /* none matches exactly, so near misses are looked at */
	/* Of the many modes tried, only settings that are no platform's match. */
	bool may_be_chance;
	/* Modes that give the report with no setting to spare; the shortest first. */
	candidate_list explanations;
	/* If nothing matches: NULL if no mode is nearer than the native run. */
	struct candidate *nearest;
	bool nearest_in_part; /* it does match, if only some places get it */
};

/* The candidates that the user chose, which come first. */
#define for_each_listed(each, c)                                            \
	for (struct candidate *const *slot_ = (c)->candidates.items, *each; \
	     slot_ < (c)->candidates.items + (c)->candidates.count &&       \
	     (each = *slot_)->name;                                         \
	     slot_++)

/* After baseline_measure(). */
int compare(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

static inline bool comparison_native_failed(const struct comparison *c)
{
	return c->baseline->run.end != TRIAL_EXITED || c->baseline->run.status;
}

/* In the order in which they are reported. */
enum candidate_result {
	RESULT_DIFFERS,
	RESULT_FAILED,
	RESULT_ESCAPED, /* the same, but some code ran outside the mode */
	RESULT_SAME,
	RESULT_NO_CODE, /* the same, but nothing was there to rewrite */
	RESULT_REFUSED,
};

enum candidate_result candidate_result(const struct comparison *comparison,
				       const struct candidate *candidate);

/* groups.c: run and group all the candidates; later, those added since. */
int groups_make(struct comparison *comparison);
int groups_update(struct comparison *comparison);

/* explain.c: fill in the explanations, or what is nearest. */
int compare_explain(struct comparison *comparison);

#endif
