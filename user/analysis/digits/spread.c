// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Pairs the lines of each sample with the native ones, and sums up how far their
 * numbers stray. The distances are from the native number, whose own error is what
 * the user asks about: it may lie well to one side of all the samples.
 */
#include <libiberty/safe-ctype.h>
#include <math.h>

#include "analysis/digits/spread.h"
#include "base/hash.h"

/* How many lines are searched for the next pair, at most and at least. */
#define SEARCH_MAX 65536
#define SEARCH_MIN 16
#define COUNT_DIGITS_MAX 9
#define DIGITS_PER_NIBBLE 1.2041

struct sample_line {
	uint64_t shape;
	uint32_t partner; /* among the native lines; for others, the next of those */
	bool is_paired;
};

typedef ARRAY(struct sample_line) sample_lines;

bool tokens_next_number(struct tokens *tokens, struct token *token,
			long double *value)
{
	char text[NUMBER_TEXT_MAX];

	while (tokens_next(tokens, token)) {
		if (!token_number(token, text))
			continue;
		if (value)
			*value = strtold(text, NULL);
		return true;
	}
	return false;
}

/* The digits of a number before any exponent. */
struct significand {
	const char *start, *end;
	bool is_hex;
};

static struct significand significand_of(const struct token *token)
{
	const char *at = token->text, *end = at + token->length;
	struct significand digits = {};

	while (at < end && !ISALNUM(*at) && *at != '.')
		at++;
	digits.is_hex = end - at > 2 && *at == '0' && TOLOWER(at[1]) == 'x';
	digits.start = at += digits.is_hex ? 2 : 0;
	while (at < end &&
	       (*at == '.' || (digits.is_hex ? ISXDIGIT(*at) : ISDIGIT(*at))))
		at++;
	digits.end = at;
	return digits;
}

/* Go past leading zeros, and then @count digits and any point that follows them. */
static const char *skip_significant(struct significand digits, size_t count)
{
	const char *at = digits.start;

	while (at + 1 < digits.end && (*at == '0' || *at == '.'))
		at++;
	for (; at < digits.end && (count || *at == '.'); at++)
		count -= *at != '.';
	return at;
}

static uint8_t printed_digits(const struct token *token)
{
	struct significand digits = significand_of(token);
	const char *first = skip_significant(digits, 0);
	size_t count =
		digits.end - first - !!memchr(first, '.', digits.end - first);

	return digits.is_hex ? (uint8_t)(count * DIGITS_PER_NIBBLE) : count;
}

/* Such as a number of iterations, which only a branch can change. */
static bool is_count(const struct token *token)
{
	for (size_t i = 0; i < token->length; i++)
		if (!ISDIGIT(token->text[i]))
			return false;
	return token->length <= COUNT_DIGITS_MAX;
}

/* Like line_shape(), but a word with digits is a word. */
static uint64_t shape_of(const struct noise *noise, const struct line *line)
{
	uint64_t varying = noise_of_shape(noise, line), shape = 0;
	struct tokens tokens = tokens_of(line);
	struct token token;

	if (varying)
		return line_shape(line);
	while (tokens_next(&tokens, &token))
		shape = hash_bytes(shape, token.text,
				   token.kind == TOKEN_NUMBER ? 0 :
								token.length);
	return shape;
}

static int add_native_numbers(struct spread *spread, const struct line *line,
			      uint64_t varying, double seconds)
{
	struct tokens tokens = tokens_of(line);
	struct token token;
	long double value;

	while (tokens_next_number(&tokens, &token, &value)) {
		struct spread_number number = {
			.native = value,
			.printed = printed_digits(&token),
			.is_count = is_count(&token),
			.varies_natively =
				varying & noise_bit(&token) ||
				token_is_timing(&token, tokens, seconds),
		};

		if (array_append(&spread->numbers, number))
			return -ENOMEM;
	}
	return 0;
}

int spread_init(struct spread *spread, const struct noise *noise,
		const struct trial *native, enum stream stream)
{
	struct lines lines CLEANUP_LINES = lines_open(native->output[stream]);
	struct line line;
	int ret = 0;

	while (!ret && noise_next_line(noise, &lines, &line)) {
		uint64_t varying = noise_of_line(noise, stream, &line);
		struct spread_line new = {
			.offset = line.offset,
			.shape = varying ? line_shape(&line) :
					   shape_of(noise, &line),
			.first_number = spread->numbers.count,
			.varies_natively = varying == NOISE_WHOLE_LINE,
		};

		if (MAX(spread->lines.count, spread->numbers.count) >
		    SPREAD_ITEMS_MAX)
			return -E2BIG;
		ret = array_append(&spread->lines, new) ?:
			      add_native_numbers(spread, &line, varying,
						 native->wall);
	}
	return ret		   ?:
		       lines.error ?:
				     array_append(&spread->lines,
						  (struct spread_line){
							  .offset = -1,
							  .first_number =
								  spread->numbers.count });
}

/* Where the two agree again after @at in each; false if that is not within @reach. */
static bool find_pair(const struct spread *spread, const sample_lines *sample,
		      size_t at[2], size_t reach)
{
	for (size_t skip = 1; skip < reach; skip++) {
		const size_t tries[][2] = { { skip, 0 },
					    { 0, skip },
					    { skip, skip } };

		for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
			size_t native = at[0] + tries[i][0],
			       other = at[1] + tries[i][1];

			if (native + 1 >= spread->lines.count ||
			    other >= sample->count ||
			    spread->lines.items[native].shape !=
				    sample->items[other].shape)
				continue;
			at[0] = native;
			at[1] = other;
			return true;
		}
	}
	return false;
}

