/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_SOURCE_H
#define FPMODE_BINARY_SOURCE_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/*
 * What an ELF file, or its separate debug file, says about its source code.
 * Addresses are as linked. Nothing is ever fetched from the network.
 */
struct source;

/*
 * The file at @path, beside which its debug file may lie, or without a @path the
 * one that is open at @open_fd. NULL if it cannot be read. A file without debug
 * information opens too, and gives only symbols.
 */
struct source *source_open(int open_fd, const char *path);
void source_close(struct source *source);

struct source_frame {
	char *function; /* demangled; NULL if unknown */
	char *file; /* NULL if unknown */
	int line;
};

struct source_location {
	/* The code itself, then each call that inlined it. Never empty. */
	ARRAY(struct source_frame) frames;
	char *symbol; /* that holds the address, demangled; or NULL */
	uint64_t offset; /* from the symbol */
};

/* Where an address is looked up, @source may be NULL, and then tells nothing. */

/* Fails only for lack of memory. */
int source_locate(struct source *source, uint64_t address,
		  struct source_location *location);
void source_location_free(struct source_location *location);

/* An order in which two are equal if their lines and inlined calls are. */
int source_location_compare(const struct source_location *a,
			    const struct source_location *b);

/*
 * Only the innermost line, which is quicker; zero if there is none.
 * *@file is as recorded, perhaps relative, and lasts as long as @source.
 */
int source_line(struct source *source, uint64_t address, const char **file);

/* That line above its column, 32 bits each; zero unless both are known. */
uint64_t source_position(struct source *source, uint64_t address);

/*
 * Which of the operations that give @operation its operands comes first in the
 * source: negative for @left, positive for @right, and zero if it is not recorded.
 */
int source_operand_order(struct source *source, uint64_t operation,
			 uint64_t left, uint64_t right);

/* Whether @first is on an earlier line of the innermost function that has both. */
bool source_line_precedes(struct source *source, uint64_t first,
			  uint64_t second);

struct source_range {
	uint64_t start;
	uint64_t end; /* one past the last byte */
};

/* In no order, and they may overlap. */
typedef ARRAY(struct source_range) source_ranges;

/*
 * Append the code of a line, with that of the calls inlined there. @file is a
 * path or its last parts: "a.c", "src/a.c".
 */
int source_find_line(struct source *source, const char *file, int line,
		     source_ranges *ranges);

/*
 * Append the code of the functions that the debug information names as the
 * glob @pattern does, inlined copies too: "f", "space::f" or "_ZN5space1fEv".
 */
int source_find_function(struct source *source, const char *pattern,
			 source_ranges *ranges);

/* A C++ or Rust name without parameters, or else a copy of @symbol. */
char *source_demangle(const char *symbol);

/* @file as compiled in @folder, which may be NULL; without "." and "..". */
char *source_path(const char *folder, const char *file);

/* Whether that is the file meant by @wanted, itself from source_path(). */
bool source_path_is(const char *folder, const char *file, const char *wanted);

/* A line of a source file, or NULL. The caller frees it. */
char *source_whole_line(const char *file, int line);
/* The same without its indent, and shortened for display. */
char *source_text(const char *file, int line);

#endif
