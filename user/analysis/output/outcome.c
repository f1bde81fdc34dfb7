// SPDX-License-Identifier: LGPL-2.1-or-later
/* Compares two runs: how they ended, and what they printed. */
#include "analysis/output/outcome.h"

#define BLOCK_BYTES 8192

struct pairing {
	const struct trial *run[2];
	const struct noise *noise;
	struct difference *difference; /* or NULL */
	struct excerpt *timing; /* likewise */
	/* The runners say different things, so their lines are compared too. */
	bool whole_log;
	enum stream stream;
	struct lines lines[2];
	struct line line[2];
	struct token first[2]; /* in those lines, the first that differ */
	struct token worst[2]; /* and the numbers that are furthest apart */
	double relative; /* of those, or negative */
	bool same_words;
};

static bool is_forgiven(const struct pairing *c, const struct token token[2],
			const struct tokens rest[2], uint64_t noisy)
{
	if (!token_is_value(&token[0]) || !token_is_value(&token[1]))
		return false;
	if ((noisy & noise_bit(&token[0])) ||
	    noise_tolerates(c->noise, &token[0], &token[1]))
		return true;
	if (!token_is_timing(&token[0], rest[0], c->run[0]->wall) ||
	    !token_is_timing(&token[1], rest[1], c->run[1]->wall))
		return false;
	if (c->timing && !*c->timing->text)
		line_excerpt(&c->line[1], token[1].text - c->line[1].text,
			     c->timing);
	return true;
}

/* For lines whose bytes differ. */
static bool differ_beyond_noise(struct pairing *c)
{
	struct tokens rest[2] = { tokens_of(&c->line[0]),
				  tokens_of(&c->line[1]) };
	bool forgiven = false, differs = false;
	struct token token[2];
	uint64_t noisy = 0;

	if (c->line[0].text && c->line[1].text)
		noisy = noise_of_line(c->noise, c->stream, &c->line[0]);
	if (noisy == NOISE_WHOLE_LINE)
		return false;
	c->relative = -1;
	c->same_words = true;
	while (tokens_next(&rest[0], &token[0]) |
	       tokens_next(&rest[1], &token[1])) {
		double relative;

		if (token_equal(&token[0], &token[1]))
			continue;
		if (is_forgiven(c, token, rest, noisy)) {
			forgiven = true;
			continue;
		}
		if (!differs)
			memcpy(c->first, token, sizeof(token));
		differs = true;
		c->same_words &= token_is_value(&token[0]) &&
				 token_is_value(&token[1]);
		/* After that, the numbers no longer come in pairs. */
		if (!c->difference ||
		    token_is_value(&token[0]) != token_is_value(&token[1]))
			break;
		relative = tokens_relative(&token[0], &token[1]);
		if (relative > c->relative) {
			c->relative = relative;
			memcpy(c->worst, token, sizeof(token));
		}
	}
	if (!differs)
		memcpy(c->first, token, sizeof(token));
	/* Blanks alone count, as the output may not be text at all. */
	return differs || !forgiven;
}

void spot_describe(struct spot *spot, const struct line lines[2],
		   const struct token tokens[2], unsigned int number_size)
{
	spot->line = lines[0].number;
	spot->is_raw = number_size;
	for (int i = 0; i < 2; i++) {
		spot->has_text[i] = lines[i].text;
		if (lines[i].text)
			line_excerpt(&lines[i], tokens[i].text - lines[i].text,
				     &spot->excerpt[i]);
	}
	spot->numbers = token_number(&tokens[0], spot->number[0]) &&
			token_number(&tokens[1], spot->number[1]);
	if (spot->numbers)
		spot->distance = number_distance(spot->number[0],
						 spot->number[1], number_size);
}

/* If both runs were stopped, it is no difference that one printed less. */
static bool is_cut_off(const struct pairing *c)
{
	const struct line *shorter =
		&c->line[c->line[1].length < c->line[0].length];

	return trial_was_stopped(c->run[0]) && trial_was_stopped(c->run[1]) &&
	       (!shorter->text || shorter->text[shorter->length - 1] != '\n');
}

static bool has_odd_controls(const char *bytes, ssize_t count)
{
	for (ssize_t i = 0; i < count; i++)
		if ((uint8_t)bytes[i] < ' ' && bytes[i] != '\033' &&
		    (bytes[i] < '\a' || bytes[i] > '\r'))
			return true;
	return false;
}

