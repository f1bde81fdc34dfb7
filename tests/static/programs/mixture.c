// SPDX-License-Identifier: LGPL-2.1-or-later
/* A program whose own arithmetic lies on all sides of the C library's. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "mixture.h"

static volatile double big = 1e16, one = 1;
static volatile double complex z = 0.1 + 0.7 * I;
static double at_start;

__attribute__((constructor)) static void construct(void)
{
	at_start = big + one - big;
}

int main(void)
{
	printf("%g %g %g %g %g %g\n", big + one - big, at_start, j0(big),
	       in_cold_part(big, one), chosen(big, one), linked_late(big, one));
	for (int i = 1; i < 40; i++) {
		volatile double x = i / 7.0;

		printf("%a %a %a %a\n", exp(x), sin(x), pow(x, x), cosh(x));
#ifndef TELLABLE
		double complex square = z * z, power = cexp(x + I);

		printf("%a %a %a %a %a\n", cbrt(x), tanh(x), erf(x),
		       creal(square), cimag(power));
		printf("%a %a %a\n", drand48(), difftime(i, 1),
		       strtod("0.1", NULL));
#endif
	}
	return 0;
}
