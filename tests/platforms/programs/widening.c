// SPDX-License-Identifier: LGPL-2.1-or-later
/* Numbers that become a long double, with their excess precision or without. */
#include <stdio.h>

static volatile double one = 1, three = 3;
static volatile float seven = 7;

static __attribute__((noinline)) double third(void)
{
	return one / three;
}

static __attribute__((noinline)) long double of_a_call(void)
{
	long double wide = third();

	return wide;
}

static __attribute__((noinline)) long double of_an_expression(double a,
							      double b)
{
	return (long double)(a / b);
}

static __attribute__((noinline)) long double of_floats(float a, float b)
{
	return (long double)(a / b) * 3;
}

static __attribute__((noinline)) long double of_a_variable(double b, double a)
{
	double quotient = a / b;

	return quotient;
}

static __attribute__((noinline)) long double of_a_volatile(double a, double b)
{
	volatile double quotient = a / b;

	return quotient;
}

#ifdef HAS_DEBUG_INFORMATION
#define ROUNDED(x)                          \
	({                                  \
		volatile double stored = x; \
		stored;                     \
	})

static __attribute__((noinline)) long double on_one_line(double a, double b)
{
	return ROUNDED(a / b);
}

static __attribute__((noinline)) long double of_a_rounded_call(void)
{
	return (long double)ROUNDED(third()) * 3;
}
#endif

int main(void)
{
	printf("%La\n", of_a_call());
	printf("%La\n", of_an_expression(one, three));
	printf("%La\n", of_floats((float)one, seven));
	printf("%La\n", of_a_variable(three, one));
	printf("%La\n", of_a_volatile(one, three));
#ifdef HAS_DEBUG_INFORMATION
	printf("%La\n", on_one_line(one, three));
	printf("%La\n", of_a_rounded_call());
#endif
	return 0;
}
