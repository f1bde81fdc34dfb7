// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each line shows one rule of excess precision, and differs in some build for i386. */
#include <math.h>
#include <stdio.h>

/* No two are alike on x86-64, or gcc would keep only one of them. */
#define OPAQUE __attribute__((noinline))
#define SHOW(call) printf("%s %a\n", #call, keep(call))

#define DOT(a, b) ((a) * (b) + (b) * (b) - (a) * (a))
#define ERROR_OF_SUM(error, a, b)        \
	do {                             \
		double sum = (a) + (b);  \
		double part = sum - (a); \
		(error) = (b)-part;      \
	} while (0)

static volatile double one = 1, three = 3, tiny = 0x1p-60, third = 1.0 / 3;
static volatile double tenth = 0.1, fifth = 0.2, pi = 3.14159265358979323846;
static volatile float seven_tenths = 0.7F;
static const double named_fifth = 0.2;

static OPAQUE double keep(double x)
{
	volatile double stored = x;

	return stored;
}

static OPAQUE double assignment(void)
{
	double quotient = one / three;

	return quotient - third;
}

static OPAQUE double one_line(void)
{
	/* clang-format off */
	double sum = one + tiny; return sum - one;
	/* clang-format on */
}

static OPAQUE double many_lines(void)
{
	/* clang-format off */
	return (one -
		tiny)
		- one;
	/* clang-format on */
}

static OPAQUE double assignment_within(void)
{
	double sum;

	return (sum = one + tiny) > one ? 0 : sum;
}

static inline double inlined_sum(double a, double b)
{
	return a + b;
}

static OPAQUE double inlined(void)
{
	return inlined_sum(inlined_sum(one, tiny), -one);
}

static OPAQUE double argument(void)
{
	return fabs(one + tiny) - one;
}

static OPAQUE double widened(void)
{
	double product = seven_tenths * seven_tenths;

	return product - 0.5;
}

static OPAQUE double expression_macro(double a, double b)
{
	return DOT(a, b) - 0.0625;
}

static OPAQUE double statement_macro(double a, double b)
{
	double error;

	ERROR_OF_SUM(error, a, b);
	return error;
}

static OPAQUE double variable(double x)
{
	double limit = 0.1;

	return limit - x;
}

static OPAQUE double literal(double x)
{
	return x - 0.1;
}

static OPAQUE double constants(int which)
{
	if (which == 0)
		return seven_tenths == 0.7F;
	if (which == 1)
		return third - 1.0 / 3;
	return which == 2 ? pi - 3.14159265358979323846 : fifth - named_fifth;
}

int main(void)
{
	SHOW(assignment());
	SHOW(one_line());
	SHOW(many_lines());
	SHOW(assignment_within());
	SHOW(inlined());
	SHOW(argument());
	SHOW(widened());
	SHOW(expression_macro(tenth, third));
	SHOW(statement_macro(one, tiny));
	SHOW(variable(tenth));
	SHOW(literal(tenth));
	for (volatile int which = 0; which < 4; which++)
		SHOW(constants(which));
	return 0;
}
