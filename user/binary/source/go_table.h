/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_GO_TABLE_H
#define FPMODE_BINARY_SOURCE_GO_TABLE_H

#include "binary/elf/symbols.h"

/* The table is a list of pairs: a function's start, and where its record is. */
struct go_table {
	const struct binary *binary;
	uint64_t count;
	uint64_t pairs;
	uint64_t records; /* what the second of a pair is relative to */
	uint64_t text; /* and the first */
	uint64_t names;
	/* For source lines; zero before Go 1.16. */
	uint64_t units;
	uint64_t files;
	uint64_t values;
	unsigned int pc_step;
	unsigned int field_size;
};

/* Fill in @table from its binary. False if that has none. */
bool go_table_locate(struct go_table *table);

/* Append the functions in the Go runtime's own table, if there is one. */
int go_table_read(const struct binary *binary, symbol_list *symbols);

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

/* A walk over the rows of one function, of the table's @count. */
struct go_walk {
	struct go_row row;
	/* The rest is private. */
	const struct go_table *table;
	uint64_t end;
	uint32_t first_file;
	/* A value that depends on the PC, coded as steps of both. */
	struct go_series {
		uint64_t next;
		uint32_t value;
		uint64_t end; /* the PC up to which it holds */
	} files, lines;
};

struct go_walk go_walk_start(const struct go_table *table, uint64_t function);
bool go_walk_next(struct go_walk *walk);

#endif
