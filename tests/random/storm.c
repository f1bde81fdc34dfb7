// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Run a random program again and again under a storm of signals, and print its
 * checksum, which must be the same each time. With an argument, run it once in
 * peace, to see whether it does some work, ends soon, and underflows.
 */
#include "storm.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define HITS_WANTED 100
#define DELAY_MIN_US 10
#define DELAY_MAX_US 2000
#define PEACE_LIMIT_US 20000
#define STEPS_MIN 50

/* The program's variables are moved to this section, so that they can be reset. */
extern char state_start[] __asm__("__start_random_state");
extern char state_end[] __asm__("__stop_random_state");

/* Here it also makes that section exist, if the program has no variables. */
static uint64_t checksum __attribute__((section("random_state")));
static uint64_t steps;
static volatile double input = 0.1;
static double expected;
static volatile sig_atomic_t hits, handler_was_wrong;

void checksum_add(uint64_t value)
{
	checksum = (checksum ^ value) * 0x9e3779b97f4a7c15;
	checksum ^= checksum >> 32;
}

void checksum_add_number(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	checksum_add(isnan(value) ? bits << 1 : bits);
}

void note_steps(uint64_t count)
{
	steps = count;
}

/* It uses the registers and the scratch space that the program does. */
static __attribute__((noinline)) double compute(void)
{
	double x = input, sum = 0;
	float product = 1;

	for (int i = 1; i < 8; i++) {
		sum += x * i / (x + i);
		product *= (float)sum - 3;
	}
	return sum * product + exp(x) + (int)(sum * 1000);
}

static void set_timer(int which, long microseconds)
{
	setitimer(which,
		  &(struct itimerval){ .it_value.tv_usec = microseconds },
		  NULL);
}

/* The interval is as short as lets the program move, however slow signals are. */
static void on_alarm(int signal, siginfo_t *info, void *context)
{
	static long delay = DELAY_MIN_US;
	static greg_t previous;
	greg_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	(void)signal, (void)info;
	handler_was_wrong |= compute() != expected;
	if (pc != previous || delay >= DELAY_MAX_US) {
		hits++;
		delay = delay * 3 / 4 + DELAY_MIN_US / 4;
	} else {
		delay *= 2;
	}
	previous = pc;
	set_timer(ITIMER_REAL, delay);
}

__attribute__((constructor)) static void start_storm(void)
{
	struct sigaction action = { .sa_sigaction = on_alarm,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	expected = compute();
	sigaction(SIGALRM, &action, NULL);
	set_timer(ITIMER_REAL, DELAY_MIN_US);
}

static void end_storm(void)
{
	signal(SIGALRM, SIG_IGN);
}

static uint64_t run_once(const char *initial)
{
	memcpy(state_start, initial, state_end - state_start);
	random_main();
	return checksum;
}

static int run_in_peace(const char *initial)
{
	end_storm();
	set_timer(ITIMER_VIRTUAL, PEACE_LIMIT_US);
	feclearexcept(FE_UNDERFLOW);
	run_once(initial);
	puts(fetestexcept(FE_UNDERFLOW) ? "underflows" : "ends");
	return steps < STEPS_MIN;
}

static int run_in_storm(const char *initial)
{
	uint64_t first = run_once(initial), later;

	/* So far the signals have mostly met the rewriting itself. */
	hits = 0;
	do
		later = run_once(initial);
	while (later == first && hits < HITS_WANTED);
	end_storm();
	printf("%016" PRIx64 " %a\n", first, expected);
	if (later != first)
		printf("a later run gave %016" PRIx64 "\n", later);
	if (handler_was_wrong)
		puts("the handler computed wrongly");
	return later != first || handler_was_wrong;
}

int main(int argc, char **argv)
{
	char *initial = malloc(state_end - state_start);
	int status;

	(void)argv;
	if (!initial)
		return 2;
	memcpy(initial, state_start, state_end - state_start);
	status = argc > 1 ? run_in_peace(initial) : run_in_storm(initial);
	free(initial);
	return status;
}
