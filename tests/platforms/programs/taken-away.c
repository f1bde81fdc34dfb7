// SPDX-License-Identifier: LGPL-2.1-or-later
/* How many times (x + 1) - x is 1, in loops that have a vector part and a tail. */
#include <stdio.h>

#define COUNT 67

static volatile double large = 1e16;
static volatile int count = COUNT;
static double in[COUNT], out[COUNT];

static double total(void)
{
	double sum = 0;

	for (int i = 0; i < COUNT; i++)
		sum += out[i];
	return sum;
}

int main(void)
{
	int n = count;

	for (int i = 0; i < COUNT; i++)
		in[i] = large;
	for (int i = 0; i < n; i++)
		out[i] = (in[i] + 1) - in[i];
	printf("%g ", total());
	for (int i = 0; i < n; i++) {
		double more = in[i] * 1.5;

		out[i] = (1 + more) - more;
	}
	printf("%g\n", total());
	return 0;
}
