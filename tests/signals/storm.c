// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * storm SIGNALS: two threads compute until timers have interrupted them so often.
 * The handlers compute too, on both stacks, and interrupt each other. Each result
 * must be the one that the same call gave in peace.
 */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "common.h"

#define THREADS 2
#define SEEDS 8
#define SIGNALS 3
#define DELAY_MAX_NS 200000

struct results {
	double exact, rounded, invalid;
};

static struct results expected[SEEDS];
static atomic_int taken, wrong;
static int wanted;
static _Thread_local timer_t timers[SIGNALS];
static _Thread_local volatile sig_atomic_t is_armed[SIGNALS];

OPAQUE static double third(double x)
{
	return x / 3;
}

/* Results that come back unrounded, products to fuse, and conversions. */
OPAQUE static double rounded(double x)
{
	float narrow = (float)x;

	for (int i = 1; i < 40; i++) {
		x = third(x * 1.1 + i) * 2.9 - x * 0.7;
		narrow = narrow * 0.9f + (float)(int)(x * 1e9) / 7e8f;
		x += sqrt(x * x + narrow * narrow) / 5;
	}
	return x;
}

OPAQUE static double invalid(double x)
{
	double signs = 0;

	for (int i = 0; i < 10; i++)
		signs += copysign(1, (x * INFINITY + i) * (x - x) + x);
	return signs;
}

OPAQUE static struct results compute(int seed)
{
	return (struct results){ churn(seed, 200, &open_gate), rounded(seed),
				 invalid(seed + 1) };
}

static void verify(int seed)
{
	struct results now = compute(seed);

	wrong += now.exact != expected[seed].exact ||
		 now.rounded != expected[seed].rounded ||
		 now.invalid != expected[seed].invalid;
}

HANDLER(interrupt)
{
	verify(taken++ % SEEDS);
	is_armed[signal - SIGRTMIN] = 0;
}

/* Only the work sets timers, so the signals cannot starve it on a slow machine. */
static void arm(unsigned int *random)
{
	for (int i = 0; i < SIGNALS; i++) {
		struct itimerspec soon = {
			.it_value.tv_nsec = 1 + rand_r(random) % DELAY_MAX_NS
		};

		if (is_armed[i])
			continue;
		is_armed[i] = 1;
		timer_settime(timers[i], 0, &soon, NULL);
	}
}

static void *work(void *unused UNUSED)
{
	stack_t stack = { .ss_sp = map(STACK, PROT_READ | PROT_WRITE),
			  .ss_size = STACK };
	unsigned int random = 1;

	sigaltstack(&stack, NULL);
	for (int i = 0; i < SIGNALS; i++) {
		struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
					  .sigev_signo = SIGRTMIN + i };

		event._sigev_un._tid = gettid();
		if (timer_create(CLOCK_MONOTONIC, &event, &timers[i]))
			exit(1);
	}
	for (int turn = 0; taken < wanted; turn++) {
		arm(&random);
		verify(turn % SEEDS);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	wanted = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	for (int seed = 0; seed < SEEDS; seed++)
		expected[seed] = compute(seed);
	for (int i = 0; i < SIGNALS; i++)
		handle(SIGRTMIN + i, interrupt, i ? SA_ONSTACK : 0);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%.3f, %d wrong\n", expected[1].exact, wrong);
	return 0;
}
