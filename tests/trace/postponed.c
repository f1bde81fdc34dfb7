// SPDX-License-Identifier: LGPL-2.1-or-later
/* A library whose function spends all its x87 probes before it gets to its event. */
#include <unistd.h>

static volatile long double tiny = 1e-4940L, sink;

__attribute__((noinline)) static void rare(void)
{
	__asm__ volatile("fld1; .rept 400; fmul %st(0), %st(0); .endr\n"
			 "fstp %st(0)");
	sink = tiny * 3;
}

int main(void)
{
	for (int i = 0; i < 8; i++) {
		rare();
		usleep(250000);
	}
	return 0;
}
