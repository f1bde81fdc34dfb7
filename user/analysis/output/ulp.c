// SPDX-License-Identifier: LGPL-2.1-or-later
/* Measures how many units in the last place two printed numbers are apart. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/output/token.h"
#include "base/util.h"

/* With fewer bits than this, a number says nothing about its type. */
#define TELLING_BITS 16

struct number {
	const char *text;
	long double value;
	bool hex;
	int digits; /* significant ones */
};

static struct number read_number(const char *text)
{
	struct number n = { text, strtold(text, NULL), strchr(text, 'x'), 0 };

	for (const char *p = text; *p && *p != 'e'; p++)
		if (*p >= '0' && *p <= '9' && (n.digits || *p != '0'))
			n.digits++;
	return n;
}

/* The index of @x among the numbers of a format, counted from zero. */
static __int128 rank(long double x, int precision, int min_exponent)
{
	int exponent = x == 0 ? min_exponent : MAX(ilogbl(x) + 1, min_exponent);
	__int128 index =
		(__int128)scalbnl(fabsl(x), precision - exponent) +
		((__int128)(exponent - min_exponent) << (precision - 1));

	return x < 0 ? -index : index;
}

static double steps(long double a, long double b, int precision,
		    int min_exponent)
{
	__int128 x = rank(a, precision, min_exponent);
	__int128 y = rank(b, precision, min_exponent);

	/* For a 128-bit long double, the difference may not fit. */
	if ((x < 0) != (y < 0))
		return fabs((double)x - (double)y);
	return fabs((double)(x - y));
}

static long double to_digits(long double x, int digits)
{
	char text[2 * LDBL_DECIMAL_DIG + 128];

	snprintf(text, sizeof(text), "%.*Le", MAX(digits, 1) - 1, x);
	return strtold(text, NULL);
}

/* Whether @nearest, printed with @digits, would have given @n. */
static bool prints_as(long double nearest, const struct number *n, int digits)
{
	return n->value == (n->hex ? nearest : to_digits(nearest, digits));
}

static bool are_floats(const struct number *a, const struct number *b,
		       int digits)
{
	float x = strtof(a->text, NULL), y = strtof(b->text, NULL);
	int coarse = 1 << (FLT_MANT_DIG - TELLING_BITS);

	if (!isfinite(x) || !isfinite(y) || !prints_as(x, a, digits) ||
	    !prints_as(y, b, digits))
		return false;
	if (!a->hex && digits <= FLT_DIG)
		return false;
	return rank(x, FLT_MANT_DIG, FLT_MIN_EXP) % coarse ||
	       rank(y, FLT_MANT_DIG, FLT_MIN_EXP) % coarse;
}

/* A longer one fits no integer type, and so is a float's value. */
static bool is_integer(const struct number *n)
{
	return !strpbrk(n->text, n->hex ? ".p" : ".e") &&
	       fabsl(n->value) < 0x1p64L;
}

double relative_difference(long double a, long double b)
{
	if (a == b || (isnan(a) && isnan(b)))
		return 0;
	if (!isfinite(a) || !isfinite(b))
		return INFINITY;
	return (double)(fabsl(a - b) / fmaxl(fabsl(a), fabsl(b)));
}

/* Without @needed digits, the count is not exact. */
static struct distance in_type(const char *type, double count, int digits,
			       int needed)
{
	return (struct distance){ .type = type,
				  .steps = count,
				  .rounded = digits < needed - 1 };
}

static struct distance count_ones(const struct number *a,
				  const struct number *b)
{
	long double ones = fabsl(a->value - b->value);

	return (struct distance){ .type = "integer",
				  .steps = (double)ones,
				  .rounded = ones > 0x1p53L };
}

static struct distance count_steps(const struct number *a,
				   const struct number *b, unsigned int size)
{
	double x = strtod(a->text, NULL), y = strtod(b->text, NULL);
	int digits = MAX(a->digits, b->digits);
	int known = a->hex || size ? INT_MAX : digits;

	if (!isfinite(a->value) || !isfinite(b->value))
		return (struct distance){};
	if (!size && is_integer(a) && is_integer(b))
		return count_ones(a, b);
	if (size ? size == sizeof(float) : are_floats(a, b, digits))
		return in_type("float",
			       steps(strtof(a->text, NULL),
				     strtof(b->text, NULL), FLT_MANT_DIG,
				     FLT_MIN_EXP),
			       known, FLT_DECIMAL_DIG);
	if (!isfinite(x) || !isfinite(y) ||
	    ((a->hex || digits > DBL_DECIMAL_DIG) &&
	     (!prints_as(x, a, digits) || !prints_as(y, b, digits))))
		return in_type("long double",
			       steps(a->value, b->value, LDBL_MANT_DIG,
				     LDBL_MIN_EXP),
			       known, LDBL_DECIMAL_DIG);
	return in_type("double", steps(x, y, DBL_MANT_DIG, DBL_MIN_EXP), known,
		       DBL_DECIMAL_DIG);
}

struct distance number_distance(const char *first, const char *second,
				unsigned int size)
{
	struct number a = read_number(first), b = read_number(second);
	struct distance distance = count_steps(&a, &b, size);

	distance.relative = relative_difference(a.value, b.value);
	return distance;
}
