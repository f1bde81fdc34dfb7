// SPDX-License-Identifier: LGPL-2.1-or-later
/* Loops of maths functions, which call libmvec on x86-64 as gfortran's would. */
#include <stdio.h>

#define COUNT 64

#if defined(__x86_64__) && __has_attribute(simd)
#define VECTORS __attribute__((const, simd("notinbranch")))
#else
#define VECTORS
#endif

#define LOOP(name, type, parameters, arguments)             \
	VECTORS type name parameters;                       \
	static __attribute__((noinline)) void print_##name( \
		const type *restrict x)                     \
	{                                                   \
		type y[COUNT];                              \
                                                            \
		for (int i = 0; i < COUNT; i++)             \
			y[i] = name arguments;              \
		for (int i = 0; i < COUNT; i++)             \
			printf(#name " %a\n", y[i]);        \
	}
#define UNARY(name)                          \
	LOOP(name, double, (double), (x[i])) \
	LOOP(name##f, float, (float), (x[i]))
#define BINARY(name)                                           \
	LOOP(name, double, (double, double), (x[i], x[i + 1])) \
	LOOP(name##f, float, (float, float), (x[i], x[i + 1]))

/* clang-format off */
#define FUNCTIONS(UNARY, BINARY) \
	UNARY(exp) UNARY(log) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(atan) \
	UNARY(tanh) UNARY(erf) UNARY(cbrt) UNARY(log10) BINARY(pow) BINARY(atan2)
/* clang-format on */

FUNCTIONS(UNARY, BINARY)

#define PRINT(name) print_##name(doubles), print_##name##f(floats),

int main(void)
{
	double doubles[COUNT + 1];
	float floats[COUNT + 1];

	for (int i = 0; i <= COUNT; i++) {
		doubles[i] = (i + 1) / 7.0;
		floats[i] = (float)doubles[i];
	}
	return FUNCTIONS(PRINT, PRINT) 0;
}
