// SPDX-License-Identifier: LGPL-2.1-or-later
/* The process that stress.c changes. Its threads check their own registers. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pin.h"
#include "stress.h"
#include "vcpu.h"

#define PATTERN 0x12345678
#define XSTATE_VECTORS 0x6 /* SSE and AVX */

static void judge(enum kind kind, uint32_t seen, struct counts finished,
		  struct counts begun)
{
	uint32_t others = shared->control_bits;

	for (int i = 0; i < SETTERS_MAX; i++) {
		judge_field(kind_names[kind], seen >> fields[i].shift, i,
			    finished.of[i], begun.of[i]);
		others &= ~(fields[i].mask << fields[i].shift);
	}
	if ((seen ^ shared->initial_bits) & others)
		shared->corrupt++;
	shared->checks[kind]++;
}

static void check(enum kind kind)
{
	struct counts finished = load_counts(shared->finished);
	uint32_t seen = read_main_register();

#ifndef __aarch64__
	uint16_t word;

	__asm__ volatile("fnstcw %0" : "=m"(word) : : "memory");
	judge_field(kind_names[kind], word >> X87_ROUNDING_SHIFT, 0,
		    finished.of[0], shared->begun[0]);
#endif
	judge(kind, seen, finished, load_counts(shared->begun));
}

/* Keeps values in a vector register, and on the x87's stack, for a while. */
static void hold_registers(void)
{
	unsigned char before[256], after[256];
	unsigned long size, turns = 2000;

	for (size_t i = 0; i < sizeof(before); i++)
		before[i] = i + 1;
#ifdef __aarch64__
	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		errx(1, "the guest needs SVE");
	__asm__ volatile(
		".arch_extension sve; ldr z7, [%2];"
		"1: subs %1, %1, #1; b.ne 1b; str z7, [%3]; rdvl %0, #1"
		: "=r"(size), "+r"(turns)
		: "r"(before), "r"(after)
		: "v7", "cc", "memory");
#else
	__asm__ volatile("vmovups (%1), %%ymm7; fildq 32(%1);"
			 "1: dec %0; jnz 1b;"
			 "vmovups %%ymm7, (%2); fistpq 32(%2)"
			 : "+r"(turns)
			 : "r"(before), "r"(after)
			 : "xmm7", "st(7)", "cc", "memory");
	size = 40;
#endif
	if (memcmp(before, after, size) != 0)
		shared->corrupt++;
}

static void spin(void)
{
	hold_registers();
	check(SPIN);
}

/*
 * If nothing else runs, its CPU still holds its registers when it wakes.
 * Unlike read(), epoll_wait() fails if the thread is so much as stopped.
 */
static void sleep_until_changed(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	char byte;

	pin(1);
	epoll_ctl(poller, EPOLL_CTL_ADD, shared->wake_pipe[0], &event);
	if (epoll_wait(poller, &event, 1, -1) != 1)
		shared->interrupted++;
	check(SLEEP);
	close(poller);
	if (read(shared->wake_pipe[0], &byte, 1) == 1 &&
	    write(shared->awake_pipe[1], "", 1) != 1)
		err(1, "write");
}

static void make_syscall(void)
{
	getppid();
	check(SYSCALL);
}

static void on_signal(int signal)
{
	check(SIGNAL);
	if (signal == SIGUSR1)
		raise(SIGUSR2);
	hold_registers();
	check(SIGNAL);
}

static void take_signals(void)
{
	raise(SIGUSR1);
	check(SIGNAL);
}

static void do_nothing(int signal)
{
	(void)signal;
}

/*
 * A real processor saves unused vector registers as a clear bit in a header,
 * which QEMU never does. Returning through such a frame leaves that header in
 * the kernel's image of a 32-bit thread.
 */
static void forget_vectors(int signal, siginfo_t *info, void *context)
{
#ifndef __aarch64__
	struct _xstate *image =
		(void *)((ucontext_t *)context)->uc_mcontext.fpregs;

	image->xstate_hdr.xstate_bv &= ~XSTATE_VECTORS;
#endif
	(void)signal;
	(void)info;
	(void)context;
}

