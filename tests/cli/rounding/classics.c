// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Well-known ways to lose digits, a line each. Built with -DTRUTH, it prints the right
 * answers instead, from closed forms and exact fractions.
 */
#include <math.h>
#include <stdio.h>

#ifdef TRUTH
#define SHOW(name, value, truth) \
	printf("%s %.21Lg\n", name, (long double)(truth))
#else
#define SHOW(name, value, truth) printf("%s %.17g\n", name, value)
#endif

#define APART __attribute__((noinline, unused))
#define ORDER_MAX 12

/* It tends to 6, but any error leads to 100. */
static APART double muller(int n)
{
	double before = 2, u = -4;

	while (--n) {
		double next = 111 - 1130 / u + 3000 / (u * before);

		before = u;
		u = next;
	}
	return u;
}

static APART long double muller_truth(int n)
{
	return (4 * powl(5, n + 1) - 3 * powl(6, n + 1)) /
	       (4 * powl(5, n) - 3 * powl(6, n));
}

/* Kahan's form of it, which tends to 5. */
static APART double kahan(int n)
{
	double before = 4, x = 4.25;

	while (--n) {
		double next = 108 - (815 - 1500 / before) / x;

		before = x;
		x = next;
	}
	return x;
}

static APART long double kahan_truth(int n)
{
	return (powl(3, n + 1) + powl(5, n + 1)) / (powl(3, n) + powl(5, n));
}

static APART double rump(double a, double b)
{
	double b2 = b * b, b4 = b2 * b2, b6 = b4 * b2;

	return 333.75 * b6 + a * a * (11 * a * a * b2 - b6 - 121 * b4 - 2) +
	       5.5 * b4 * b4 + a / (2 * b);
}

/* The last unknown of H x = (1, 0, ..., 0), which is an integer. */
static APART double hilbert(int n)
{
	double h[ORDER_MAX][ORDER_MAX + 1];

	for (int i = 0; i < n; i++)
		for (int j = 0; j <= n; j++)
			h[i][j] = j < n ? 1.0 / (i + j + 1) : !i;
	for (int k = 0; k < n; k++)
		for (int i = k + 1; i < n; i++)
			for (int j = n; j >= k; j--)
				h[i][j] -= h[i][k] / h[k][k] * h[k][j];
	return h[n - 1][n] / h[n - 1][n - 1];
}

static APART long double hilbert_truth(int n)
{
	long double x = n % 2 ? n : -n;

	for (int k = 1; k < n; k++)
		x = x * (n + k) / k;
	return x;
}

/* The sum of 1 / (k (k + 1)) is n / (n + 1). */
static APART double telescope(int n, int compensates)
{
	float sum = 0, lost = 0;

	for (int k = 1; k <= n; k++) {
		float term = (float)(1 / (k * (k + 1.0))) - lost,
		      next = sum + term;

		lost = compensates ? next - sum - term : 0;
		sum = next;
	}
	return sum;
}

static APART double tenths(int n, int compensates)
{
	double sum = 0, lost = 0;

	while (n--) {
		double term = 0.1 - lost, next = sum + term;

		lost = compensates ? next - sum - term : 0;
		sum = next;
	}
	return sum;
}

int main(void)
{
	SHOW("muller_a", muller(6), muller_truth(6));
	SHOW("muller_b", muller(10), muller_truth(10));
	SHOW("muller_c", muller(14), muller_truth(14));
	SHOW("muller_limit", muller(40), muller_truth(40));
	SHOW("kahan_a", kahan(6), kahan_truth(6));
	SHOW("kahan_b", kahan(10), kahan_truth(10));
	SHOW("kahan_c", kahan(14), kahan_truth(14));
	SHOW("rump", rump(77617, 33096), -54767 / 66192.0L);
	SHOW("hilbert_a", hilbert(5), hilbert_truth(5));
	SHOW("hilbert_b", hilbert(8), hilbert_truth(8));
	SHOW("hilbert_c", hilbert(11), hilbert_truth(11));
	SHOW("naive", tenths(1000000, 0), 1000000 * (long double)0.1);
	SHOW("compensated", tenths(1000000, 1), 1000000 * (long double)0.1);
	SHOW("naive_float", telescope(2000, 0), 2000 / 2001.0L);
	SHOW("compensated_float", telescope(2000, 1), 2000 / 2001.0L);
	SHOW("stagnant", telescope(1000000, 0), 1000000 / 1000001.0L);
	return 0;
}
