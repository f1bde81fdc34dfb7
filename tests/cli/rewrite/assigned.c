// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A function that resumes at a label kept in a static variable, as Fortran's
 * ASSIGN compiles. The jump looks like a tail call through the linker's table.
 */
#include <stdio.h>

#include "probe.h"

static void *resume;

__attribute__((noinline)) double step(double a, double b, int is_first)
{
	double product = a * b;

	if (!is_first)
		goto *resume;
	resume = &&second;
	return product;
second:
	resume = &&third;
	return product + a;
third:
	return product + IS_EXTENDED();
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 3; i++)
		printf("%g ", step(argc + 1, argc + 2, !i));
	return 0;
}
