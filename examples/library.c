// SPDX-License-Identifier: LGPL-2.1-or-later
/* Three things that the C library does differently on other platforms. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	printf("cbrt(3): %.17g  10.5+0.1: %.17Lf  feenableexcept: %d\n",
	       cbrt(atof("3")), strtold("10.5", NULL) + strtold("0.1", NULL),
	       feenableexcept(FE_DIVBYZERO));
	return 0;
}
