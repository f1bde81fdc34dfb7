// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * restorer KIND: spends its time between saving its registers and loading them,
 * and then prints its mode.
 */
#include <fenv.h>
#include <gnu/libc-version.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cue.h"
#include "mode.h"

static void spin(int turns)
{
	for (volatile int i = 0; i < turns; i++)
		;
}

static void pair(void)
{
	fenv_t saved;

	feholdexcept(&saved);
	spin(4000);
	fesetenv(&saved);
	spin(1000);
}

/* With LD_BIND_NOT set, each call goes through the resolver. */
static void call(void)
{
	if (!gnu_get_libc_version())
		abort();
	spin(10);
}

/* It rounds to nearest inside, and keeps the caller's direction. */
static void maths(void)
{
	static volatile double argument = 1e22, result;

	result = sin(argument);
	(void)result;
}

static void reset(void)
{
	fesetenv(FE_DFL_ENV);
}

static void reset_and_doze(void)
{
	reset();
	usleep(100);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "pair", pair },
		{ "call", call },
		{ "maths", maths },
		{ "reset", reset },
		{ "reset-and-doze", reset_and_doze },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(*kinds);
	     i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		say_ready();
		while (!may_go())
			for (int turn = 0; turn < 200; turn++)
				kinds[i].run();
		return puts(observed_mode()) < 0;
	}
	return 2;
}
