// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Assembly keeps a vector in ymm14 across a shared middle part, which never names
 * that register and has vzeroupper only on another path.
 */
#include <stdio.h>

/* Gives the highest of the four numbers at @vector. */
double highest(const double *vector, long other_path);
__asm__("highest: .cfi_startproc\n"
	"	vmovupd (%rdi), %ymm14\n"
	"	jmp 1f\n"
	"	.cfi_endproc\n"
	"1:	.cfi_startproc\n"
	"	vfmadd231pd %ymm2, %ymm1, %ymm0\n"
	"	test %rsi, %rsi\n"
	"	jz 2f\n"
	"	vzeroupper\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"2:	.cfi_startproc\n"
	"	vpermpd $0xff, %ymm14, %ymm0\n"
	"	vzeroupper\n"
	"	ret\n"
	"	.cfi_endproc");

int main(void)
{
	static const double vector[] = { 1, 2, 3, 4 };

	return printf("%g\n", highest(vector, 0)) < 0;
}
