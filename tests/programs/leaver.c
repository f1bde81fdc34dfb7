// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * leaver main|worker: that thread ends early, and the other goes on to code that
 * fpmode has to patch. It prints (1e16 + 1) - 1e16.
 *
 * With "wait" after that, it first writes the file "ready" and waits for "leave".
 * Once the thread has gone it writes "left", and keeps busy until there is "end".
 */
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile double large = 1e16, small = 1;
static pthread_t leaving;
static bool waits;

static __attribute__((noinline)) double excess(void)
{
	double a = large;

	return (a + small) - a;
}

static void touch(const char *name)
{
	close(creat(name, 0600));
}

/* Often enough for a tracer to give these functions a rest, and to end it. */
static void meet_breakpoints(void)
{
	for (int i = 0; i < 200; i++)
		fesetround(FE_TONEAREST);
	signal(SIGUSR1, SIG_IGN);
}

static void *leave(void *unused)
{
	if (waits)
		touch("ready");
	while (waits && access("leave", F_OK))
		usleep(10000);
	pthread_exit(unused);
}

static void *stay(void *unused __attribute__((unused)))
{
	pthread_join(leaving, NULL);
	meet_breakpoints();
	if (waits)
		touch("left");
	while (waits && access("end", F_OK))
		usleep(10000);
	meet_breakpoints();
	printf("%g\n", excess());
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t staying;

	if (argc < 2)
		return 2;
	waits = argc > 2;
	if (!strcmp(argv[1], "main")) {
		leaving = pthread_self();
		pthread_create(&staying, NULL, stay, NULL);
		leave(NULL);
	}
	pthread_create(&leaving, NULL, leave, NULL);
	stay(NULL);
}
