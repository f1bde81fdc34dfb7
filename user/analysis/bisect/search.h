/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_SEARCH_H
#define FPMODE_ANALYSIS_BISECT_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What came of choosing some of the items. */
struct score {
	bool passes;
	double distance; /* from passing; for search_passing() */
	uint64_t hash; /* equal for choices that miss in the same way */
};

/* A search among the subsets of @count items, each an array of flags. */
struct subset_search {
	size_t count;
	int (*try)(const bool *chosen, struct score *score, void *context);
	void *context;
	size_t suspects; /* for showing progress: items not yet cleared */
};

/*
 * Reduce @chosen, which passes while the empty set does not, until it can spare
 * no single item. Takes about log2(count) tries for each item that is kept.
 */
int search_minimise(struct subset_search *search, bool *chosen);

/*
 * Look for a subset that passes, where neither the empty nor the full one does.
 * One if @chosen is now such a subset, zero if @tries were not enough.
 */
int search_passing(struct subset_search *search, const struct score *none,
		   const struct score *all, size_t tries, bool *chosen);

/* The halvings that it takes to single out one of @count. */
unsigned int search_depth(size_t count);

#endif
