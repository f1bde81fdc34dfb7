// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The instruction after a call that never returns is also the target of a branch
 * from a cold part, which brings status flags with it.
 */
#include <stdio.h>

/* Gives 2x if n > 0, and else x. */
double scale(long n, double x);
__asm__("scale: .cfi_startproc\n"
	"	jmp 3f\n"
	"	call abort@PLT\n"
	"1:	mulsd 4f(%rip), %xmm0\n"
	"	jle 2f\n"
	"	addsd %xmm0, %xmm0\n"
	"2:	mulsd 4f(%rip), %xmm0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"3:	.cfi_startproc\n"
	"	cmp $0, %rdi\n"
	"	jmp 1b\n"
	"	.cfi_endproc\n"
	"	.section .rodata\n"
	"4:	.double 1\n"
	"	.text");

int main(void)
{
	return printf("%g %g\n", scale(0, 3), scale(1, 3)) < 0;
}
