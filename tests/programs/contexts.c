// SPDX-License-Identifier: LGPL-2.1-or-later
/* Contexts take turns on one thread. Then each prints its mode. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "cue.h"
#include "mode.h"

#define COUNT 3

static ucontext_t contexts[COUNT];

static void take_turns(int own)
{
	static int left = COUNT;

	for (;;) {
		for (volatile int i = 0; i < 20000; i++)
			;
		if (left < COUNT || may_go()) {
			puts(observed_mode());
			if (!--left)
				exit(0);
		}
		swapcontext(&contexts[own], &contexts[(own + 1) % COUNT]);
	}
}

int main(void)
{
	static char stacks[COUNT][1 << 16];
	static volatile int next;

	for (next = 0; next < COUNT; next++) {
		ucontext_t *context = &contexts[next];

		getcontext(context);
		context->uc_stack = (stack_t){ .ss_sp = stacks[next],
					       .ss_size = sizeof(*stacks) };
		makecontext(context, (void (*)(void))take_turns, 1, next);
	}
	say_ready();
	return setcontext(&contexts[0]);
}
