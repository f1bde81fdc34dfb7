// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints where two outputs differ, as text and as JSON. */
#include <inttypes.h>

#include "base/util.h"
#include "cli/experiment.h"

/* Up to here a double holds every whole number. */
#define EXACT_COUNT_MAX 0x1p53

static void print_distance(const struct distance *distance)
{
	if (!strcmp(distance->type, "integer")) {
		printf(", by %.0f", distance->steps);
		return;
	}
	printf(", by %s", distance->rounded ? "about " : "");
	printf(distance->steps < 1e6 ? "%.0f" : "%.2g", distance->steps);
	printf(" ULP%s of a %s", distance->steps == 1 ? "" : "s",
	       distance->type);
}

static const char *text_of(const struct difference *difference, int side)
{
	return difference->has_text[side] ? difference->text[side] : NULL;
}

void print_difference(const struct difference *difference, const char *first,
		      const char *second)
{
	const char *names[2] = { first, second };
	int width = (int)MAX(strlen(first), strlen(second));

	if (difference->ends_differ)
		printf("  %s, where %s has %s\n", difference->end[1], first,
		       difference->end[0]);
	if (!difference->lines)
		return;
	printf("  line %" PRIu64 "%s differs", difference->line,
	       difference->stream == STREAM_ERR ? " of standard error" : "");
	if (difference->numbers && difference->distance.steps > 0)
		print_distance(&difference->distance);
	if (difference->lines > 1)
		printf(" (%" PRIu64 " lines in all)", difference->lines);
	puts(":");
	for (int i = 0; i < 2; i++)
		print_line(stdout, "    %-*s  %s", width, names[i],
			   text_of(difference, i) ?: "(no such line)");
}

static json_t *json_distance(const struct difference *difference)
{
	const struct distance *distance = &difference->distance;

	if (!difference->numbers || !distance->type)
		return json_null();
	return json_of({ "type", json_string(distance->type) },
		       { "ulps", distance->steps < EXACT_COUNT_MAX ?
					 json_integer(distance->steps) :
					 json_real(distance->steps) },
		       { "exact", json_boolean(!distance->rounded) });
}

static json_t *json_pair(const char *first, const char *second)
{
	return json_pack("[oo]", json_text(first), json_text(second));
}

static json_t *json_first_line(const struct difference *difference)
{
	static const char *const streams[STREAM_COUNT] = { "stdout", "stderr" };

	if (!difference->lines)
		return json_null();
	return json_of({ "stream", json_string(streams[difference->stream]) },
		       { "line", json_integer(difference->line) },
		       { "text", json_pair(text_of(difference, 0),
					   text_of(difference, 1)) },
		       { "distance", json_distance(difference) });
}

json_t *json_difference(const struct difference *difference)
{
	if (!difference->lines && !difference->ends_differ)
		return json_null();
	return json_of({ "ends", json_if(difference->ends_differ,
					 json_pair(difference->end[0],
						   difference->end[1])) },
		       { "lines", json_integer(difference->lines) },
		       { "first", json_first_line(difference) });
}
