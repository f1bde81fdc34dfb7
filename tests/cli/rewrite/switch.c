// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A comparison just before a switch's jump, on which some cases branch, as gcc
 * may schedule it. The arithmetic is exact, so no mode may change the output.
 */
#include <stdio.h>

#define CASES 4

/*
 * With y = x * x + x, case 0 gives 2y. The others give that if n > 0, and else
 * zero. The last one lies in a cold part, outside the function.
 */
double pick(long kind, long n, double x);
__asm__("pick: .cfi_startproc\n"
	"	movapd %xmm0, %xmm1\n"
	"	mulsd %xmm1, %xmm0\n"
	"	addsd %xmm1, %xmm0\n"
	"	lea 9f(%rip), %rdx\n"
	"	movslq (%rdx, %rdi, 4), %rax\n"
	"	add %rdx, %rax\n"
	"	cmp $0, %rsi\n"
	"	jmp *%rax\n"
	"0:	addsd %xmm0, %xmm0\n"
	"	ret\n"
	"1:	jle 5f\n"
	"	addsd %xmm0, %xmm0\n"
	"	ret\n"
	"2:	jle 5f\n"
	"	addsd %xmm0, %xmm0\n"
	"	ret\n"
	"5:	pxor %xmm0, %xmm0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"3:	.cfi_startproc\n"
	"	jle 5b\n"
	"	addsd %xmm0, %xmm0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"	.section .rodata\n"
	"	.p2align 2\n"
	"9:	.long 0b - 9b, 1b - 9b, 2b - 9b, 3b - 9b, 0x7fffffff\n"
	"	.text");

int main(void)
{
	for (int n = 0; n < 2; n++)
		for (int kind = 0; kind < CASES; kind++)
			printf("%g ", pick(kind, n, 3));
	return 0;
}
