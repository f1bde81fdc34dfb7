// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints where two outputs differ, as text and as JSON. */
#include <inttypes.h>

#include "base/util.h"
#include "cli/experiment.h"

/* Up to here a double holds every whole number. */
#define EXACT_COUNT_MAX 0x1p53
#define TESTS_SHOWN 10
#define SIDE_NAME_MAX 24
#define DOTS "..."

static const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

static const char *stream_name(enum stream stream)
{
	return files_stream_name(&experiment.files, stream);
}

static const char *text_of(const struct spot *spot, int side)
{
	return spot->has_text[side] ? spot->excerpt[side].text : NULL;
}

static size_t character_start(const char *text, size_t offset)
{
	while (offset && (text[offset] & 0xc0) == 0x80)
		offset--;
	return offset;
}

/* Print what fits of it around its focus, and give the column of that. */
static int print_excerpt(const struct excerpt *excerpt, int column)
{
	char *before CLEANUP_FREE =
		must(strndup(excerpt->text, excerpt->focus));
	char *head CLEANUP_FREE = text_visible(before);
	char *text CLEANUP_FREE = text_visible(excerpt->text);
	size_t room = LINE_COLUMNS - column, length = strlen(text);
	size_t focus = MIN(strlen(head), length), start = 0, end = length;

	if (length > room && focus > room / 2) {
		room -= strlen(DOTS);
		start = MIN(focus - room / 2, length - room);
		while ((text[start] & 0xc0) == 0x80)
			start++;
		column += printf(DOTS);
	}
	if (length - start > room)
		end = character_start(text, start + room - strlen(DOTS));
	printf("%.*s%s\n", (int)(end - start), text + start,
	       end < length ? DOTS : "");
	return column + (int)(focus - start);
}

static void print_sides(const struct spot *spot, const char *const names[2])
{
	int width = (int)MIN(MAX(strlen(names[0]), strlen(names[1])),
			     SIDE_NAME_MAX);
	int focus = 0;

	for (int i = 0; i < 2; i++) {
		char *name CLEANUP_FREE = text_visible(names[i]);
		int column = printf("    %-*.*s  ", width, width, name);

		if (spot->has_text[i])
			focus = print_excerpt(&spot->excerpt[i], column);
		else
			puts("(no such line)");
	}
	if (spot->follows_another)
		printf("%*s^\n", focus, "");
}

/* ", by 1 ULP of a double (relative 1.4e-16)", or nothing. */
static void write_distance(FILE *stream, const struct spot *spot)
{
	const struct distance *distance = &spot->distance;

	if (!spot->numbers || !(distance->steps > 0))
		return;
	if (!strcmp(distance->type, "integer")) {
		fprintf(stream,
			distance->rounded ? ", by about %.2g" : ", by %.0f",
			distance->steps);
	} else {
		fprintf(stream, ", by %s", distance->rounded ? "about " : "");
		fprintf(stream, distance->steps < 1e6 ? "%.0f" : "%.2g",
			distance->steps);
		fprintf(stream, " ULP%s of a %s", plural(distance->steps),
			distance->type);
	}
	fprintf(stream, " (relative %.2g)", distance->relative);
}

static void print_spot(const struct spot *spot, const char *verb,
		       bool with_distance, const char *const names[2])
{
	char *text CLEANUP_FREE = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	fprintf(stream, "%s %" PRIu64, spot->is_raw ? "number" : "line",
		spot->line);
	if (spot->stream != STREAM_OUT)
		fprintf(stream, " of %s", stream_name(spot->stream));
	fprintf(stream, " %s", verb);
	if (with_distance)
		write_distance(stream, spot);
	fclose(stream);
	print_wrapped("  ", "%s:", (char *)must(text));
	print_sides(spot, names);
}

static void print_bytes(const struct difference *difference)
{
	const struct byte_difference *bytes = &difference->bytes;
	enum stream stream = difference->first.stream;

	print_wrapped("  ",
		      "%s is binary: %" PRIu64 " of %" PRIu64
		      " bytes differ, from offset %" PRIu64,
		      stream_name(stream), bytes->count,
		      MIN(bytes->size[0], bytes->size[1]), bytes->first);
	if (bytes->size[0] != bytes->size[1])
		printf("  its size changes from %" PRIu64 " to %" PRIu64 "\n",
		       bytes->size[0], bytes->size[1]);
	if (stream != STREAM_ERR)
		print_wrapped(
			"  ",
			"to compare it as raw numbers, give --file=%s:f32 or :f64",
			stream == STREAM_OUT ? "-" : stream_name(stream));
}

