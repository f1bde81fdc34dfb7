// SPDX-License-Identifier: LGPL-2.1-or-later
/* Measures how far a printed line is from a line of the report. */
#include <math.h>

#include "analysis/report/line_distance.h"
#include "base/hash.h"
#include "base/util.h"

/* A lone field shorter than this turns up inside other lines by chance. */
#define TELLING_LENGTH 6

static double value_of(const struct token *token)
{
	char text[NUMBER_TEXT_MAX];

	return token_number(token, text) ? strtod(text, NULL) : NAN;
}

int fields_split(struct fields *fields, const struct line *line, uint64_t noisy,
		 double seconds)
{
	struct tokens tokens = tokens_of(line);
	struct token token;

	fields->line = *line;
	fields->list.count = fields->summary = 0;
	while (tokens_next(&tokens, &token)) {
		struct line_field *field = array_push(&fields->list);

		if (!field)
			return -ENOMEM;
		field->token = token;
		field->hash = token_hash(&token);
		field->value = value_of(&token);
		field->step = token_step(&token);
		if (noisy == NOISE_WHOLE_LINE)
			field->wild = token.kind == TOKEN_CODE;
		else if (token_is_value(&token))
			field->wild = noisy & noise_bit(&token) ||
				      token_is_timing(&token, tokens, seconds);
		if (!token_is_value(&token))
			fields->summary |= 1ULL << (field->hash % 64);
	}
	return 0;
}

/* Two lines that are being compared. */
struct fitting {
	const struct fields *expected, *printed;
	const struct noise *noise;
	struct line_distance *result;
};

/* Zero is never taken for a rounded number: it is what many a report is about. */
static bool is_rounding(const struct line_field *expected,
			const struct line_field *printed)
{
	if (!printed->step || expected->step <= printed->step ||
	    expected->value == 0)
		return false;
	/* Half of the last digit, and a little for the doubles' own rounding. */
	return fabs(expected->value - printed->value) <= expected->step * 0.501;
}

static bool fits(const struct fitting *f, const struct line_field *expected,
		 const struct line_field *printed)
{
	if (expected->hash == printed->hash)
		return true;
	if (!token_is_value(&expected->token))
		return false;
	if (printed->wild ||
	    noise_tolerates(f->noise, &expected->token, &printed->token))
		return true;
	if (!is_rounding(expected, printed))
		return false;
	f->result->is_rounded |= expected->value != printed->value;
	return true;
}

/* Up to 1, on a scale of the bits that they do not share. A NaN gives 1. */
static double gap_between(double x, double y)
{
	double gap = 1 + log2(fabs(x - y) / (fabs(x) + fabs(y))) / 64;

	return gap < 1 ? MAX(gap, 0) : 1;
}

static void compare_in_step(const struct fitting *f)
{
	const struct fields *expected = f->expected, *printed = f->printed;
	struct line_distance *result = f->result;

	for (size_t i = 0; i < expected->list.count; i++) {
		const struct line_field *a = &expected->list.items[i];
		const struct line_field *b = &printed->list.items[i];

		if (fits(f, a, b))
			continue;
		if (!result->fields++) {
			result->first[0] = a->token;
			result->first[1] = b->token;
		}
		/* Another value is always nearer than another word. */
		if (token_is_value(&a->token) && token_is_value(&b->token))
			result->gap += gap_between(a->value, b->value) / 2;
		else
			result->gap += 1;
		result->hash = hash_word(result->hash + i, b->hash);
	}
}

static size_t common_run(const struct fitting *f,
			 const struct line_field *expected,
			 const struct line_field *printed, size_t count,
			 int step)
{
	size_t length = 0;

	while (length < count && fits(f, expected + (ptrdiff_t)length * step,
				      printed + (ptrdiff_t)length * step))
		length++;
	return length;
}

/* People paste the part of a line that matters. */
static bool is_part(const struct fitting *f)
{
	const struct fields *expected = f->expected, *printed = f->printed;
	const struct line_field *part = expected->list.items;
	size_t count = expected->list.count, misfit = 0;

	if (count == 1 && part->token.length < TELLING_LENGTH)
		return false;
	for (size_t i = 0; i + count <= printed->list.count; i++) {
		const struct line_field *here = printed->list.items + i;

		/* In a long row of zeroes, one field spoils every attempt. */
		if (here->wild || !fits(f, part + misfit, here + misfit))
			continue;
		misfit = common_run(f, part, here, count, 1);
		if (misfit == count)
			return true;
	}
	return false;
}

static void compare_ends(const struct fitting *f)
{
	const struct fields *expected = f->expected, *printed = f->printed;
	struct line_distance *result = f->result;
	const struct line_field *a = expected->list.items,
				*b = printed->list.items;
	size_t n = expected->list.count, m = printed->list.count;
	size_t head = common_run(f, a, b, MIN(n, m), 1);
	size_t tail = common_run(f, a + n - 1, b + m - 1, MIN(n, m) - head, -1);

	result->fields = MAX(n, m) - head - tail;
	result->gap = (double)result->fields;
	for (size_t i = head; i < m - tail; i++)
		result->hash = hash_word(result->hash, b[i].hash);
	result->first[0] = a[MIN(head, n - 1)].token;
	result->first[1] = b[MIN(head, m - 1)].token;
	if (head == MIN(n, m))
		result->first[0].kind = TOKEN_MARK;
}

bool fields_compare(const struct fields *expected, const struct fields *printed,
		    const struct noise *noise, size_t limit,
		    struct line_distance *result)
{
	struct fitting fitting = { expected, printed, noise, result };
	size_t absent =
		__builtin_popcountll(expected->summary & ~printed->summary);

	*result = (struct line_distance){};
	if (!expected->list.count || !printed->list.count || absent > limit)
		return false;
	if (expected->list.count == printed->list.count)
		compare_in_step(&fitting);
	else if (!is_part(&fitting))
		compare_ends(&fitting);
	return true;
}
