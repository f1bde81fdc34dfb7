// SPDX-License-Identifier: LGPL-2.1-or-later
/* gcc knows which registers step() writes, and keeps numbers in all the others. */
#include <stdio.h>

#define EACH(action)                                                          \
	action(0) action(1) action(2) action(3) action(4) action(5) action(6) \
		action(7) action(8) action(9) action(10) action(11)
#define LOAD(n) double kept##n = input + (n);
#define ADD(n) sum += kept##n;

static volatile double input = 2;

__attribute__((noinline)) static double step(double x, double y)
{
	return x / y - x;
}

int main(void)
{
	double sum;

	EACH(LOAD)
	sum = step(input, input);
	EACH(ADD)
	return printf("%g\n", sum) < 0;
}
