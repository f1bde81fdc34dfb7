/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A test enables the trap for division by zero, and expects SIGFPE. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile double one = 1, zero = 0;

static void caught(int number __attribute__((unused)))
{
	_exit(write(STDOUT_FILENO, "trapped\n", 8) != 8);
}

int main(void)
{
	signal(SIGFPE, caught);
	printf("feenableexcept: %d\n", feenableexcept(FE_DIVBYZERO));
	fflush(stdout);
	printf("FAIL: no trap, got %g\n", one / zero);
	return 0;
}
