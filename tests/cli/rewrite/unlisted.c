// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Assembly that cannot be rewritten once it is stripped: it has no unwind table,
 * and holds bytes that are not code. Its arithmetic is far from all else, since
 * the kernel maps in a page's neighbours with it.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int successor(int n);
double square(double x);

__asm__(".text\n"
	"successor: lea 1(%rdi), %eax; ret\n"
	".byte 0x06\n"
	".fill 1 << 21, 1, 0xc3\n"
	"square: mulsd %xmm0, %xmm0; ret\n"
	".fill 1 << 21, 1, 0xc3\n");

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	printf("%g ", *scene ? square(argc) + 2 : successor(5));
	if (!strcmp(scene, "discard"))
		return madvise((void *)((size_t)square & -4096), 4096,
			       MADV_DONTNEED);
	return 0;
}
