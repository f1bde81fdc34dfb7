/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_COMPARE_CANDIDATES_H
#define FPMODE_ANALYSIS_COMPARE_CANDIDATES_H

#include "analysis/trial/trial.h"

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
