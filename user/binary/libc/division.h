/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LIBC_DIVISION_H
#define FPMODE_BINARY_LIBC_DIVISION_H

/* What the files that divide a static program from its C library share. */
#include "binary/elf/symbols.h"
#include "binary/elf/walk.h"

/* What the C library's start-up code says. The addresses may be zero. */
struct entry_point {
	bool is_glibc;
	bool is_recent_glibc; /* 2.34 or later */
	uint64_t main;
	uint64_t libc_start_main;
};

struct division {
	const struct binary *binary;
	function_list *functions;
	struct entry_point entry;
	symbol_list symbols; /* empty if the file is stripped */
	/* __libc_start_main(), which is linked ahead of nearly all of libc.a. */
	struct function *start;
	const struct function *last; /* of the body of libc.a */
	ARRAY(struct function *) resolvers; /* of ifuncs */
	bool has_resolvers; /* also if they lie in no known function */
	ARRAY(struct function *) pending; /* marked, but not yet followed */
	bool is_by_mold;
	int error;
};

static inline bool is_marked(const struct function *function)
{
	return function->flags & (FUNCTION_C_LIBRARY | FUNCTION_GO);
}

/* entry.c */
struct entry_point entry_read(const struct binary *binary);

/* division.c */
int divide_static(const struct binary *binary, function_list *functions);
/* Set FUNCTION_C_LIBRARY. @function may be NULL. */
void division_mark(struct division *division, struct function *function);
/* Also mark all that the newly marked refer to, from @floor upwards. */
void division_follow(struct division *division, uint64_t floor);

/* The function whose first byte an instruction refers to in any way, or NULL. */
struct function *division_named(const struct division *division,
				const struct walk *walk);

/* resolvers.c */
void find_resolvers(struct division *division);
void mark_resolvers_by_name(struct division *division);
void mark_resolvers_by_code(struct division *division);
void mark_doubtful_resolvers(struct division *division);

/* names.c */
bool is_reserved_name(const char *name);
void mark_by_names(struct division *division);

/* stripped.c */
void mark_stripped(struct division *division);

#endif