/* A search that fails is shorter the next time, so the cost stays linear. */
static void pair_lines(struct spread *spread, sample_lines *sample)
{
	size_t count = spread->lines.count - 1, reach = SEARCH_MAX;
	size_t at[2] = {};

	while (at[0] < count || at[1] < sample->count) {
		size_t from[2] = { at[0], at[1] };

		if (at[0] < count && at[1] < sample->count &&
		    spread->lines.items[at[0]].shape ==
			    sample->items[at[1]].shape) {
			sample->items[at[1]].is_paired = true;
			sample->items[at[1]++].partner = at[0]++;
			reach = MIN(reach + SEARCH_MIN, SEARCH_MAX);
			continue;
		}
		if (at[0] == count || at[1] == sample->count) {
			at[0] = count;
			at[1] = sample->count;
		} else if (!find_pair(spread, sample, at, reach)) {
			reach = MAX(reach / 2, SEARCH_MIN);
			at[0]++;
			at[1]++;
		}
		spread->lines.items[from[0]].preceded += at[0] == from[0];
		for (size_t i = from[0]; i < at[0]; i++)
			spread->lines.items[i].changed++;
		for (size_t i = 0; from[1] + i < at[1]; i++)
			sample->items[from[1] + i].partner =
				from[0] + i < at[0] ? from[0] + i : from[0];
	}
}

static void add_value(struct spread_number *number, long double value)
{
	number->samples++;
	if (value == number->native || (isnan(value) && isnan(number->native)))
		return;
	if (!isfinite(value) || !isfinite(number->native)) {
		number->is_lost = true;
		return;
	}
	number->sum += value - number->native;
	number->squares += (value - number->native) * (value - number->native);
}

/* Gives whether a count differs. */
static bool add_numbers(struct spread *spread, const struct spread_line *native,
			const struct line *line)
{
	struct tokens tokens = tokens_of(line);
	struct token token;
	long double value;
	bool is_recounted = false;

	for (uint32_t i = native->first_number;
	     i < native[1].first_number &&
	     tokens_next_number(&tokens, &token, &value);
	     i++) {
		struct spread_number *number = &spread->numbers.items[i];

		number->printed = MAX(number->printed, printed_digits(&token));
		add_value(number, value);
		is_recounted |= number->is_count && !number->varies_natively &&
				is_count(&token) && value != number->native;
	}
	return is_recounted;
}

static int keep_other(struct spread_line *native, const struct line *line)
{
	struct excerpt excerpt;

	if (native->other)
		return 0;
	line_excerpt(line, 0, &excerpt);
	native->other = strdup(excerpt.text);
	return native->other ? 0 : -ENOMEM;
}

static int read_shapes(const struct spread *spread, const struct noise *noise,
		       int fd, sample_lines *sample)
{
	struct lines lines CLEANUP_LINES = lines_open(fd);
	struct line line;

	while (noise_next_line(noise, &lines, &line)) {
		struct sample_line new = { .shape = shape_of(noise, &line) };

		/* What varies at one line alone is known only by its place. */
		if (sample->count + 1 < spread->lines.count &&
		    spread->lines.items[sample->count].shape ==
			    line_shape(&line))
			new.shape = line_shape(&line);
		if (array_append(sample, new))
			return -ENOMEM;
	}
	return lines.error;
}

int spread_add(struct spread *spread, const struct noise *noise, int sample)
{
	struct lines lines CLEANUP_LINES = lines_open(sample);
	sample_lines shapes CLEANUP_ARRAY = {};
	struct line line;
	int ret = read_shapes(spread, noise, sample, &shapes);

	if (ret)
		return ret;
	pair_lines(spread, &shapes);
	array_for_each(each, &shapes) {
		struct spread_line *native =
			&spread->lines.items[each->partner];

		if (ret || !noise_next_line(noise, &lines, &line))
			break;
		if (each->is_paired && !add_numbers(spread, native, &line))
			continue;
		native->changed += each->is_paired;
		ret = keep_other(native, &line);
	}
	return ret ?: lines.error;
}

void spread_free(struct spread *spread)
{
	array_for_each(line, &spread->lines)
		free(line->other);
	array_free(&spread->lines);
	array_free(&spread->numbers);
}

long double spread_mean(const struct spread_number *number)
{
	return number->is_lost ? NAN :
				 number->native + number->sum / number->samples;
}

long double spread_deviation(const struct spread_number *number)
{
	long double squares =
		number->squares - number->sum * number->sum / number->samples;

	if (number->is_lost || number->samples < 2)
		return NAN;
	return sqrtl(fmaxl(squares, 0) / (number->samples - 1));
}

/*
 * Rounding to nearest errs by a mean square of 1/12 ULP. A sample is a whole ULP from
 * that in half of its operations, or with stochastic rounding in a quarter.
 */
unsigned int spread_digits(const struct spread_number *number,
			   enum rounding rounding)
{
	int exaggeration = rounding == ROUND_RANDOM ? 12 / 2 : 12 / 4;
	long double error =
		sqrtl(number->squares / number->samples / exaggeration);

	if (number->is_lost)
		return 0;
	if (error == 0)
		return number->printed;
	return (unsigned int)fminl(
		fmaxl(roundl(log10l(fabsl(number->native) / error)), 0),
		number->printed);
}

struct noisy_digits spread_noise(const struct spread_number *number,
				 enum rounding rounding,
				 const struct token *token)
{
	struct significand digits = significand_of(token);
	size_t real;

	if (!spread_has_moved(number))
		return (struct noisy_digits){};
	real = spread_digits(number, rounding);
	if (!real)
		return (struct noisy_digits){ 0, token->length };
	if (digits.is_hex)
		real = 1 + (size_t)(real / DIGITS_PER_NIBBLE);
	return (struct noisy_digits){ skip_significant(digits, real) -
					      token->text,
				      digits.end - token->text };
}
