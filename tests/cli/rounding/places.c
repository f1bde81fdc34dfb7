// SPDX-License-Identifier: LGPL-2.1-or-later
/* Flushing and rounding that are meant for inside() must reach nothing else. */
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>
#include <xmmintrin.h>

#define APART __attribute__((noinline))
#define CONTROLS 0xffc0
#define SIGNALS 40

static volatile double tiny = 1e-310, one = 1;
static volatile long double three = 3;
static volatile int signals, leaks;
static sigjmp_buf away;
static double *volatile nowhere;

static APART void outside(const char *when)
{
	printf("%s %g %a %#x\n", when, tiny * one, one / 3,
	       _mm_getcsr() & CONTROLS);
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	leaks += (((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr &
		  CONTROLS) != 0x1f80;
	signals++;
}

static void escape(void)
{
	outside("diverted");
	siglongjmp(away, 1);
}

/* As a runtime turns a fault into an exception. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal, (void)info;
	registers[REG_RSP] = ((registers[REG_RSP] - 256) & ~15) - 8;
	registers[REG_RIP] = (greg_t)escape;
}

static APART void inside(void (*callback)(const char *when))
{
	double product, sum = 0;

	feclearexcept(FE_ALL_EXCEPT);
	product = tiny * one;
	printf("inside %g %a %La", product, one / 3, -1 / three);
	printf(" %d\n", !!fetestexcept(FE_INEXACT));
	callback("called");
	while (signals < SIGNALS)
		sum += tiny * one;
	printf("interrupted %d %d\n", sum != 0, leaks);
	tiny = tiny * one + *nowhere;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_timer,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct itimerval often = { { 0, 2000 }, { 0, 2000 } };

	sigaction(SIGALRM, &action, NULL);
	action.sa_sigaction = on_fault;
	sigaction(SIGSEGV, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	if (!sigsetjmp(away, 1))
		inside(outside);
	outside("after");
	return 0;
}
