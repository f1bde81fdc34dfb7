/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_PLACES_H
#define FPMODE_ANALYSIS_BISECT_PLACES_H

#include "analysis/bisect/site_log.h"
#include "analysis/bisect/witness.h"
#include "base/text.h"

struct placed_site {
	struct site_id site;
	const struct site_object *object;
	const char *file; /* NULL without line information */
	int line;
	uint64_t callers; /* once refined: a hash of its inlining and callee */
	size_t place; /* NO_PLACE if it is not a candidate */
	bool on; /* whether it is rewritten while it is no candidate */
};

#define NO_PLACE SIZE_MAX

/*
 * The sites of a run, grouped into what a person would call places: source
 * lines, or single instructions where there is no line.
 */
struct places {
	ARRAY(struct placed_site) sites;
	size_t count;
};

/* @objects must outlive @places. The caller frees places->sites. */
int places_init(struct places *places, const site_list *sites,
		site_objects *objects);

/*
 * Keep only the @chosen places as candidates, and tell apart the copies of each
 * that were inlined into different callers, and its calls of different functions.
 * The other sites become @others_on.
 */
int places_refine(struct places *places, const bool *chosen, bool others_on);

/* Make every line a candidate again. */
void places_reset(struct places *places);

/* The sites to rewrite: those of the places whose flag equals @value. */
int places_select(const struct places *places, const bool *chosen, bool value,
		  site_list *sites);

struct product {
	uint64_t address;
	struct source_location location;
};

struct place {
	const char *object; /* its path, which belongs to the run's objects */
	uint64_t address; /* of its first instruction */
	struct source_location location;
	site_list sites;
	uint32_t guesses; /* as in struct changed_site, at any of its sites */
	/* The other lines whose products are fused into its sums. */
	ARRAY(struct product) products;
	text_list calls; /* the maths functions whose results it changes */
	bool is_callee; /* it is that function, and not a call of it */
	struct first_difference first_difference; /* from witness_places() */
	text_list notes; /* on why a fix here may not show */
};

typedef ARRAY(struct place) place_list;

int places_describe(struct places *places, const bool *chosen,
		    place_list *list);
void place_list_free(place_list *list);

#endif
