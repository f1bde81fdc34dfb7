// SPDX-License-Identifier: LGPL-2.1-or-later
/* Error-free transformations of computed inputs. GUARD is volatile, or empty. */
#include <stdio.h>

#ifndef GUARD
#define GUARD volatile
#endif
#define SEPARATE __attribute__((noinline, weak))

SEPARATE double fast_two_sum(double a, double x, double y)
{
	double b = x / y;
	GUARD double sum = a + b;

	return b - (sum - a);
}

SEPARATE double two_difference(double x, double y, double b)
{
	double a = x / y;
	GUARD double difference = a - b;
	GUARD double part = difference - a;

	return (a - (difference - part)) - (b + part);
}

SEPARATE float split(float x, float y)
{
	float a = x / y;
	GUARD float scaled = a * 4097;
	GUARD float excess = scaled - a;

	return a - (scaled - excess);
}

SEPARATE double identity(double x)
{
	return x;
}

/* The sum is spilled for the call, which does not make it volatile. */
SEPARATE double kahan(const double *numbers, int count, double divisor)
{
	double sum = 0, error = 0;

	for (int i = 0; i < count; i++) {
		double term = identity(numbers[i]) / divisor - error;
		GUARD double next = sum + term;

		error = (next - sum) - term;
		sum = next;
	}
	return error;
}

int main(void)
{
	printf("%a\n", fast_two_sum(1024, 1, 3));
	printf("%a\n", two_difference(1, 3, 1024));
	printf("%a\n", split(1, 3));
	printf("%a\n", kahan((double[]){ 3000, 1, 2, 5 }, 4, 3));
	return 0;
}
