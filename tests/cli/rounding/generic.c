// SPDX-License-Identifier: LGPL-2.1-or-later
/* The same program for any type REAL: sums, roots, branches, and the ends of the range. */
#include <stdio.h>
#include <tgmath.h>

#ifndef REAL
#define REAL double
#endif
#define COUNT 256

static REAL a[COUNT], b[COUNT];

int main(int argc, char **argv)
{
	REAL x = (REAL)0.3 * argc, sum = 0, shrinking = x, growing = x;

	(void)argv;
	for (int i = 0; i < COUNT; i++) {
		x = (REAL)3.9 * x * (1 - x);
		a[i] = x < (REAL)0.4 ? sqrt(x) : x / (i + 1);
	}
	for (int i = 0; i < COUNT; i++)
		b[i] = a[i] * (REAL)0.1 + a[COUNT - 1 - i];
	for (int i = 0; i < COUNT; i++) {
		sum += b[i];
		shrinking *= (REAL)0.6;
		growing *= (REAL)1.7;
		printf("%a %a %a\n", (double)sum, (double)shrinking,
		       (double)growing);
	}
	return 0;
}
