// SPDX-License-Identifier: LGPL-2.1-or-later
/* troubles WHAT: loops for ever on the x87, crashes, forks or takes signals. */
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cases/opaque.h"

static volatile double stored;
static volatile int spinning, handled;
const double *volatile nowhere;

/* The stored quotient is rounded, and on the x87 the other is not. */
OPAQUE static int spin(double a, double b)
{
	double quotient = a / b;

	for (spinning = 1; spinning && stored != quotient;) /* SPIN */
		stored = quotient; /* SPIN */
	return printf("result %d\n", spinning) < 0;
}

static void *spin_thread(void *unused)
{
	spin(0.1, NAN);
	return unused;
}

OPAQUE static double crash(double a, double b, const double *pointer)
{
	double ratio = a / b;

	while (!spinning)
		;
	return ratio * *(volatile double *)pointer + ratio; /* CRASH */
}

OPAQUE static double divide(double a, double b)
{
	double quotient = a / b; /* DIVIDE */

	handled = 1;
	return quotient + 1;
}

static void count_signal(int number)
{
	handled += number == SIGUSR1;
}

static int take_signal(void)
{
	signal(SIGUSR1, count_signal);
	raise(SIGUSR1);
	return printf("result %d\n", handled) < 0;
}

static int start_children(void)
{
	int status;

	if (!fork())
		_exit((int)divide(6, 2));
	wait(&status);
	return printf("result %d %d\n", status, system("exit 5")) < 0;
}

static int load(const char *path)
{
	double (*residue)(double, double) =
		dlsym(dlopen(path, RTLD_NOW), "residue");

	return printf("result %a\n", residue(1, 49)) < 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (!strcmp(argv[1], "spin"))
		return spin(1, 3);
	if (!strcmp(argv[1], "signal"))
		return take_signal();
	if (!strcmp(argv[1], "children"))
		return start_children();
	if (!strcmp(argv[1], "load"))
		return load(argv[2]);
	if (!strcmp(argv[1], "divide"))
		return divide(0, 0) > 0;
	if (!strcmp(argv[1], "log"))
		return log(-argc) > 0; /* LOG */
	pthread_create(&thread, NULL, spin_thread, NULL);
	return crash(1, 4, nowhere) > 0;
}
