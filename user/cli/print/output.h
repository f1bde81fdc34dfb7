/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_OUTPUT_H
#define FPMODE_CLI_PRINT_OUTPUT_H

#include <jansson.h>
#include <libsmartcols/libsmartcols.h>
#include <stdio.h>

#include "mode/mode.h"

/* All of these die for lack of memory. */

struct column {
	const char *title;
	int flags; /* SCOLS_FL_RIGHT, SCOLS_FL_WRAP, ... */
};

/* @columns ends with one that has no title. */
struct libscols_table *table_create(const struct column *columns);
struct libscols_line *table_add_row(struct libscols_table *table);
void table_cell(struct libscols_line *row, size_t column, const char *format,
		...) __attribute__((format(printf, 3, 4)));

/* Print the table, with control characters made visible, and free it. */
void table_print(struct libscols_table *table, FILE *stream);

/* These make control characters visible, since names come from outside. */
void print_text(const char *text);
void print_line(FILE *stream, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* If standard error is a terminal: a line that the next one replaces. */
void progress_show(const char *format, ...)
	__attribute__((format(printf, 1, 2)));
void progress_clear(void);

/* A name from outside as a JSON string, whatever its bytes; null for NULL. */
json_t *json_text(const char *text);

/* The same, and free @text. */
json_t *json_take_text(char *text);

/* The options that would set @mode. */
json_t *json_mode(const struct mode *mode);

/* This architecture's control registers, by name. */
json_t *json_registers(const struct fp_state *state);

/* These take over @value. */
void json_put(json_t *object, const char *key, json_t *value);
void json_add(json_t *array, json_t *value);

/* Print @value and a newline, and free it. */
void json_print(json_t *value, FILE *stream);

#endif
