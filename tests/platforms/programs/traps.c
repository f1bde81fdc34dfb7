// SPDX-License-Identifier: LGPL-2.1-or-later
/* Try each way to enable a trap, and print what comes of it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

static sigjmp_buf trapped;

static void on_trap(int signal)
{
	siglongjmp(trapped, signal);
}

/* The values of the exceptions differ between platforms. */
static void report(const char *what, int result)
{
	static volatile double zero, quotient;

	printf("%s gives %s, %s enabled, %s, ", what,
	       result == -1 ? "-1" :
	       result	    ? "another failure" :
			      "0",
	       fegetexcept() > 0 ? "some" : "none",
	       fegetround() == FE_TONEAREST ? "nearest" : "directed");
	if (sigsetjmp(trapped, 1)) {
		puts("a trap");
	} else {
		quotient = 1 / zero;
		puts("no trap");
	}
	fesetenv(FE_DFL_ENV);
	fesetround(FE_UPWARD);
}

#define TRY(call) report(#call, call)

int main(void)
{
	signal(SIGFPE, on_trap);
	TRY(feenableexcept(FE_DIVBYZERO));
	TRY(feenableexcept(0));
	TRY(fedisableexcept(FE_DIVBYZERO));
	TRY(fesetenv(FE_DFL_ENV));
#ifdef FE_NOMASK_ENV
	TRY(fesetenv(FE_NOMASK_ENV));
	TRY(feupdateenv(FE_NOMASK_ENV));
#endif
	return 0;
}
