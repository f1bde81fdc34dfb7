// SPDX-License-Identifier: LGPL-2.1-or-later
/* A library that spends its x87 probes on dull code, just before a rare event. */
#include <unistd.h>

static volatile long double one = 1, tiny = 1e-4940L, sink;

__attribute__((noinline)) static void dull(void)
{
	__asm__ volatile(
		"fld1; .rept 2000; fmul %st(0), %st(0); .endr; fstp %st(0)");
}

__attribute__((noinline)) static void rare(volatile long double *factor)
{
	sink = *factor * 3;
}

int main(void)
{
	dull();
	rare(&one);
	for (int i = 0; i < 5; i++) {
		usleep(200000);
		rare(&tiny);
	}
	return 0;
}
