// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Handlers that do not simply return. A fault starts each of them amid rewritten
 * code, so nothing depends on timing. Each case prints what it does natively.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

#define AUTODISARM (1U << 31)
#define FIBRES 40
#define ROUNDS 100

static volatile double sink;
static sigjmp_buf escape;

static void open_page(const siginfo_t *info)
{
	sink = churn(77, ROUNDS, &open_gate);
	mprotect(info->si_addr, PAGE, PROT_READ);
}

static double interrupted(double seed)
{
	return churn(seed, ROUNDS, map(PAGE, PROT_NONE));
}

HANDLER(mend)
{
	open_page(info);
}

HANDLER(inner)
{
	handle(SIGSEGV, mend, SA_NODEFER | SA_ONSTACK);
	printf("%.3f ", interrupted(2));
}

HANDLER(outer)
{
	raise(SIGUSR1);
	open_page(info);
}

static void *nest_on(void *stack)
{
	for (int way = 0; way < 4; way++) {
		stack_t alternate = { .ss_sp = stack,
				      .ss_flags = way & 1 ? AUTODISARM : 0,
				      .ss_size = STACK };

		syscall(SYS_sigaltstack, &alternate, NULL);
		handle(SIGUSR1, inner, SA_ONSTACK);
		handle(SIGSEGV, outer, SA_NODEFER | (way & 2 ? SA_ONSTACK : 0));
		printf("%.3f\n", interrupted(1));
	}
	return NULL;
}

static void alternate_stacks(void)
{
	char *stacks = map(3 * STACK, PROT_READ | PROT_WRITE);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks + STACK, STACK);
	/* Above the thread's own stack, then below it. */
	for (int side = 2; side >= 0; side -= 2) {
		pthread_create(&thread, &attributes, nest_on,
			       stacks + side * STACK);
		pthread_join(thread, NULL);
	}
}

HANDLER(jump_out)
{
	siglongjmp(escape, 1);
}

/* At many depths, so that frames overwrite each other only in part. */
OPAQUE static void abandon(int count)
{
	const int *gate = map(PAGE, PROT_NONE);

	handle(SIGSEGV, jump_out, SA_NODEFER);
	for (volatile int i = 0; i < count; i++) {
		volatile char padding[i % 500 * 16 + 1];

		padding[0] = 0;
		if (!sigsetjmp(escape, 0))
			sink = churn(padding[0], ROUNDS, gate);
	}
}

HANDLER(abandon_others)
{
	abandon(2500);
	open_page(info);
}

static void outlast(void)
{
	handle(SIGSEGV, abandon_others, SA_NODEFER);
	printf("%.3f\n", interrupted(3));
}

static long status_field(long pid, const char *name)
{
	char text[8192] = "";
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%ld/status", pid);
	file = fopen(text, "r");
	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		exit(1);
	fclose(file);
	return strtol(strstr(text, name) + strlen(name), NULL, 10);
}

/* It prints the supervisor's growth in MB, then the stops in 1000 calls. */
static void abandon_many(void)
{
	long supervisor = status_field(getpid(), "TracerPid:"), before;

	abandon(2500);
	before = status_field(supervisor, "VmHWM:");
	abandon(10000);
	printf("%ld ", (status_field(supervisor, "VmHWM:") - before) / 1024);
	before = status_field(getpid(), "\nvoluntary_ctxt_switches:");
	for (int i = 0; i < 1000; i++)
		getppid();
	printf("%ld\n",
	       status_field(getpid(), "\nvoluntary_ctxt_switches:") - before);
}

HANDLER(fork_first)
{
	if (fork())
		wait(NULL);
	open_page(info);
}

static void forking(void)
{
	handle(SIGSEGV, fork_first, 0);
	printf("%.3f\n", interrupted(4));
}

/* With SIGSEGV blocked in the code that it returns to. */
HANDLER(make_calls)
{
	for (int i = 0; i < info->si_value.sival_int; i++)
		getppid();
}

static void blocked_faults(void)
{
	struct sigaction action;
	sigset_t set;

	handle(SIGSEGV, mend, 0);
	handle(SIGUSR1, make_calls, 0);
	sigemptyset(&set);
	sigaddset(&set, SIGSEGV);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (int calls = 0; calls <= 200; calls += 200) {
		sigqueue(getpid(), SIGUSR1, (union sigval){ calls });
		sigprocmask(SIG_BLOCK, NULL, &set);
		sigaction(SIGSEGV, NULL, &action);
		printf("%d %d\n", sigismember(&set, SIGSEGV),
		       action.sa_sigaction == mend);
	}
}

/* A scheduler that keeps contexts itself, and returns to them by other frames. */
static struct parked {
	gregset_t integers;
	struct _libc_fpstate numbers;
} parked[2];

static void run_second(void)
{
	printf("%.3f\n", interrupted(6));
	_exit(0);
}

HANDLER(exchange)
{
	static int turn;
	mcontext_t *now = &((ucontext_t *)context)->uc_mcontext;

	if (signal == SIGSEGV) {
		memcpy(parked[turn].integers, now->gregs, sizeof(gregset_t));
		parked[turn].numbers = *now->fpregs;
		open_page(info);
	}
	if (turn++) {
		memcpy(now->gregs, parked[turn - 2].integers,
		       REG_CSGSFS * sizeof(greg_t));
		*now->fpregs = parked[turn - 2].numbers;
		return;
	}
	now->gregs[REG_RIP] = (greg_t)run_second;
	now->gregs[REG_RSP] =
		(greg_t)map(STACK, PROT_READ | PROT_WRITE) + STACK - 8;
}

static void moved_contexts(void)
{
	handle(SIGSEGV, exchange, 0);
	handle(SIGUSR1, exchange, 0);
	printf("%.3f\n", interrupted(5));
	raise(SIGUSR1);
}

static ucontext_t scheduler, fibres[FIBRES];
static int current;

HANDLER(yield)
{
	swapcontext(&fibres[current], &scheduler);
	open_page(info);
}

static void fibre(void)
{
	printf("%.3f\n", interrupted(current));
	setcontext(&scheduler);
}

static void *resume_every_other(void *first)
{
	for (int i = first ? 1 : 0; i < FIBRES; i += 2) {
		current = i * 7 % FIBRES;
		swapcontext(&scheduler, &fibres[current]);
	}
	return NULL;
}

static void user_threads(void)
{
	pthread_t thread;

	handle(SIGSEGV, yield, 0);
	for (current = 0; current < FIBRES; current++) {
		getcontext(&fibres[current]);
		fibres[current].uc_stack =
			(stack_t){ .ss_sp = map(STACK, PROT_READ | PROT_WRITE),
				   .ss_size = STACK };
		makecontext(&fibres[current], fibre, 0);
		swapcontext(&scheduler, &fibres[current]);
	}
	resume_every_other(NULL);
	pthread_create(&thread, NULL, resume_every_other, &thread);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct named_case cases[] = {
		{ "alternate", alternate_stacks }, { "outlast", outlast },
		{ "abandon", abandon_many },	   { "fork", forking },
		{ "blocked", blocked_faults },	   { "fibres", user_threads },
		{ "moved", moved_contexts },
	};

	return run_case(cases, COUNT(cases), argc > 1 ? argv[1] : NULL);
}
