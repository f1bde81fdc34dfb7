/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_GO_LINES_H
#define FPMODE_BINARY_SOURCE_GO_LINES_H

/* `go test` and `go run` leave out DWARF, but the runtime's table has lines. */
#include "binary/source/go_table.h"

/* Consecutive instructions from one line. The strings are the binary's. */
struct go_row {
	uint64_t start;
	uint64_t end;
	const char *file;
	int line;
	const char *function; /* the outermost, if the line was inlined */
	uint64_t function_start;
};

bool go_row_at(const struct go_table *table, uint64_t address,
	       struct go_row *row);

/* Call @visit for every row, until it returns other than zero. */
int go_for_each_row(const struct go_table *table,
		    int (*visit)(const struct go_row *row, void *context),
		    void *context);

#endif
