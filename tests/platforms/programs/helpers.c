// SPDX-License-Identifier: LGPL-2.1-or-later
/* Products that reach their sums through inlined helpers, or across a call. */
#include <stdio.h>

#define APART __attribute__((noinline, used))
#define RETURN(value) return value

struct point {
	float x, y, z;
};

static inline struct point add(struct point a, struct point b)
{
	return (struct point){ a.x + b.x, a.y + b.y, a.z + b.z };
}

static inline struct point scale(struct point a, float k)
{
	return (struct point){ a.x * k, a.y * k, a.z * k };
}

static inline double plus(double a, double b)
{
	return a + b;
}

static inline double times(double a, double b)
{
	return a * b;
}

/* x86 computes the last argument first, and the other targets the first. */
APART double arguments(double a, double b, double c, double d)
{
	return plus(times(a, b), times(plus(a, times(c, b)), d));
}

/* All targets compute the left operand first. */
APART double operands(double a, double b, double c, double d)
{
	RETURN(times(a + c, b) + times(c, d));
}

/* Two of the three sums are packed on x86. */
APART struct point blend(const struct point *p, const float *k)
{
	return add(scale(p[0], k[2]), scale(p[1], k[5]));
}

/* clang fuses nothing across a helper, however it packs the products. */
APART double shared_factor(const double *x, const double *k)
{
	return plus(times(times(x[0], k[1]), k[3]), times(x[0], k[0]));
}

APART struct point neighbours(const struct point *p, const float *k)
{
	return add(scale(p[0], k[3]), scale(p[1], k[2]));
}

APART void fetch(volatile double *to)
{
	*to = 0.3;
}

APART double across_call(double a, double b)
{
	double product = a * b, other;

#if defined(__x86_64__) && !defined(__clang__)
	/* gcc does this by itself when it has a general register to spare. */
	register double kept __asm__("rbx") = product;

	__asm__("" : "+r"(kept));
	fetch(&other);
	__asm__("" : "+r"(kept));
	product = kept;
#else
	fetch(&other);
#endif
	return product - other;
}

int main(void)
{
	for (volatile int seed = 1; seed < 30; seed++) {
		double x = seed / 7.0, y = 3.0 / (seed + 4);
		float k[6] = { [2] = (float)x, [3] = 0.9f, [5] = (float)y };
		struct point p[] = { { 0.1f, (float)y, 0.7f },
				     { (float)x, -0.3f, 1.1f } };
		struct point sum = blend(p, k), other = neighbours(p, k);
		double factors[] = { y, 0.3, 0, -x };

		printf("%a %a %a %a %a %a\n", arguments(x, 0.3, y, -0.7),
		       operands(x, 0.3, y, -0.7), across_call(x, y), sum.x,
		       sum.y, sum.z);
		printf("%a %a %a %a\n", shared_factor(&x, factors), other.x,
		       other.y, other.z);
	}
	return 0;
}
