// SPDX-License-Identifier: LGPL-2.1-or-later
/* A square root by Newton's method, which never ends on i386. */
#include <stdio.h>

volatile double last;

__attribute__((noinline)) double root(double a)
{
	double x = a;

	do {
		last = x;
		x = (x + a / x) / 2;
	} while (x != last);
	return x;
}

int main(void)
{
	volatile double two = 2;

	return printf("%.17g\n", root(two)) < 0;
}
