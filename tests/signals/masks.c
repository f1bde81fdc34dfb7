// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Set a mask or an action in some way, run a function for the first time, and
 * print what the kernel then has. Each way gets a process of its own.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

#define BIT(signal) (1UL << ((signal)-1))

struct kernel_action {
	void *handler;
	unsigned long flags;
	void *restorer;
	unsigned long mask;
};

static volatile double sink;
static volatile int calls, code;
static unsigned long chosen;
static sigjmp_buf escape;

/* Its second instruction lies under the jump that it is patched with. */
double twice(double x);
__asm__(".text\n"
	".type twice, @function\n"
	"twice: .cfi_startproc\n"
	"	xor %eax, %eax\n"
	"	nop\n"
	"	addsd %xmm0, %xmm0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size twice, . - twice");

static inline __attribute__((always_inline)) long raw(long number, long first,
						      void *second, void *third)
{
	register long size __asm__("r10") = sizeof(long);

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(size)
			 : "rcx", "r11", "memory");
	return number;
}

static void run_new_code(void)
{
	static volatile int offsets[] = { 0, 2, 3 };

	sink = churn(1, 10, &open_gate);
	for (size_t i = 0; i < COUNT(offsets); i++)
		sink = ((double (*)(double))((char *)twice + offsets[i]))(1);
}

static void print_state(void)
{
	FILE *file = fopen("/proc/thread-self/status", "r");
	char line[4096];

	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "Sig", 3) && line[3] != 'Q')
			printf("%.*s ", 24, line);
	fclose(file);
}

HANDLER(count)
{
	calls++;
	code = info->si_code * 10 + (info->si_pid == getpid());
}

HANDLER(check)
{
	run_new_code();
	print_state();
}

static sigset_t *set_of(unsigned long bits)
{
	static sigset_t set;

	memcpy(&set, &bits, sizeof(bits));
	return &set;
}

static void by_library(void)
{
	sigprocmask(SIG_BLOCK, set_of(chosen), NULL);
}

static void by_number(void)
{
	unsigned long both_ways = chosen;

	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &both_ways, &both_ways, 8);
}

static void by_instruction(void)
{
	raw(SYS_rt_sigprocmask, SIG_BLOCK, &chosen, NULL);
}

static void by_mistake(void)
{
	printf("%ld ", raw(SYS_rt_sigprocmask, 99, &chosen, NULL));
	printf("%ld ", raw(SYS_rt_sigprocmask, SIG_BLOCK, (void *)8, NULL));
	printf("%ld ", raw(SYS_rt_sigaction, SIGTRAP, (void *)8, NULL));
}

static void undone(void)
{
	by_library();
	raw(SYS_rt_sigprocmask, SIG_UNBLOCK, &chosen, NULL);
}

static void raise_with(void (*handler)(int, siginfo_t *, void *),
		       unsigned long mask)
{
	struct sigaction action = { .sa_sigaction = handler,
				    .sa_flags = SA_SIGINFO | SA_NODEFER,
				    .sa_mask = *set_of(mask) };

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
}

static void in_handler(void)
{
	raise_with(check, chosen);
}

static void after_handler(void)
{
	raise_with(count, chosen);
}

HANDLER(block_here)
{
	by_library();
}

static void until_return(void)
{
	raise_with(block_here, 0);
}

HANDLER(block_there)
{
	memcpy(&((ucontext_t *)context)->uc_sigmask, &chosen, sizeof(chosen));
}

static void by_return(void)
{
	raise_with(block_there, 0);
}

HANDLER(jump_out)
{
	siglongjmp(escape, 1);
}

static void by_jump(void)
{
	if (!sigsetjmp(escape, 0))
		raise_with(jump_out, chosen);
}

static void suspend(void (*handler)(int, siginfo_t *, void *),
		    unsigned long before, unsigned long meanwhile)
{
	sigprocmask(SIG_BLOCK, set_of(before | BIT(SIGUSR1)), NULL);
	raise_with(handler, 0);
	sigsuspend(set_of(meanwhile & ~BIT(SIGUSR1)));
}

static void while_suspended(void)
{
	suspend(check, 0, chosen);
}

static void after_suspending(void)
{
	suspend(count, chosen, 0);
}

static void *check_thread(void *unused UNUSED)
{
	check(0, NULL, NULL);
	return NULL;
}

static void inherited(void)
{
	pthread_t thread;

	by_library();
	pthread_create(&thread, NULL, check_thread, NULL);
	pthread_join(thread, NULL);
}

static void waiting(void)
{
	by_library();
	raise(SIGTRAP);
	raise(SIGILL);
	run_new_code();
#ifdef LOADS_LIBRARY
	dlopen("libresolv.so.2", RTLD_NOW);
#endif
	print_state();
	sigprocmask(SIG_SETMASK, set_of(0), NULL);
}

static void set_actions(int kind)
{
	struct kernel_action action = { SIG_IGN };

	for (int signal = SIGILL; signal <= SIGTRAP; signal++) {
		if (kind == 1)
			handle(signal, count, 0);
		if (kind == 2)
			raw(SYS_rt_sigaction, signal, &action, NULL);
		if (kind == 3) {
			handle(signal, count, SA_RESETHAND);
			raise(signal);
		}
	}
}

static void try(void (*way)(void), int kind)
{
	int status;

	if (fork()) {
		wait(&status);
		printf("status %d\n", status & 0x7f);
		return;
	}
	set_actions(kind);
	way();
	check(0, NULL, NULL);
	printf("%d %d ", calls, code);
	_exit(0);
}

int main(void)
{
	static void (*const ways[])(void) = {
		by_library, by_number,	by_instruction,	 by_mistake,
		undone,	    in_handler, after_handler,	 until_return,
		by_return,  by_jump,	while_suspended, after_suspending,
		inherited,  waiting,
	};
	static const unsigned long masks[] = {
		BIT(SIGTRAP),
		BIT(SIGILL) | BIT(SIGABRT),
		0x7fffffff & ~BIT(SIGTRAP),
	};

	setvbuf(stdout, NULL, _IONBF, 0);
	for (size_t i = 0; i < COUNT(ways) * COUNT(masks) * 4; i++) {
		chosen = masks[i / 4 % COUNT(masks)];
		printf("way %zu, mask %lx, action %zu: ", i / 4 / COUNT(masks),
		       chosen, i % 4);
		try(ways[i / 4 / COUNT(masks)], (int)(i % 4));
	}
	return 0;
}
