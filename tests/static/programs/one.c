// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Print what FUNCTION of the C library gives. One of a type that is not
 * listed here is only linked.
 */
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <monetary.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wchar.h>

#ifndef FUNCTION
#define FUNCTION exp
#endif
#define ARGUMENT_COUNT 60

#define HAS_TYPE(...) \
	__builtin_types_compatible_p(typeof(FUNCTION), __VA_ARGS__)

/* Only a dynamic program's atan() and others give the x87 a long result. */
#define TRY(result, parameters, arguments)                                \
	do {                                                              \
		if (HAS_TYPE(result parameters)) {                        \
			static result volatile rounded;                   \
                                                                          \
			rounded = ((typeof(result parameters) *)function) \
				arguments;                                \
			got = rounded;                                    \
		}                                                         \
	} while (0)

#define TRY_ALL(T)                                        \
	do {                                              \
		T part;                                   \
		TRY(T, (T), (x));                         \
		TRY(T, (T, T), (x, y));                   \
		TRY(T, (T, T, T), (x, y, x));             \
		TRY(T, (T, int), (x, i));                 \
		TRY(T, (int, T), (i % 5, x));             \
		TRY(T, (T, int *), (x, &whole));          \
		TRY(T, (T, T *), (x, &part));             \
		TRY(T, (T, T, int *), (x, y, &whole));    \
		TRY(int, (T), (x));                       \
		TRY(long, (T), (x));                      \
		TRY(long long, (T), (x));                 \
		TRY(T, (T complex), (x + y * I));         \
		TRY(T complex, (T complex), (x + y * I)); \
		TRY(T complex, (T complex, T complex),    \
		    (x + y * I, y + x * I));              \
	} while (0)

static void *volatile function = FUNCTION;
static volatile double big = 1e16, one = 1, x, y;

/* glibc's shared and static libraries differ in the signs of their NaNs. */
static long double shown(long double value)
{
	return isnan(value) ? NAN : value;
}

int main(void)
{
	/* This shows that the mode reaches the program itself. */
	printf("%g\n", big + one - big);
	for (int i = 1; i <= ARGUMENT_COUNT; i++) {
		volatile long double complex got = 0;
		int whole;

		x = i * (i - 9) / 97.0;
		y = 7.0 / i;
		TRY_ALL(float);
		TRY_ALL(double);
		TRY_ALL(long double);
		printf("%La %La\n", shown(__real__ got), shown(__imag__ got));
	}
	return 0;
}
