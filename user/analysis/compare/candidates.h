/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_COMPARE_CANDIDATES_H
#define FPMODE_ANALYSIS_COMPARE_CANDIDATES_H

#include "analysis/trial/trial.h"

/* A mode that `compare` tries. */
struct contender {
	char *name; /* a platform's, or the options */
	struct mode mode;
	struct plan plan; /* if it has one on this machine */
	bool resolves;
	bool required; /* the comparison is incomplete without it */
	/* A binary does not show all that it applies to, so try parts too. */
	bool ambiguous;
	bool listed; /* false for those that are tried to narrow another */

	/* An earlier one with the same effect runs for both; or itself. */
	struct contender *runner;
	/* These two are the runner's. */
	struct trial trial; /* without its output */
	struct group *group; /* NULL if the run was no result */
};

typedef ARRAY(struct contender *) contender_list;

/* Append a contender for @mode, with no name. */
struct contender *contender_add(contender_list *list, const struct mode *mode);

/*
 * The platforms in the comma-separated @names, or every platform and main
 * setting if @all; or else the usual ones, or @common if that has settings.
 * Each gets the settings in @common.
 */
int contenders_choose(contender_list *list, const char *names, bool all,
		      const struct mode *common, struct error *error);
void contenders_free(contender_list *list);

/* Whether @mode names anything but its scope. */
bool mode_has_settings(const struct mode *mode);

#endif
