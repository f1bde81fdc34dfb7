// SPDX-License-Identifier: LGPL-2.1-or-later
/* Functions of the program that could be taken for the library's. */
#include <stdio.h>

#include "mixture.h"

static volatile double unit = 1;

__attribute__((cold, noinline)) static void complain(void)
{
	fflush(stdout);
}

double in_cold_part(double big, double one)
{
	volatile double kept = big;

	if (big < 1e10)
		return big;
	complain();
	return kept + one - kept;
}

static double cancel(double big, double one)
{
	return big + one - big;
}

/* musl has no ifuncs, and clang loses them in link-time optimisation. */
#if defined(__GLIBC__) && !defined(__clang__)
static typeof(cancel) *resolve(void)
{
	return cancel;
}

double chosen(double big, double one) __attribute__((ifunc("resolve")));
#else
double chosen(double big, double one)
{
	return cancel(big, one);
}
#endif

/* It has the name of a Bessel function, and lies next to the library. */
__attribute__((noinline)) double j0(double big)
{
	return big + unit - big;
}
