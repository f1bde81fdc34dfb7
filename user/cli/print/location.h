/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_LOCATION_H
#define FPMODE_CLI_PRINT_LOCATION_H

#include "binary/source/source.h"
#include "cli/print/output.h"

/* @path as seen from the working folder, if it is below that. */
const char *short_path(const char *path);

/*
 * The line, function, source text and inlined callers of @address in the file
 * @object; or its symbol and offset. To standard output.
 */
void print_location(const struct source_location *location, const char *object,
		    uint64_t address);

/* The same without the callers, to end a line that is indented. */
void print_line_of(const struct source_location *location, const char *object,
		   uint64_t address);
json_t *json_location(const struct source_location *location,
		      const char *object, uint64_t address);

#endif
