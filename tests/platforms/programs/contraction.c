// SPDX-License-Identifier: LGPL-2.1-or-later
/* Products that a compiler may fuse, each on its own line of output. */
#include <stdio.h>

#define APART __attribute__((noinline))

APART double in_one_expression(double a, double b, double c)
{
	return a * b + c;
}

APART double in_two_statements(double a, double b, double c)
{
	double product = a * b;

	return product + c;
}

APART double round_a_loop(double a, double b, double sum, int count)
{
	for (; count; count--, a /= 2)
		sum += a * b;
	return sum;
}

int main(void)
{
	volatile double tenth = 0.1, ten = 10;
	volatile int once = 1;

	printf("%a\n", in_one_expression(tenth, ten, -1));
	printf("%a\n", in_two_statements(tenth, ten, -1));
	printf("%a\n", round_a_loop(tenth, ten, -1, once));
	return 0;
}
