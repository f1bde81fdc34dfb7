// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sums that compilers merge, copy or vectorise for one target and not the other. */
#include <stdio.h>

#define APART __attribute__((noinline))
#define LENGTH 16

APART double arms(const double *v, double k, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++) {
		if (v[i] > 0.1)
			sum += v[i];
		else
			sum += k * v[i];
	}
	return sum;
}

APART void neighbours(double *v, float *w, double a, double b, float c, float d)
{
	double scale = a / b;
	float narrow = c / d;

	v[2] += scale * a;
	v[3] -= scale * v[6];
	w[0] -= narrow * w[5];
	w[1] -= narrow * d;
}

APART double ending(const double *v, double x, int count)
{
	double value = v[4], slope = 0;

	for (int i = 0; i < count; i++) {
		slope = slope * x + value;
		value = value * x + v[i];
	}
	return value + 0.37 * slope;
}

APART double reduction(const double *v, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += v[i] * v[LENGTH - 1 - i];
	return sum;
}

int main(void)
{
	for (volatile int seed = 1, count = LENGTH; seed < 30; seed++) {
		double v[LENGTH], x = 3.0 / (seed + 4);
		float w[LENGTH];

		for (volatile int i = 0; i < LENGTH; i++) {
			v[i] = 1.0 / (seed + i);
			w[i] = (float)v[i];
		}
		printf("%a %a %a", arms(v, x, count), ending(v, x, count),
		       reduction(v, count));
		neighbours(v, w, x, 0.7, (float)x, 0.3f);
		printf(" %a %a %a %a\n", v[2], v[3], w[0], w[1]);
	}
	return 0;
}
