// SPDX-License-Identifier: LGPL-2.1-or-later
/* Code that rewriting cannot reach. Each case prints 6. */
#include <asm/prctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile double two = 2, three = 3;
static const char multiplication[] = "\xf2\x0f\x59\xc1\xc3";

double with_data(double x);
__asm__(".type with_data, @function\n"
	"with_data: .cfi_startproc\n"
	"	mulsd 1f(%rip), %xmm0\n"
	"	ret\n"
	"1:	.double 3\n"
	"	.cfi_endproc\n"
	".size with_data, . - with_data");

static double generated(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double product;

	memcpy(code, multiplication, sizeof(multiplication));
	mprotect(code, 4096, PROT_READ | PROT_EXEC);
	product = ((double (*)(double, double))code)(two, three);
	munmap(code, 4096);
	return product;
}

__attribute__((weak)) double multiply(double x, double y)
{
	return x * y;
}

/* No mprotect() gives it away, and there is no exit to look for it at. */
static double generated_before_exec(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, multiplication, sizeof(multiplication));
	if (((double (*)(double, double))code)(two, three) == 6)
		execlp("echo", "echo", "6", NULL);
	return 0;
}

/* Nothing may be written to the memory that %gs is given. */
__attribute__((weak)) double with_gs(void)
{
	static char own[1 << 16], zeros[sizeof(own)];
	double before = multiply(two, three);

	syscall(SYS_arch_prctl, ARCH_SET_GS, own);
	return multiply(before, 1) + (memcmp(own, zeros, sizeof(own)) != 0);
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	printf("%g\n", !strcmp(what, "jit")  ? generated() :
		       !strcmp(what, "exec") ? generated_before_exec() :
		       !strcmp(what, "gs")   ? with_gs() :

					     with_data(two));
	return 0;
}