static void print_lines(const struct difference *difference,
			const char *const names[2])
{
	const struct spot *first = &difference->first;
	const struct spot *worst = &difference->worst;
	bool is_first = worst->line == first->line &&
			worst->stream == first->stream;

	if (difference->lines == 1 || !worst->line) {
		print_spot(is_first ? worst : first, "differs",
			   difference->lines == 1, names);
	} else if (is_first) {
		print_spot(worst, "differs first and most", true, names);
	} else {
		print_spot(first, "differs first", false, names);
		print_spot(worst, "differs most", true, names);
	}
	if (difference->lines > 1)
		printf("  %" PRIu64 " %s differ in all\n", difference->lines,
		       first->is_raw ? "numbers" : "lines");
}

void print_tests(const text_list *names, const char *verb, const char *rest)
{
	if (!names->count)
		return;
	printf("  %zu test%s %s%s%s:\n", names->count,
	       plural((double)names->count), verb, names->count == 1 ? "s" : "",
	       rest);
	for (size_t i = 0; i < MIN(names->count, TESTS_SHOWN); i++)
		print_line(stdout, "    %s", names->items[i]);
	if (names->count > TESTS_SHOWN)
		printf("    and %zu more, which --json lists\n",
		       names->count - TESTS_SHOWN);
}

void print_difference(const struct difference *difference, const char *first,
		      const char *second)
{
	const struct check_result *check = &difference->check;
	const char *const names[2] = { first, second };

	if (difference->checks_differ)
		print_wrapped("  ", "the check %s (exit %d)%s%s",
			      check->status ? "fails" : "passes", check->status,
			      *check->words ? ": " : "", check->words);
	if (difference->tests) {
		print_tests(&difference->tests->failing, "newly fail", "");
		print_tests(&difference->tests->passing, "no longer fail", "");
	}
	if (difference->ends_differ)
		print_wrapped("  ", "%s, where %s has %s", difference->end[1],
			      first, difference->end[0]);
	/* A failure's lines put the rest of a log out of step. */
	if (difference->tests || !difference->lines)
		return;
	if (difference->is_binary)
		print_bytes(difference);
	else
		print_lines(difference, names);
}

static json_t *json_distance(const struct spot *spot)
{
	const struct distance *distance = &spot->distance;

	if (!spot->numbers || !distance->type)
		return json_null();
	return json_of({ "type", json_string(distance->type) },
		       { "ulps", distance->steps < EXACT_COUNT_MAX ?
					 json_integer(distance->steps) :
					 json_real(distance->steps) },
		       { "exact", json_boolean(!distance->rounded) },
		       { "relative", json_real(distance->relative) });
}

static json_t *json_pair(const char *first, const char *second)
{
	return json_pack("[oo]", json_text(first), json_text(second));
}

json_t *json_stream(enum stream stream)
{
	static const char *const names[] = { "stdout", "stderr", "file" };

	return json_string(names[MIN(stream, STREAM_FILES)]);
}

json_t *json_file(enum stream stream)
{
	return json_if(stream >= STREAM_FILES, json_text(stream_name(stream)));
}

static json_t *json_spot(const struct spot *spot)
{
	if (!spot->line)
		return json_null();
	return json_of({ "stream", json_stream(spot->stream) },
		       { "file", json_file(spot->stream) },
		       { "line", json_integer(spot->line) },
		       { "text",
			 json_pair(text_of(spot, 0), text_of(spot, 1)) },
		       { "numbers",
			 json_if(spot->numbers,
				 json_pair(spot->number[0], spot->number[1])) },
		       { "distance", json_distance(spot) });
}

static json_t *json_bytes(const struct byte_difference *bytes)
{
	return json_of({ "differing", json_integer(bytes->count) },
		       { "first", json_integer(bytes->first) },
		       { "sizes", json_pack("[II]", (json_int_t)bytes->size[0],
					    (json_int_t)bytes->size[1]) });
}

json_t *json_difference(const struct difference *difference)
{
	const struct test_changes *tests = difference->tests;
	const struct check_result *check = &difference->check;

	if (!difference->lines && !difference_fails_otherwise(difference))
		return json_null();
	return json_of(
		{ "ends",
		  json_if(difference->ends_differ,
			  json_pair(difference->end[0], difference->end[1])) },
		{ "lines", json_integer(difference->lines) },
		{ "first", json_spot(&difference->first) },
		{ "worst", json_spot(&difference->worst) },
		{ "bytes", json_if(difference->is_binary,
				   json_bytes(&difference->bytes)) },
		{ "tests",
		  json_if(tests,
			  json_of({ "failing", json_texts(&tests->failing) },
				  { "passing", json_texts(&tests->passing) })) },
		{ "check",
		  json_if(difference->checks_differ,
			  json_of({ "status", json_integer(check->status) },
				  { "text", json_text(check->words) })) });
}
