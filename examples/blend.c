// SPDX-License-Identifier: LGPL-2.1-or-later
/* For several pages of the manual: one function to rewrite. */
#include <stdio.h>

double blend(double a, double b);

/* The attribute keeps the compiler from working the result out in main(). */
__attribute__((noinline)) double blend(double a, double b)
{
	return a * 0.1 + b;
}

int main(void)
{
	printf("%g\n", blend(10, -1));
	return 0;
}