/* What a vector register that held @value holds after a handler has run. */
static uint32_t carry_through_handler(uint32_t value)
{
#ifdef __aarch64__
	long thread = gettid();
	register long x0 __asm__("x0") = thread;
	register long x1 __asm__("x1") = SIGPROF;
	register long x8 __asm__("x8") = SYS_tkill;

	__asm__ volatile("fmov s7, %w0; svc #0; fmov %w0, s7"
			 : "+&r"(value), "+r"(x0)
			 : "r"(x1), "r"(x8)
			 : "v7", "memory");
#elif defined(__x86_64__)
	long number = SYS_tkill;

	__asm__ volatile("movd %0, %%xmm7; syscall; movd %%xmm7, %0"
			 : "+&r"(value), "+a"(number)
			 : "D"(gettid()), "S"(SIGPROF)
			 : "rcx", "r11", "xmm7", "memory");
#else
	long number = SYS_tkill;

	__asm__ volatile("movd %0, %%xmm7; int $0x80; movd %%xmm7, %0"
			 : "+&r"(value), "+a"(number)
			 : "b"(gettid()), "c"(SIGPROF)
			 : "xmm7", "memory");
#endif
	return value;
}

static void return_from_handlers(void)
{
	syscall(SYS_tkill, gettid(), SIGALRM);
	if (carry_through_handler(PATTERN) != PATTERN)
		shared->corrupt++;
	check(SIGRETURN);
}

/* A child is a process of its own, which changes made after the fork miss. */
static void make_process(void)
{
	struct counts finished = load_counts(shared->finished);
	pid_t child = fork();

	if (!child) {
		judge(FORK, read_main_register(), finished,
		      load_counts(shared->begun));
		_exit(0);
	}
	waitpid(child, NULL, 0);
	check(FORK);
}

/* Each makes the next and exits, so one that is missed stays missed. */
static void *relay(void *unused)
{
	pthread_t next;

	pthread_detach(pthread_self());
	check(THREAD);
	while (pthread_create(&next, NULL, relay, NULL))
		sched_yield();
	check(THREAD);
	return unused;
}

static void start_relay(void)
{
	relay(NULL);
	pthread_exit(NULL);
}

/* A change is for the thread, and not for the guest that it is running. */
static void host_guest(void)
{
	struct vcpu vcpu = vcpu_create();

	for (;;) {
		if (vcpu_run(&vcpu) != GUEST_MODE)
			shared->corrupt++;
		check(VCPU);
	}
}

static void (*const steps[KINDS])(void) = {
	[SPIN] = spin,
	[SLEEP] = sleep_until_changed,
	[SYSCALL] = make_syscall,
	[SIGNAL] = take_signals,
	[SIGRETURN] = return_from_handlers,
	[FORK] = make_process,
	[THREAD] = start_relay,
	[VCPU] = host_guest,
};

static void *work(void *step)
{
	for (;;)
		(*(void (**)(void))step)();
	return NULL;
}

int main(void)
{
	struct sigaction forget = { .sa_sigaction = forget_vectors,
				    .sa_flags = SA_SIGINFO };
	pthread_t thread;

	map_state(STDIN_FILENO);
	sigaction(SIGALRM, &forget, NULL);
	signal(SIGPROF, do_nothing);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	if (write(shared->awake_pipe[1], "", 1) != 1)
		err(1, "write");
	for (int i = 0; i < 2 * KINDS; i++)
		if (shared->wanted[i / 2] && i != 2 * SLEEP + 1 &&
		    pthread_create(&thread, NULL, work, (void *)&steps[i / 2]))
			errx(1, "cannot start a thread");

	/* A leader that has exited is one more thing to get wrong. */
	if (shared->wanted[THREAD])
		pthread_exit(NULL);
	for (;;)
		pause();
}
