// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * long-double COUNT: compute with long doubles in every way that a program can, and
 * print enough digits to show their width.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define SHOW(expression) show(#expression, expression)

static uint64_t state = 1;

static uint64_t next(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

static void show(const char *what, long double x)
{
	if (isnan(x))
		printf("%s: nan\n", what);
	else
		printf("%s: %.25Lg\n", what, x);
}

/* As text of 24 digits, so that strtold() has to round. */
static long double draw(int decades)
{
	uint64_t digits = next() % 1000000000000, more = next() % 1000000000000;
	int exponent = (int)(next() % (2 * decades + 1)) - decades;
	char text[64];

	snprintf(text, sizeof(text), "%s0.%" PRIu64 "%" PRIu64 "e%d",
		 next() & 4 ? "-" : "", digits, more, exponent);
	return strtold(text, NULL);
}

__attribute__((noinline)) static void arithmetic(long double a, long double b,
						 double d, float f, int i)
{
	SHOW(a + b);
	SHOW(a - b);
	SHOW(a * b);
	SHOW(a / b);
	SHOW((a + b) * (a - b) / (b * b + 0.1L) - a);
	SHOW(d - a);
	SHOW(a / d);
	SHOW(f / a);
	SHOW(a - f);
	SHOW(i / a);
	SHOW(a - i);
	SHOW(sqrtl(fabsl(a)));
	SHOW((float)a);
	SHOW(a + b - b == a);
	SHOW(!!isinf(a * b) + 2 * isnormal(a * b) + 4 * isfinite(a / b));
}

__attribute__((noinline)) static void conversions(uint64_t bits)
{
	volatile long double half = (int64_t)bits >> 1;

	SHOW(bits);
	SHOW((int64_t)bits);
	SHOW(bits * 0.1L);
	printf("%" PRId64 " %" PRIu64 "\n", (int64_t)half,
	       (uint64_t)(fabsl(half) * 3));
}

static void functions(long double x, long double y)
{
	long double complex z = cexpl(x + I * y);
	long double sine, cosine;

	sincosl(x, &sine, &cosine);
	SHOW(sine);
	SHOW(cosine);
	SHOW(creall(z));
	SHOW(cimagl(z));
	SHOW(cabsl(z));
	SHOW(expl(x));
	SHOW(logl(y));
	SHOW(powl(fabsl(x), y));
	SHOW(atan2l(x, y));
	SHOW(sinhl(x));
	SHOW(cbrtl(x));
	SHOW(lgammal(x));
	SHOW(jnl(3, x));
	SHOW(fmal(x, y, 1));
	SHOW(fmodl(x, y));
	SHOW(floorl(x * 1e15L));
	SHOW(ldexpl(x, -1060));
	SHOW(nextafterl(x, y));
}

static void constants_and_text(void)
{
	static volatile long double tenth = 0.1L, largest = 1e308L;
	long double scanned = 0, sum = 1;
	int bits = 0;

	for (volatile long double bit = 1; sum + bit != sum; bit /= 2)
		bits++;
	printf("%d bits, %.25Lg %.17Lf %Le\n", bits, 0.1L, 10.6L, tenth);
	SHOW(tenth == 0.1);
	SHOW(largest * 2);
	SHOW(largest / LDBL_MAX);
	SHOW(tenth * LDBL_MIN);
	SHOW(sscanf("0.3", "%Lf", &scanned));
	SHOW(scanned);
	SHOW(wcstold(L"0.7", NULL));
	errno = 0;
	SHOW(strtold("1e400", NULL));
	SHOW(errno);
	/* Rounded to 64 bits first, this would be a tie. */
	SHOW(strtold("1.00000000000000011102230246251565405", NULL));
	fesetround(FE_UPWARD);
	SHOW(largest / 3);
	fesetround(FE_TONEAREST);
}

int main(int argc, char **argv)
{
	constants_and_text();
	for (int count = argc > 1 ? atoi(argv[1]) : 0; count--;) {
		int decades = count % 2 ? 2 : 170;
		long double a = draw(decades), b = draw(decades);
		long double x = draw(1), y = draw(1);

		arithmetic(a, b, (double)x, (float)y, (int)next());
		conversions(next());
		functions(x, y);
	}
	return 0;
}