static bool is_binary(const struct pairing *c, int side)
{
	char head[BLOCK_BYTES];

	return has_odd_controls(c->line[side].text,
				(ssize_t)c->line[side].length) ||
	       has_odd_controls(head, pread(c->lines[side].fd, head,
					    sizeof(head), 0));
}

static int compare_bytes(const struct pairing *c, struct byte_difference *bytes)
{
	char block[2][BLOCK_BYTES];
	ssize_t count[2] = { 1, 1 };

	bytes->first = UINT64_MAX;
	for (off_t offset = 0; count[0] || count[1]; offset += BLOCK_BYTES) {
		for (int side = 0; side < 2; side++) {
			count[side] = pread(c->lines[side].fd, block[side],
					    BLOCK_BYTES, offset);
			if (count[side] < 0)
				return last_error();
			bytes->size[side] += count[side];
		}
		for (ssize_t i = 0; i < MIN(count[0], count[1]); i++)
			if (block[0][i] != block[1][i] && !bytes->count++)
				bytes->first = offset + i;
	}
	if (!bytes->count)
		bytes->first = MIN(bytes->size[0], bytes->size[1]);
	return 0;
}

static void note_spot(const struct pairing *c, const struct token tokens[2],
		      struct spot *spot)
{
	spot->stream = c->stream;
	spot->follows_another = tokens[0].text != c->first[0].text;
	spot_describe(spot, c->line, tokens, c->run[0]->number_size[c->stream]);
}

static bool next_lines(struct pairing *c)
{
	typeof(noise_next_line) *next = c->whole_log ? noise_next_line :
						       noise_next_plain_line;

	return next(c->noise, &c->lines[0], &c->line[0]) |
	       next(c->noise, &c->lines[1], &c->line[1]);
}

/*
 * A line that only one run has puts those after it out of step. So if the counts
 * of lines differ, numbers are measured only until the words do.
 */
static int describe_lines(struct pairing *c)
{
	struct difference *difference = c->difference;
	struct spot *worst = &difference->worst, in_step = {};
	bool is_in_step = true, is_uneven = false, binary = false;
	uint64_t before = difference->lines;

	while (next_lines(c)) {
		is_uneven |= !c->line[0].text || !c->line[1].text;
		if (line_equal(&c->line[0], &c->line[1]) || is_cut_off(c) ||
		    !differ_beyond_noise(c))
			continue;
		if (difference->lines == before)
			binary = is_binary(c, 0) || is_binary(c, 1);
		if (!difference->lines++)
			note_spot(c, c->first, &difference->first);
		if (is_in_step && !c->same_words) {
			is_in_step = false;
			in_step = *worst;
		}
		if (!binary && c->relative >= 0 &&
		    (!worst->line || c->relative > worst->distance.relative))
			note_spot(c, c->worst, worst);
	}
	if (is_uneven && !is_in_step)
		*worst = in_step;
	if (binary && !before) {
		difference->is_binary = true;
		return compare_bytes(c, &difference->bytes) ?: 1;
	}
	return difference->lines > before;
}

static int find_a_line(struct pairing *c)
{
	while (next_lines(c))
		if (!line_equal(&c->line[0], &c->line[1]) && !is_cut_off(c) &&
		    differ_beyond_noise(c))
			return 1;
	return 0;
}

static int compare_stream(struct pairing *c)
{
	int result;

	for (int side = 0; side < 2; side++)
		c->lines[side] = lines_open(c->run[side]->output[c->stream]);
	result = c->difference ? describe_lines(c) : find_a_line(c);
	for (int side = 0; side < 2; side++) {
		result = c->lines[side].error ?: result;
		free(c->lines[side].buffer);
	}
	return result;
}

int outcome_compare(const struct trial *a, const struct trial *b,
		    const struct noise *noise, struct difference *difference,
		    struct excerpt *timing)
{
	struct pairing pairing = { .run = { a, b },
				   .noise = noise,
				   .difference = difference,
				   .timing = timing,
				   .whole_log = a->tests.hash !=
						b->tests.hash };
	int differs = !trial_ends_alike(a, b);

	if (difference) {
		*difference = (struct difference){ .ends_differ = differs };
		trial_end_format(a, difference->end[0]);
		trial_end_format(b, difference->end[1]);
	}
	for_each_output(stream, a) {
		pairing.stream = stream;
		if (!differs || (differs > 0 && difference))
			differs = compare_stream(&pairing) ?: differs;
	}
	return differs;
}
