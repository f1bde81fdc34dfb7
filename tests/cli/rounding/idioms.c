// SPDX-License-Identifier: LGPL-2.1-or-later
/* Code that rounds to nearest on purpose, and the C library's own arithmetic. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 64

static __attribute__((noinline)) int32_t by_shifting(double x)
{
	int32_t low;

	x += 0x1.8p52;
	memcpy(&low, &x, sizeof(low));
	return low;
}

static __attribute__((noinline)) void convert(double *restrict to,
					      const uint64_t *restrict from)
{
	for (int i = 0; i < COUNT; i++)
		to[i] = from[i];
}

int main(void)
{
	volatile double huge = DBL_MAX, infinite = INFINITY;
	uint64_t integers[COUNT];
	double numbers[COUNT];

	for (int i = 0; i < COUNT; i++)
		integers[i] = 3 * i;
	convert(numbers, integers);
	for (int i = 0; i < COUNT; i++) {
		double x = numbers[i] / 8;

		printf("%g %g %d %.17g\n", numbers[i], rint(x), by_shifting(x),
		       strtod("0.1", NULL));
	}
	printf("%g %d %d\n", huge * 2, !!isinf(infinite), !!isinf(huge));
	return 0;
}
