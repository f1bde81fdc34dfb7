/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A test expects a negative NaN to keep its sign when widened or narrowed. */
#include <math.h>
#include <stdio.h>

static volatile float narrow = -NAN;
static volatile double wide = -(double)NAN;

int main(void)
{
	volatile double widened = narrow;
	volatile float narrowed = (float)wide;

	printf("widened: %s\n", signbit(widened) ? "negative" : "positive");
	printf("narrowed: %s\n", signbit(narrowed) ? "negative" : "positive");
	return 0;
}
