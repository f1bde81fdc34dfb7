// SPDX-License-Identifier: LGPL-2.1-or-later
/* Its output differs between x86-64, i386 and arm64, at -O0 and at -O2. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../cases/opaque.h"

double latest;
__thread int calls;

OPAQUE double third(double x)
{
	calls++;
	return x / 3;
}

OPAQUE double residue(double a, double b)
{
	double quotient = a / b;

	latest = a; /* QUOTIENT */
	return quotient * b - a;
}

OPAQUE double series(int count, double ratio)
{
	double sum = 0, term = 1;

	for (int i = 0; i < count; i++) {
		sum += term * ratio - 0.1; /* LOOP */
		term *= ratio;
		if (i % 2)
			continue;
		switch (i) {
		case 0:
			break;
		default:
			sum = third(sum) * 3 - sum;
		}
	}
	return sum;
}

OPAQUE void scale(float *restrict to, const float *restrict from)
{
	for (int i = 0; i < 8; i++)
		to[i] = to[i] * from[i] + from[i] * 0.3F;
}

int main(void)
{
	float to[8] = { 0.1F, 0.7F }, from[8] = { 1.3F, 1.9F };
	double first = residue(1, 49);
	double second = series(4, 0.7); /* SERIES */

	scale(to, from);
	printf("result %a %a %a %a\n", first, second, to[1], sqrt(latest + 1));
	return 0;
}
