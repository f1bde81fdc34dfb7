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

struct text_table {
	struct libscols_table *scols;
	struct libscols_line *row;
	size_t cells; /* so far */
};

/* @columns ends with one that has no title. */
struct text_table table_create(const struct column *columns);

/* Fill the next cell: from left to right, and then in a new row. */
void table_cell(struct text_table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Print the table, with control characters made visible, and free it. */
void table_print(struct text_table *table, FILE *stream);

/* These make control characters visible, since names come from outside. */
void print_text(const char *text);
void print_line(FILE *stream, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define LINE_COLUMNS 80

/* A copy as those would print it. The caller frees it. */
char *text_visible(const char *text);

/* A paragraph after @prefix, whose later lines are indented as far. */
void write_wrapped(FILE *stream, const char *prefix, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define print_wrapped(...) write_wrapped(stdout, __VA_ARGS__)

/* Keep a sentence on why the answer may mislead, unless it is kept already. */
void caveat(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each as a paragraph of its own. */
void print_caveats(const char *prefix);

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

struct json_member {
	const char *key;
	json_t *value;
};

/* json_of({ "key", value }, ...) makes an object that owns the values. */
#define json_of(...) json_members((struct json_member[]){ __VA_ARGS__, {} })
json_t *json_members(const struct json_member *members);

/* Null, without evaluating @value, unless @condition holds. */
#define json_if(condition, value) ((condition) ? (value) : json_null())

/* An array with @value for each @item of an ARRAY. */
#define json_each(item, array, value)           \
	({                                      \
		json_t *list_ = json_array();   \
		array_for_each(item, array)     \
			json_add(list_, value); \
		list_;                          \
	})

#define json_texts(texts) json_each(text_, texts, json_text(*text_))

/* These take over @value. */
void json_put(json_t *object, const char *key, json_t *value);
void json_add(json_t *array, json_t *value);

enum answer {
	ANSWER_DONE, /* for a command that looks for nothing */
	ANSWER_FOUND,
	ANSWER_NOT_FOUND,
	ANSWER_INCONCLUSIVE,
};

/* Print a command's report, with its outcome and the caveats, and free it. */
void json_print(json_t *report, enum answer outcome, FILE *stream);

#endif
