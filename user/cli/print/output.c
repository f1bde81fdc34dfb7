// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tables, JSON and lines of text, with what every command needs of them. */
#include <limits.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"
#include "cli/print/output.h"

#define ERASE_LINE "\r\033[K"
#define CAVEATS_RECALLED 100

static bool progress_shown;
static text_list caveats;

static char *format_list(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

struct text_table table_create(const struct column *columns)
{
	struct text_table table = { .scols = must(scols_new_table()) };

	for (; columns->title; columns++)
		must(scols_table_new_column(table.scols, columns->title, 0,
					    columns->flags));
	return table;
}

void table_cell(struct text_table *table, const char *format, ...)
{
	size_t column = table->cells++ % scols_table_get_ncols(table->scols);
	va_list args;

	if (!column)
		table->row = must(scols_table_new_line(table->scols, NULL));
	va_start(args, format);
	must_succeed(scols_line_refer_data(table->row, column,
					   format_list(format, args)));
	va_end(args);
}

void table_print(struct text_table *table, FILE *stream)
{
	/* The library would otherwise fit even a file to the terminal. */
	if (!isatty(fileno(stream)))
		scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
	scols_table_set_stream(table->scols, stream);
	must_succeed(scols_print_table(table->scols));
	scols_unref_table(table->scols);
}

char *text_visible(const char *text)
{
	char *copy CLEANUP_FREE = must(strdup(text));

	for (char *tab = copy; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return must(text_printable(copy, false));
}

/* Write at most @width bytes of @text, and free it. */
static void write_visibly(FILE *stream, char *text, int width)
{
	char *printable CLEANUP_FREE = text_visible(text);

	fprintf(stream, "%.*s", width, printable);
	free(text);
}

void print_text(const char *text)
{
	write_visibly(stdout, must(strdup(text)), INT_MAX);
}

void print_line(FILE *stream, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_visibly(stream, format_list(format, args), INT_MAX);
	va_end(args);
	fputc('\n', stream);
}

void write_wrapped(FILE *stream, const char *prefix, const char *format, ...)
{
	char *raw CLEANUP_FREE = NULL, *text CLEANUP_FREE = NULL;
	int indent = fprintf(stream, "%s", prefix);
	size_t room = LINE_COLUMNS - indent;
	const char *rest, *end;
	va_list args;

	va_start(args, format);
	raw = format_list(format, args);
	va_end(args);
	text = text_visible(raw);
	rest = text;
	while (strlen(rest) > room &&
	       (end = memrchr(rest, ' ', room + 1) ?: strchr(rest, ' '))) {
		fprintf(stream, "%.*s\n%*s", (int)(end - rest), rest, indent,
			"");
		rest = end + 1;
	}
	fprintf(stream, "%s\n", rest);
}

void caveat(const char *format, ...)
{
	char *text CLEANUP_FREE = NULL;
	va_list args;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	/* Repeats come from the few modes of one command, so they lie close. */
	for (size_t i = 1; i <= MIN(caveats.count, CAVEATS_RECALLED); i++)
		if (!strcmp(caveats.items[caveats.count - i], text))
			return;
	must_succeed(text_list_add(&caveats, "%s", text));
}

void print_caveats(const char *prefix)
{
	array_for_each(text, &caveats)
		print_wrapped(prefix, "%s", *text);
}

void progress_show(const char *format, ...)
{
	struct winsize size = {};
	va_list args;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) ||
	    !strcmp(getenv("TERM") ?: "", "dumb"))
		return;
	fputs(ERASE_LINE, stderr);
	va_start(args, format);
	write_visibly(stderr, format_list(format, args),
		      (size.ws_col ?: 80) - 1);
	va_end(args);
	progress_shown = true;
}

void progress_clear(void)
{
	if (progress_shown)
		fputs(ERASE_LINE, stderr);
	progress_shown = false;
}

json_t *json_text(const char *text)
{
	char *valid CLEANUP_FREE = NULL;

	if (!text)
		return json_null();
	valid = must(text_printable(text, true));
	return must(json_string(valid));
}

json_t *json_take_text(char *text)
{
	json_t *value = json_text(text);

	free(text);
	return value;
}

/* jansson fails these for a NULL, so a lack of memory before ends up here. */
void json_put(json_t *object, const char *key, json_t *value)
{
	must_succeed(json_object_set_new(object, key, value));
}

json_t *json_members(const struct json_member *members)
{
	json_t *object = json_object();

	for (; members->key; members++)
		json_put(object, members->key, members->value);
	return object;
}

void json_add(json_t *array, json_t *value)
{
	must_succeed(json_array_append_new(array, value));
}

json_t *json_mode(const struct mode *mode)
{
	return json_take_text(must(mode_format(mode)));
}

json_t *json_registers(const struct fp_state *state)
{
	json_t *value = json_object();

	for_each_register(r)
		if (register_table[r].arch == HOST_ARCH)
			json_put(value, register_table[r].name,
				 json_sprintf("0x%04x", state->control[r]));
	return value;
}

void json_print(json_t *report, enum answer outcome, FILE *stream)
{
	static const char *const outcomes[] = {
		[ANSWER_DONE] = "done",
		[ANSWER_FOUND] = "found",
		[ANSWER_NOT_FOUND] = "not-found",
		[ANSWER_INCONCLUSIVE] = "inconclusive",
	};
	json_t *whole = json_of({ "outcome", json_string(outcomes[outcome]) },
				{ "caveats", json_texts(&caveats) });

	must_succeed(json_object_update_new(whole, must(report)));
	json_dumpf(whole, stream, JSON_INDENT(2));
	fputc('\n', stream);
	json_decref(whole);
}
