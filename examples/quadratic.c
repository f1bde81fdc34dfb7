// SPDX-License-Identifier: LGPL-2.1-or-later
/* The smaller root of x^2 - b x + c, by the school formula and by a stable one. */
#include <math.h>
#include <stdio.h>

int main(void)
{
	volatile double b = 12345.678, c = 0.1;
	double root = sqrt(b * b - 4 * c);
	double school = (b - root) / 2;
	double stable = 2 * c / (b + root);

	printf("school %.15e\n", school);
	printf("stable %.15e\n", stable);
	puts(school < stable ? "school is less" : "school is not less");
	return 0;
}
