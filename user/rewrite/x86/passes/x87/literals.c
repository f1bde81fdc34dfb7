// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Under the standard's rules a constant has the precision of the x87, so 0.1 is
 * 0.1L. The binary has only the rounded number, and its source is taken to be the
 * shortest text that gives it: a decimal, a fraction, or one of math.h's constants
 * times a fraction.
 */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "rewrite/x86/passes/x87/flow.h"

/* Each cost is about the bits that it takes to write the text down. */
#define DIGIT_COST (M_LN10 / M_LN2)
#define FRACTION_COST 2
#define FACTOR_COST 6
/* A fraction must be this much shorter than the number, or it fits by chance. */
#define FRACTION_MARGIN 8

struct literal {
	long double value;
	double cost;
};

static bool rounds_to(long double value, double number, unsigned int width)
{
	return (width == FLOAT ? (float)value : (double)value) == number;
}

static void consider(struct literal *best, long double value, double cost)
{
	if (cost < best->cost)
		*best = (struct literal){ value, cost };
}

/* More digits than these give every number of the type. */
static void try_decimals(struct literal *best, double number,
			 unsigned int width)
{
	for (int digits = 1; digits <= (width == FLOAT ? FLT_DIG : DBL_DIG);
	     digits++) {
		long double value;
		char text[32];

		snprintf(text, sizeof(text), "%.*e", digits - 1, number);
		value = strtold(text, NULL);
		if (rounds_to(value, number, width)) {
			consider(best, value, digits * DIGIT_COST);
			return;
		}
	}
}

/* The convergents of a continued fraction are the best that are so short. */
static void try_fractions(struct literal *best, double number,
			  unsigned int width, long double factor)
{
	int limit = (width == FLOAT ? FLT_MANT_DIG : DBL_MANT_DIG) -
		    FRACTION_MARGIN;
	long double above[] = { 0, 1 }, below[] = { 1, 0 };
	long double rest = number / factor;

	for (unsigned int turn = 0;; turn ^= 1) {
		long double whole = floorl(rest), value;
		double cost = factor == 1 ? FRACTION_COST : FACTOR_COST;

		above[turn] += whole * above[!turn];
		below[turn] += whole * below[!turn];
		cost += log2((double)(fmaxl(above[turn], 1) * below[turn]));
		if (!(cost < limit))
			return;
		value = factor * above[turn] / below[turn];
		if (rounds_to(value, number, width))
			consider(best, value, cost);
		if (rest == whole)
			return;
		rest = 1 / (rest - whole);
	}
}

static void try_texts(struct literal *best, double number, unsigned int width)
{
	static const long double factors[] = {
		M_PIl,	M_1_PIl, M_2_SQRTPIl, M_SQRT2l,	 M_El,
		M_LN2l, M_LN10l, M_LOG2El,    M_LOG10El,
	};

	try_decimals(best, number, width);
	try_fractions(best, number, width, 1);
	/* These are doubles, and a cast to float has rounded them for good. */
	for (size_t i = 0; width == DOUBLE && i < ARRAY_SIZE(factors); i++)
		try_fractions(best, number, width, factors[i]);
}

static int significant_bits(double number)
{
	int exponent;
	uint64_t bits = (uint64_t)ldexp(frexp(number, &exponent), DBL_MANT_DIG);

	return DBL_MANT_DIG - __builtin_ctzll(bits);
}

long double literal_guess(double number, unsigned int width)
{
	double size = fabs(number);
	struct literal best;

	if (!isnormal(number) || (width == FLOAT && size < FLT_MIN))
		return number;
	best = (struct literal){ size, significant_bits(size) };
	try_texts(&best, size, width);
	/* A float's literal, in an expression of doubles. */
	if (width == DOUBLE && size <= FLT_MAX && (float)size == size)
		try_texts(&best, size, FLOAT);
	return copysignl(best.value, number);
}
