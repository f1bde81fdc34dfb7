// SPDX-License-Identifier: LGPL-2.1-or-later
/* Assembly relies on SSE to leave the upper halves of its registers alone. */
#include <stdio.h>

/* Gives three times the highest of the four numbers at @vector. */
double thrice_highest(const double *vector, double a, double b, double c);
__asm__("thrice_highest: .cfi_startproc\n"
	"	movapd %xmm0, %xmm3\n"
	"	vmovupd (%rdi), %ymm0\n"
	"	vmovupd (%rdi), %ymm1\n"
	"	vmovupd (%rdi), %ymm15\n"
	"	mulsd %xmm3, %xmm1\n"
	"	movapd %xmm2, %xmm3\n"
	"	addsd %xmm1, %xmm0\n"
	"	movapd %xmm0, %xmm1\n"
	"	movapd %xmm0, %xmm15\n"
	"	vaddpd %ymm1, %ymm0, %ymm0\n"
	"	vaddpd %ymm15, %ymm0, %ymm0\n"
	"	vpermpd $0xff, %ymm0, %ymm0\n"
	"	vzeroupper\n"
	"	ret\n"
	"	.cfi_endproc");

int main(void)
{
	static const double vector[] = { 1, 2, 3, 4 };

	return printf("%g\n", thrice_highest(vector, 5, 6, 7)) < 0;
}
