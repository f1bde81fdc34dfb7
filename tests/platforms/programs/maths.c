// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * maths real|complex|extreme COUNT [SEED]: call each maths function COUNT times, and
 * print a line with the bits of the arguments and the result, and errno. It does no
 * arithmetic itself, so only the library shows. "extreme" calls the real functions
 * with arguments of every size, and with small integers, infinities and NaNs.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <complex.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Arguments lie between two powers of two, evenly spread over the exponents. */
struct domain {
	int low, high;
	enum {
		POSITIVE,
		SIGNED
	} sign;
};

static const struct domain unit = { -8, 0, SIGNED }, any = { -8, 7, SIGNED },
			   small = { -6, 4, SIGNED },
			   positive = { -8, 7, POSITIVE },
			   above_one = { 0, 8, POSITIVE };

static uint64_t state;
static long count;
static bool is_extreme;

static uint64_t next(void)
{
	uint64_t z = state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static uint64_t draw_bits(struct domain domain, int width, int fraction)
{
	int bias = (1 << (width - fraction - 2)) - 1;
	const struct domain extremes[] = {
		{ -bias, bias + 1, SIGNED }, { -60, 60, SIGNED },
		{ 4, 11, SIGNED },	     { -1, 3, SIGNED },
		{ -bias, 2 - bias, SIGNED }, { bias - 1, bias + 2, SIGNED }
	};
	uint64_t kind = next(), sign = next(), exponent = next();
	uint64_t significand = next() >> (64 - fraction);

	if (is_extreme)
		domain = extremes[kind % 6];
	exponent = bias + domain.low + exponent % (domain.high - domain.low);
	/* Only its first bit, which also keeps a NaN quiet. */
	if (is_extreme && (kind >> 62 == 0 || exponent == 2ULL * bias + 1))
		significand &= 1ULL << (fraction - 1);
	return (sign & domain.sign) << (width - 1) | exponent << fraction |
	       significand;
}

/* The sign and payload of a NaN are the business of other tests. */
#define DEFINE_TYPE(type, bits_type, fraction)                                \
	union type##_bits {                                                   \
		type number;                                                  \
		bits_type bits;                                               \
	};                                                                    \
	static type draw_##type(struct domain domain)                         \
	{                                                                     \
		union type##_bits x = {                                       \
			.bits = draw_bits(domain, 8 * sizeof(type), fraction) \
		};                                                            \
		printf(" %" PRIx64, (uint64_t)x.bits);                        \
		return x.number;                                              \
	}                                                                     \
	static void show_##type(type number)                                  \
	{                                                                     \
		volatile union type##_bits x = { number };                    \
		printf(isnan(x.number) ? " = nan" : " = %" PRIx64,            \
		       (uint64_t)x.bits);                                     \
	}                                                                     \
	static void show_complex_##type(type complex number)                  \
	{                                                                     \
		show_##type(__real__ number);                                 \
		show_##type(__imag__ number);                                 \
	}

DEFINE_TYPE(double, uint64_t, 52)
DEFINE_TYPE(float, uint32_t, 23)

/* Through a pointer, so that the compiler neither folds nor inlines the call. */
#define RUN(name, type, show, first, second, ...)    \
	for (long i = 0; i < count; i++) {           \
		__typeof__(name) *volatile f = name; \
		type x, y;                           \
		fputs(#name, stdout);                \
		x = draw_##type(first);              \
		y = draw_##type(second);             \
		errno = 0;                           \
		show##_##type(f(__VA_ARGS__));       \
		printf(" %d\n", errno);              \
		(void)y;                             \
	}

#define BOTH(name, ...)                \
	RUN(name, double, __VA_ARGS__) \
	RUN(name##f, float, __VA_ARGS__)
#define UNARY(name, domain) BOTH(name, show, domain, domain, x)
#define BINARY(name, first, second) BOTH(name, show, first, second, x, y)
#define ORDERED(name) BOTH(name, show, positive, positive, 2 + i % 5, x)
#define Z __builtin_complex(x, y)
#define COMPLEX(name) BOTH(name, show_complex, small, small, Z)

static void run_real(void)
{
	UNARY(acos, unit);
	UNARY(acosh, above_one);
	UNARY(asin, unit);
	UNARY(asinh, any);
	UNARY(atan, any);
	BINARY(atan2, any, any);
	UNARY(atanh, unit);
	UNARY(cbrt, any);
	UNARY(cos, any);
	UNARY(cosh, small);
	UNARY(erf, small);
	UNARY(erfc, small);
	UNARY(exp, any);
	UNARY(exp10, small);
	UNARY(exp2, any);
	UNARY(expm1, small);
	BINARY(fmod, any, any);
	BINARY(hypot, any, any);
	UNARY(j0, any);
	UNARY(j1, any);
	ORDERED(jn);
	UNARY(lgamma, any);
	UNARY(log, positive);
	UNARY(log10, positive);
	UNARY(log1p, any);
	UNARY(log2, positive);
	BINARY(pow, positive, small);
	UNARY(sin, any);
	UNARY(sinh, small);
	UNARY(sqrt, positive);
	UNARY(tan, any);
	UNARY(tanh, small);
	UNARY(tgamma, any);
	UNARY(y0, positive);
	UNARY(y1, positive);
	ORDERED(yn);
}

static void run_complex(void)
{
	BOTH(cabs, show, any, any, Z);
	BOTH(carg, show, any, any, Z);
	BOTH(cpow, show_complex, small, unit, Z, __builtin_complex(y, x));
	COMPLEX(cacos);
	COMPLEX(cacosh);
	COMPLEX(casin);
	COMPLEX(casinh);
	COMPLEX(catan);
	COMPLEX(catanh);
	COMPLEX(ccos);
	COMPLEX(ccosh);
	COMPLEX(cexp);
	COMPLEX(clog);
	COMPLEX(clog10);
	COMPLEX(csin);
	COMPLEX(csinh);
	COMPLEX(csqrt);
	COMPLEX(ctan);
	COMPLEX(ctanh);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	count = atol(argv[2]);
	state = argc > 3 ? atol(argv[3]) : 0;
	is_extreme = !strcmp(argv[1], "extreme");
	if (!strcmp(argv[1], "complex"))
		run_complex();
	else
		run_real();
	return 0;
}
