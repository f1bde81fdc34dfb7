/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_FORMATS_H
#define FPMODE_CLI_PRINT_FORMATS_H

#include <jansson.h>
#include <stdbool.h>

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_SVG,
	FORMAT_COUNT,
};

/* A command's report in each format that it has. These print to stdout. */
struct printers {
	void (*of[FORMAT_COUNT])(void);
};

extern bool formats_wanted[FORMAT_COUNT];
void formats_add_file(const char *path);

/* clang-format off */
#define OPTION_CSV(help) \
	{ "csv", 0, NULL, help, .flag = &formats_wanted[FORMAT_CSV] }
#define OPTION_SVG \
	{ "svg", 0, NULL, "print a chart", .flag = &formats_wanted[FORMAT_SVG] }
#define OPTION_OUTPUT(suffixes) \
	{ "output", 'o', "FILE", \
	  "also write a " suffixes " file; may be repeated", \
	  .take = formats_add_file }
/* clang-format on */

/*
 * Die if the options ask for what cannot be written, so call it before measuring.
 * It changes no file, and gives the format of standard output.
 */
enum format formats_check(const struct printers *printers);

/* Standard output and every file, or as many as can be; then die if one failed. */
void formats_print(const struct printers *printers);

/* Die unless @path could be written, without touching it. */
void check_writable(const char *path);

/* Print objects that have the same keys as CSV, and free them. */
void csv_print(json_t *records);

#endif
