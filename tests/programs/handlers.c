// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * handlers KIND [late]: waits with signal frames on its stack, live or long dead, and
 * then prints its mode.
 */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cue.h"
#include "mode.h"

#define NOINLINE __attribute__((noinline))
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

#ifdef __aarch64__
#define FRAME_MARK 0x46508001
#else
#define FRAME_MARK 0x46505853
#endif

static void (*in_handler)(void);

static void handler(int signal __attribute__((unused)))
{
	in_handler();
	KEEP(0);
}

static void take_signal(int signal, int flags, void (*work)(void))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	in_handler = work;
	sigaction(signal, &action, NULL);
	raise(signal);
}

static void nothing(void)
{
}

static NOINLINE void leave_a_frame(void)
{
	char above[2048];

	KEEP(above);
	take_signal(SIGURG, 0, nothing);
	KEEP(above);
}

/* Whatever these variables hold, nobody else may change it. */
static NOINLINE void guard_variables(void)
{
	static uint32_t copy[8192];
	uint32_t variables[8192];
	bool marked = false;

	KEEP(variables);
	memcpy(copy, variables, sizeof(copy));
	for (size_t i = 0; i < sizeof(copy) / sizeof(*copy); i++)
		marked |= copy[i] == FRAME_MARK;
	if (!marked)
		puts("no frame was left");
	wait_for_go();
	KEEP(variables);
	if (memcmp(copy, variables, sizeof(copy)) != 0)
		puts("overwritten");
}

static void stale(void)
{
	leave_a_frame();
	guard_variables();
	KEEP(0);
}

static void plain(void)
{
	take_signal(SIGUSR1, 0, wait_for_go);
}

/* i386 has another frame for this. */
static void with_information(void)
{
	take_signal(SIGUSR1, SA_SIGINFO, wait_for_go);
}

static void stale_in_handler(void)
{
	take_signal(SIGUSR1, SA_NODEFER, stale);
}

static void on_signal_stack(void)
{
	take_signal(SIGUSR2, SA_ONSTACK | SA_SIGINFO, plain);
}

/* The signal stack lies above the frame of the first of three handlers. */
static void nested(void)
{
	char memory[1 << 17];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

	sigaltstack(&stack, NULL);
	take_signal(SIGHUP, 0, on_signal_stack);
	stack.ss_flags = SS_DISABLE;
	sigaltstack(&stack, NULL);
}

/* A frame that is both realigned and of varying size has the oddest rules. */
static void use_much_stack(void)
{
	static volatile size_t size = 2 << 20;
	char aligned[64] __attribute__((aligned(64)));
	char *memory = alloca(size);

	memset(memory, 0, size);
	KEEP(aligned);
	KEEP(memory);
	wait_for_go();
	KEEP(memory);
}

static void deep(void)
{
	take_signal(SIGUSR1, 0, use_much_stack);
}

static void doze(void)
{
	usleep(3000);
}

static void often(void)
{
	say_ready();
	while (!may_go()) {
		take_signal(SIGUSR1, 0, doze);
		doze();
	}
}

static void storm(void)
{
	say_ready();
	while (!may_go())
		for (int i = 0; i < 10; i++)
			take_signal(SIGUSR1, 0, nothing);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "stale", stale },
		{ "plain", plain },
		{ "with-information", with_information },
		{ "stale-in-handler", stale_in_handler },
		{ "nested", nested },
		{ "deep", deep },
		{ "often", often },
		{ "storm", storm },
	};

	/* With a second word, a tracer gets to see the signals delivered. */
	if (argc > 2) {
		wait_for_go();
		unlink("go");
	}
	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(argv[1], kinds[i].name)) {
			kinds[i].run();
			return puts(observed_mode()) < 0;
		}
	return 2;
}
