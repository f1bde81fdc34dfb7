// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A function turns flushing on so often that --hold gives its copy a detour. Then
 * it is entered past its start, which has it copied anew. Prints how many calls
 * left flushing on.
 */
#include <stdio.h>
#include <xmmintrin.h>

#define CALLS 20

typedef void loader(const unsigned int *mxcsr);
loader load;

__asm__(".text; .globl load; .type load, @function\n"
	"load: .cfi_startproc\n"
	"xor %eax, %eax; xor %ecx, %ecx; xor %edx, %edx\n"
	"addsd %xmm1, %xmm0; ldmxcsr (%rdi); ret\n"
	".cfi_endproc; .size load, . - load");

int main(void)
{
	const unsigned int flushing = _mm_getcsr() | _MM_FLUSH_ZERO_ON;
	volatile int skipped = 0;
	int flushed = 0;

	for (int i = 0; i < 2 * CALLS; i++) {
		((loader *)((char *)load + skipped))(&flushing);
		flushed += _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON;
		skipped = i < CALLS ? 0 : 2;
	}
	printf("%d\n", flushed);
	return 0;
}
