// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Prints whether a generated cpuid shows SSE2 and SSSE3: in this thread, in one that
 * was there before the code, and in a child. That thread blocks every signal, and
 * the program's handler of SIGSEGV must outlast it.
 */
#include <cpuid.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t generated;
static void *volatile code;

static void show(void)
{
	unsigned int a = 1, b, c = 0, d;

	/* Below the red zone. */
#ifdef __x86_64__
	__asm__ volatile("sub $128, %%rsp; call *%4; add $128, %%rsp"
#else
	__asm__ volatile("call *%4"
#endif
			 : "+a"(a), "=b"(b), "+c"(c), "=d"(d)
			 : "S"(code));
	printf("%d%d ", !!(d & bit_SSE2), !!(c & bit_SSSE3));
	fflush(stdout);
}

static void *show_later(void *unused)
{
	sigset_t signals;

	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pthread_barrier_wait(&generated);
	show();
	pthread_sigmask(SIG_BLOCK, NULL, &signals);
	printf("%s ", sigismember(&signals, SIGSEGV) ? "blocked" : "unblocked");
	return unused;
}

static void on_fault(int signal __attribute__((unused)))
{
	_exit(write(STDOUT_FILENO, "caught\n", 7) < 0);
}

int main(void)
{
	static const char cpuid_and_return[] = { 0x0f, (char)0xa2, (char)0xc3 };
	pthread_t thread;

	signal(SIGSEGV, on_fault);
	pthread_barrier_init(&generated, NULL, 2);
	pthread_create(&thread, NULL, show_later, NULL);
	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, cpuid_and_return, sizeof(cpuid_and_return));
	pthread_barrier_wait(&generated);
	pthread_join(thread, NULL);
	show();
	if (!fork()) {
		show();
		return 0;
	}
	wait(NULL);
	/* A privileged instruction raises the same signal, with the same code. */
	__asm__ volatile("hlt");
	return 1;
}
