// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The last constructor has run once before the entry point, so it has been copied
 * by the time that --hold gives it a breakpoint.
 */
#include <fenv.h>
#include <stdio.h>

static volatile double large = 1e16, small = 1;
static int runs, excess;

static void construct(void)
{
	double a = large;

	excess = (int)((a + small) - a);
	if (runs++)
		fesetround(FE_UPWARD);
}

__attribute__((used, section(".preinit_array"))) static void (*early)(void) =
	construct;
__attribute__((used,
	       section(".init_array"))) static void (*late)(void) = construct;

int main(void)
{
	printf("%d %s\n", excess, fegetround() == FE_UPWARD ? "up" : "nearest");
	return 0;
}
