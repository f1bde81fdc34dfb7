// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Assembly without unwind tables passes a number to its own subroutine in xmm9, and
 * gets the result in xmm10.
 */
#include <stdio.h>

/* Gives 4x squared. */
double square_twice(double x);
__asm__("square_twice:\n"
	"	movapd %xmm0, %xmm9\n"
	"	addsd %xmm0, %xmm9\n"
	"	call 1f\n"
	"	movapd %xmm10, %xmm0\n"
	"	ret\n"
	"1:	movapd %xmm9, %xmm10\n"
	"	mulsd %xmm9, %xmm10\n"
	"	ret");

int main(void)
{
	return printf("%g\n", square_twice(3)) < 0;
}
