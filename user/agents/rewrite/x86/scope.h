/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_X86_SCOPE_H
#define FPMODE_AGENTS_REWRITE_X86_SCOPE_H

#include <limits.h>

#include "binary/elf/binary.h"
#include "binary/source/source.h"
#include "mode/plan.h"

/* What --only, --skip and FPMODE_DUMP come to in one file. Ranges are sorted and apart. */
struct scope {
	bool restricted; /* to @only */
	source_ranges only, skip, dump;
};

/* What lasts from one file to the next. */
struct scope_search {
	const struct plan *plan;
	const char *dump; /* a place, or NULL */
	char directory[PATH_MAX]; /* that relative paths start from */
	/* Which places have been found, by their offset in the list. */
	bool only[NAME_LIST_BYTES], skip[NAME_LIST_BYTES];
};

void scope_search_init(struct scope_search *search, const struct plan *plan);

int scope_read(struct scope *scope, struct scope_search *search,
	       const struct binary *binary);
void scope_free(struct scope *scope);

bool scope_allows(const struct scope *scope, uint64_t address);
/* The same for a call, which a place also takes in by naming its @callee, if any. */
bool scope_allows_call(const struct scope *scope, const struct plan *plan,
		       uint64_t address, const char *callee);
/* Whether one of a scope's lists has any of the @size bytes at @address. */
bool ranges_overlap(const source_ranges *ranges, uint64_t address,
		    uint64_t size);
bool scope_is_empty(const struct scope *scope);

#endif
