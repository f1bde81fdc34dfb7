/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_TOKEN_H
#define FPMODE_ANALYSIS_OUTPUT_TOKEN_H

#include "analysis/output/lines.h"

enum token_kind {
	TOKEN_NUMBER, /* decimal, hexadecimal, NaN or infinity */
	TOKEN_CODE, /* a word with digits, such as a checksum */
	TOKEN_WORD,
	TOKEN_MARK, /* any other byte */
};

struct token {
	enum token_kind kind;
	const char *text;
	size_t length;
	size_t index; /* how many values come before it in its line */
};

/* Splits a line, leaving out blanks and a terminal's colour codes. */
struct tokens {
	const char *start;
	const char *next;
	const char *end;
	size_t values; /* so far */
};

static inline struct tokens tokens_of(const struct line *line)
{
	const char *text = line->text ?: "";

	return (struct tokens){ text, text, text + line->length, 0 };
}

bool tokens_next(struct tokens *tokens, struct token *token);

/* A value is what may change while the line keeps its shape. */
static inline bool token_is_value(const struct token *token)
{
	return token->kind <= TOKEN_CODE;
}

bool token_equal(const struct token *a, const struct token *b);

/* Equal for all the ways to spell a number, and for a word in any case. */
uint64_t token_hash(const struct token *token);

#define NUMBER_TEXT_MAX 128

/* A number in one spelling, which strtold() reads. False if it is too long. */
bool token_number(const struct token *token, char text[NUMBER_TEXT_MAX]);

/* What its last digit is worth, if it is a decimal with a point or an exponent. */
double token_step(const struct token *token);

/* ulp.c: as a part of the larger; infinite if just one is a NaN or infinite. */
double relative_difference(long double a, long double b);

/* That of two tokens, or -1 unless both are numbers. */
double tokens_relative(const struct token *a, const struct token *b);

/* How far apart two printed numbers are. */
struct distance {
	/* "float", "double", "long double", "integer"; NULL for a NaN or infinity. */
	const char *type;
	double steps; /* units in the last place; for integers, ones */
	bool rounded; /* too few digits are printed to count exactly */
	double relative;
};

/*
 * ulp.c: both as token_number() writes them. @size is that of their type, or
 * zero to judge it from the digits.
 */
struct distance number_distance(const char *a, const char *b,
				unsigned int size);

/* In seconds, the unit of time that @tokens has next; or zero. */
double tokens_time_unit(struct tokens tokens);

/* Whether @token and then @rest give a rough time of at most @seconds. */
bool token_is_timing(const struct token *token, struct tokens rest,
		     double seconds);

/* A hash of all but the values in @line. */
uint64_t line_shape(const struct line *line);

#endif
