/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_SIGNALS_COMMON_H
#define FPMODE_TESTS_SIGNALS_COMMON_H

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, used))
#define UNUSED __attribute__((unused))
#define HANDLER(name)                                               \
	static void name(int signal UNUSED, siginfo_t *info UNUSED, \
			 void *context UNUSED)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define PAGE 4096
#define STACK (1UL << 17)

struct named_case {
	const char *name;
	void (*run)(void);
};

static inline int run_case(const struct named_case *cases, size_t count,
			   const char *name)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (size_t i = 0; name && i < count; i++) {
		if (!strcmp(name, cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *),
			  int flags)
{
	struct sigaction action = { .sa_sigaction = handler,
				    .sa_flags = SA_SIGINFO | flags };

	sigaction(signal, &action, NULL);
}

static inline void *map(size_t size, int access)
{
	return mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline greg_t *registers(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

/*
 * It keeps more numbers than the x87 has registers, and reads *@gate halfway.
 * Nothing is rounded, so every mode must give the native result.
 */
OPAQUE static double churn(double seed, int rounds, const volatile int *gate)
{
	double a = seed, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
	double g = a + 6, h = a + 7, i = a + 8, j = a + 9, k = a + 10;

	for (int n = rounds; n; n--) {
		double step = n & 7;

		a += step * 3, b += step * 5, c -= step * 7, d += step * 9;
		if (n == rounds / 2)
			e += *gate;
		e += step * 11, f -= step * 13, g += step * 15, h += a * 0.5;
		i += b * 0.25, j -= c * 0.125, k += d * 1.5;
	}
	return a + b + c + d + e + f + g + h + i + j + k;
}

static const volatile int open_gate;

#endif
