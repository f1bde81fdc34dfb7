// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Splits a line into numbers and words. All tests here are on ASCII, whatever
 * the locale.
 */
#include <libiberty/safe-ctype.h>
#include <math.h>

#include "analysis/output/token.h"
#include "base/hash.h"
#include "base/util.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define MINUS_SIGN "\xe2\x88\x92"

/* No word of a language is this long with only the letters a to f. */
#define CHECKSUM_LENGTH_MIN 8

/* A finer timing is sure to vary between two runs, and is learnt as noise. */
#define TIMING_STEP_MIN 0.9e-4

/* Longer spellings first. Those with # are from Microsoft's older runtime. */
static const struct special {
	const char *spelling;
	const char *meaning;
} specials[] = {
	{ "nan(ind)", "nan" }, { "nan(snan)", "nan" }, { "nan", "nan" },
	{ "infinity", "inf" }, { "inf", "inf" },       { "1.#inf", "inf" },
	{ "1.#ind", "nan" },   { "1.#qnan", "nan" },   { "1.#snan", "nan" },
};

static bool is_digit(char c, bool hex)
{
	return hex ? ISXDIGIT(c) : ISDIGIT(c);
}

/* The length of @prefix, which is in lower case, if it is at @p; or zero. */
static inline size_t prefix_length(const char *p, const char *end,
				   const char *prefix)
{
	size_t i = 0;

	for (; prefix[i]; i++)
		if (p + i >= end || TOLOWER(p[i]) != (unsigned char)prefix[i])
			return 0;
	return i;
}

static const char *skip_digits(const char *p, const char *end, bool hex)
{
	while (p < end && is_digit(*p, hex))
		p++;
	return p;
}

static const char *skip_sign(const char *p, const char *end)
{
	if (p < end && (*p == '-' || *p == '+'))
		return p + 1;
	return p + prefix_length(p, end, MINUS_SIGN);
}

static const char *skip_blanks(const char *p, const char *end)
{
	while (p < end && (unsigned char)(*p - '!') > '~' - '!') {
		if (*p == ' ' || (*p >= '\t' && *p <= '\r')) {
			p++;
		} else if (prefix_length(p, end, NO_BREAK_SPACE)) {
			p += strlen(NO_BREAK_SPACE);
		} else if (escape_length(p, end)) {
			p += escape_length(p, end);
		} else {
			break;
		}
	}
	return p;
}

/* The NaN or infinity at *@p, which then points past it. */
static const struct special *take_special(const char **p, const char *end)
{
	if (end - *p < 3 || !((*p)[2] == '#' || TOLOWER((*p)[2]) == 'n' ||
			      TOLOWER((*p)[2]) == 'f'))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		const char *after =
			*p + prefix_length(*p, end, specials[i].spelling);

		if (after == *p)
			continue;
		while (**p == '1' && after < end && *after == '0')
			after++;
		if (after < end && ISIDNUM(*after))
			continue;
		*p = after;
		return &specials[i];
	}
	return NULL;
}

/* The parts of a finite number without its sign. */
struct numeral {
	bool hex;
	const char *whole;
	const char *point; /* where the whole part ends */
	const char *exponent; /* where the fraction ends */
	const char *end;
};

static bool starts_exponent(const struct numeral *n, char letter)
{
	if (n->hex)
		return TOLOWER(letter) == 'p';
	/* Fortran writes 1.0D+00. */
	return TOLOWER(letter) == 'e' ||
	       (letter == 'D' && n->point < n->exponent);
}

static bool take_numeral(struct numeral *n, const char *p, const char *end)
{
	n->hex = prefix_length(p, end, "0x") && p + 2 < end && ISXDIGIT(p[2]);
	n->whole = n->hex ? p + 2 : p;
	n->exponent = n->point = skip_digits(n->whole, end, n->hex);
	if (n->point + 1 < end && *n->point == '.' &&
	    is_digit(n->point[1], n->hex))
		n->exponent = skip_digits(n->point + 1, end, n->hex);
	n->end = n->exponent;
	if (n->end == n->whole)
		return false;
	if (n->end < end && starts_exponent(n, *n->end)) {
		const char *digits = skip_sign(n->end + 1, end);

		if (digits < end && ISDIGIT(*digits))
			n->end = skip_digits(digits, end, false);
	}
	return true;
}

/* The end of the number at @start, or NULL. */
static const char *number_end(const struct tokens *tokens, const char *start)
{
	bool joined = start > tokens->start && ISIDNUM(start[-1]) &&
		      start == tokens->next;
	const char *end = tokens->end, *p = start, *run;
	struct numeral numeral;

	if (!joined)
		p = skip_sign(p, end);
	if (take_special(&p, end))
		return p;
	if (!take_numeral(&numeral, p, end))
		return NULL;
	/* 12ms is a number and its unit, but 12ab is a checksum. */
	run = skip_digits(p, end, true);
	if (run > numeral.end && (run == end || !ISIDNUM(*run)))
		return NULL;
	return numeral.end;
}

static void take_word(struct token *token, const char *end)
{
	const char *p = token->text;

	token->kind = TOKEN_WORD;
	for (; p < end && ISIDNUM(*p); p++)
		if (ISDIGIT(*p))
			token->kind = TOKEN_CODE;
	token->length = p - token->text;
	if (token->length >= CHECKSUM_LENGTH_MIN &&
	    skip_digits(token->text, p, true) == p)
		token->kind = TOKEN_CODE;
}

