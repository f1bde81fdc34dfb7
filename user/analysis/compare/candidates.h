/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_COMPARE_CANDIDATES_H
#define FPMODE_ANALYSIS_COMPARE_CANDIDATES_H

#include "analysis/trial/trial.h"

/* A mode that `compare` tries. */
struct candidate {
	char *name; /* a platform's, or the options */
	struct mode mode;
	struct plan plan; /* if it has one on this machine */
	bool resolves;
	bool required; /* the comparison is incomplete without it */
	/* A binary does not show all that it applies to, so try parts too. */
	bool ambiguous;
	bool listed; /* false for those that are tried to narrow another */

	/* An earlier one with the same effect runs for both; or itself. */
	struct candidate *same_as;
	/* These two are the same_as's. */
	struct trial trial; /* without its output */
	struct group *group; /* NULL if the run was no result */
};

typedef ARRAY(struct candidate *) candidate_list;

/* Append a candidate for @mode, with no name. */
struct candidate *candidate_add(candidate_list *list, const struct mode *mode);

/*
 * The platforms in the comma-separated @names, or every platform and main
 * setting if @all; or else the usual ones, or @common if that has settings.
 * Each gets the settings in @common.
 */
int candidates_choose(candidate_list *list, const char *names, bool all,
		      const struct mode *common, struct error *error);
void candidates_free(candidate_list *list);

/* Whether @mode names anything but its scope. */
bool mode_has_settings(const struct mode *mode);

#endif
