/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_OUTLINE_H
#define FPMODE_BINARY_SOURCE_OUTLINE_H

#include "binary/elf/functions.h"
#include "binary/source/source.h"

/* Where a statement begins. Inlining and unrolling repeat one. */
struct statement_start {
	uint64_t address;
	const char *file;
	uint64_t position; /* as from source_position() */
};

/* A variable is in an x86-64 vector register from @start up to @end. */
struct variable_home {
	uint64_t start, end;
	unsigned int vector;
};

typedef ARRAY(double) named_constants;

/*
 * What the debug information of one function says about its statements and its
 * floating-point variables. Without any, it is empty. Addresses are as linked.
 */
struct outline {
	struct source *source;
	struct compile_unit *unit;
	/* Compilers mark statements only in optimised code. */
	ARRAY(struct statement_start) by_address, by_position;
	ARRAY(struct variable_home) homes;
	named_constants constants;
	bool has_volatile; /* among its own variables */
	/* Where those lie: from the caller's stack pointer for gcc, its own for clang. */
	ARRAY(int64_t) volatile_offsets;
};

/* @source may be NULL. Fails only for lack of memory. */
int outline_read(struct outline *outline, struct source *source,
		 const struct function *function);
void outline_free(struct outline *outline);

/* Names the statement, and the inlined call that it is in. Zero if unknown. */
uint64_t outline_statement(const struct outline *outline, uint64_t address);

/* Does any statement begin after the address @from, and no later than @to? */
bool outline_begins_between(const struct outline *outline, uint64_t from,
			    uint64_t to);

/* Is a variable in the register @vector just before @address? */
bool outline_has_variable(const struct outline *outline, uint64_t address,
			  unsigned int vector);

/* Is @number, or its negative, the value of a variable or a named constant? */
bool outline_names(const struct outline *outline, double number);

#endif
