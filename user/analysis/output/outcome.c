// SPDX-License-Identifier: LGPL-2.1-or-later
/* Compares two runs: how they ended, and what they printed. */
#include "analysis/output/outcome.h"

struct pairing {
	const struct trial *run[2];
	const struct noise *noise;
	enum stream stream;
	struct line line[2];
	struct token token[2]; /* the first that differ */
};

/* For lines whose bytes differ. */
static bool differ_beyond_noise(struct pairing *c)
{
	struct tokens a = tokens_of(&c->line[0]), b = tokens_of(&c->line[1]);
	struct token *x = &c->token[0], *y = &c->token[1];
	uint64_t noisy = 0;
	bool forgiven = false;

	if (c->line[0].text && c->line[1].text)
		noisy = noise_of_line(c->noise, c->stream, &c->line[0]);
	if (noisy == NOISE_WHOLE_LINE)
		return false;
	while (tokens_next(&a, x) | tokens_next(&b, y)) {
		if (token_equal(x, y))
			continue;
		forgiven = token_is_value(x) && token_is_value(y) &&
			   ((noisy & noise_bit(x)) ||
			    (token_is_timing(x, a, c->run[0]->wall) &&
			     token_is_timing(y, b, c->run[1]->wall)));
		if (!forgiven)
			return true;
	}
	/* Blanks alone count, as the output may not be text at all. */
	return !forgiven;
}

void difference_describe(struct difference *difference,
			 const struct line lines[2],
			 const struct token tokens[2])
{
	char number[2][NUMBER_TEXT_MAX];

	for (int i = 0; i < 2; i++) {
		difference->has_text[i] = lines[i].text;
		if (lines[i].text)
			line_excerpt(&lines[i], tokens[i].text - lines[i].text,
				     difference->text[i]);
	}
	difference->numbers = token_number(&tokens[0], number[0]) &&
			      token_number(&tokens[1], number[1]);
	if (difference->numbers)
		difference->distance = number_distance(number[0], number[1]);
}

/* If both runs were stopped, it is no difference that one printed less. */
static bool is_cut_off(const struct pairing *c)
{
	const struct line *shorter =
		&c->line[c->line[1].length < c->line[0].length];

	return trial_was_stopped(c->run[0]) && trial_was_stopped(c->run[1]) &&
	       (!shorter->text || shorter->text[shorter->length - 1] != '\n');
}

/* Without @difference, stops at the first line that differs. */
static int compare_stream(struct pairing *c, struct difference *difference)
{
	struct lines a CLEANUP_LINES = lines_open(c->run[0]->output[c->stream]);
	struct lines b CLEANUP_LINES = lines_open(c->run[1]->output[c->stream]);
	int differs = 0;

	while (noise_next_line(c->noise, &a, &c->line[0]) |
	       noise_next_line(c->noise, &b, &c->line[1])) {
		if (line_equal(&c->line[0], &c->line[1]) || is_cut_off(c) ||
		    !differ_beyond_noise(c))
			continue;
		differs = 1;
		if (!difference)
			break;
		if (difference->lines++)
			continue;
		difference->stream = c->stream;
		difference->line = c->line[0].number;
		difference_describe(difference, c->line, c->token);
	}
	return b.error ?: a.error ?: differs;
}

int outcome_compare(const struct trial *a, const struct trial *b,
		    const struct noise *noise, struct difference *difference)
{
	struct pairing pairing = { .run = { a, b }, .noise = noise };
	int differs = !trial_ends_alike(a, b);

	if (difference) {
		*difference = (struct difference){ .ends_differ = differs };
		trial_end_format(a, difference->end[0]);
		trial_end_format(b, difference->end[1]);
	}
	for_each_stream(stream) {
		pairing.stream = stream;
		if (!differs || (differs > 0 && difference))
			differs = compare_stream(&pairing, difference) ?:
									 differs;
	}
	return differs;
}