bool tokens_next(struct tokens *tokens, struct token *token)
{
	const char *p = skip_blanks(tokens->next, tokens->end), *end;

	*token = (struct token){ TOKEN_MARK, p, p < tokens->end,
				 tokens->values };
	if (!token->length)
		return false;
	end = number_end(tokens, p);
	if (end)
		*token = (struct token){ TOKEN_NUMBER, p, end - p,
					 tokens->values };
	else if (ISIDNUM(*p))
		take_word(token, tokens->end);
	tokens->next = p + token->length;
	tokens->values += token_is_value(token);
	return true;
}

bool token_equal(const struct token *a, const struct token *b)
{
	return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

static char *copy_lower(char *out, const char *start, const char *end)
{
	while (start < end)
		*out++ = TOLOWER(*start++);
	return out;
}

static bool is_negative(const char *sign, const char *after)
{
	return after > sign && *sign != '+';
}

static char *write_numeral(char *out, const struct numeral *n)
{
	const char *whole = n->whole, *last = n->exponent, *digits;

	if (n->hex)
		out = stpcpy(out, "0x");
	if (whole == n->point)
		*out++ = '0';
	while (last > n->point && (last[-1] == '0' || last[-1] == '.'))
		last--;
	out = copy_lower(out, whole, last);
	if (n->end == n->exponent)
		return out;
	*out++ = n->hex ? 'p' : 'e';
	digits = skip_sign(n->exponent + 1, n->end);
	if (is_negative(n->exponent + 1, digits))
		*out++ = '-';
	while (digits + 1 < n->end && *digits == '0')
		digits++;
	return copy_lower(out, digits, n->end);
}

bool token_number(const struct token *token, char text[NUMBER_TEXT_MAX])
{
	const char *end = token->text + token->length;
	const char *p = skip_sign(token->text, end);
	const struct special *special;
	struct numeral numeral;

	if (token->kind != TOKEN_NUMBER || token->length + 2 > NUMBER_TEXT_MAX)
		return false;
	if (is_negative(token->text, p))
		*text++ = '-';
	special = take_special(&p, end);
	if (special)
		text = stpcpy(text, special->meaning);
	else if (take_numeral(&numeral, p, end))
		text = write_numeral(text, &numeral);
	*text = '\0';
	return true;
}

double tokens_relative(const struct token *a, const struct token *b)
{
	char x[NUMBER_TEXT_MAX], y[NUMBER_TEXT_MAX];

	if (!token_number(a, x) || !token_number(b, y))
		return -1;
	return relative_difference(strtold(x, NULL), strtold(y, NULL));
}

double token_step(const struct token *token)
{
	const char *end = token->text + token->length;
	const char *start = skip_sign(token->text, end);
	char text[NUMBER_TEXT_MAX], *exponent;
	struct numeral n;

	if (!token_number(token, text) || take_special(&start, end) ||
	    !take_numeral(&n, start, end) || n.hex || n.end == n.point)
		return 0;
	exponent = strchr(text, 'e');
	return pow(10, (exponent ? strtod(exponent + 1, NULL) : 0) -
			       (double)MAX(n.exponent - n.point - 1, 0));
}

/* A decimal goes by its significant digits and their power of ten. */
static uint64_t hash_number(const char *text)
{
	const char *p = text + (*text == '-');
	char digits[NUMBER_TEXT_MAX] = { *text == '-' };
	bool fraction = false;
	uint64_t power = 0;
	size_t end = 1;

	if (!ISDIGIT(*p) || p[1] == 'x')
		return hash_bytes(0, text, strlen(text));
	for (; *p && *p != 'e'; p++) {
		power -= fraction;
		if (*p == '.')
			fraction = true;
		else if (*p != '0' || end > 1)
			digits[end++] = *p;
	}
	if (*p)
		power += strtoull(p + 1, NULL, 10);
	for (; digits[end - 1] == '0'; end--)
		power++;
	return hash_word(hash_bytes(0, digits, end), end > 1 ? power : 0);
}

uint64_t token_hash(const struct token *token)
{
	char text[NUMBER_TEXT_MAX] = "";

	if (token_number(token, text))
		return hash_number(text);
	if (token->length > sizeof(text))
		return hash_bytes(0, token->text, token->length);
	copy_lower(text, token->text, token->text + token->length);
	return hash_bytes(0, text, token->length);
}

double tokens_time_unit(struct tokens tokens)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "s", 1 },	  { "sec", 1 },	    { "secs", 1 },
		{ "second", 1 },  { "seconds", 1 }, { "ms", 1e-3 },
		{ "msec", 1e-3 }, { "us", 1e-6 },   { "ns", 1e-9 },
	};
	struct token word;

	tokens_next(&tokens, &word);
	for (size_t i = 0; word.length && i < ARRAY_SIZE(units); i++)
		if (prefix_length(word.text, tokens.end, units[i].name) ==
		    word.length)
			return units[i].seconds;
	return 0;
}

bool token_is_timing(const struct token *token, struct tokens rest,
		     double seconds)
{
	double unit = token->kind == TOKEN_NUMBER ? tokens_time_unit(rest) : 0;
	char text[NUMBER_TEXT_MAX];
	double step;

	if (unit == 0 || !token_number(token, text) ||
	    text[strspn(text, "0123456789.")])
		return false;
	step = unit * (token_step(token) ?: 1);
	return step >= TIMING_STEP_MIN &&
	       strtod(text, NULL) * unit <= seconds + step / 2;
}

uint64_t line_shape(const struct line *line)
{
	struct tokens tokens = tokens_of(line);
	struct token token;
	uint64_t shape = 0;

	while (tokens_next(&tokens, &token))
		shape = hash_bytes(shape, token.text,
				   token_is_value(&token) ? 0 : token.length);
	return shape;
}
