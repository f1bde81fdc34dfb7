// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A thread sleeps in vfork() until the cue; with an argument it is the only one.
 * Its child then runs code that has the tracer's breakpoints.
 */
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "../programs/cue.h"

static volatile double tiny = 1e-310, sink;
static pid_t test;

static int run_child(void *unused __attribute__((unused)))
{
	prctl(PR_SET_PTRACER, test);
	close(creat("ready", 0644));
	while (!may_go())
		usleep(10000);
	signal(SIGPIPE, SIG_DFL);
	return fesetround(FE_TONEAREST);
}

static void *spawn(void *unused)
{
	static _Alignas(16) char stack[1 << 16];
	int status = -1;

	clone(run_child, stack + sizeof(stack),
	      CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	wait(&status);
	sink = tiny * 3;
	printf("%d\n", status);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	test = getppid();
	prctl(PR_SET_PTRACER, test);
	if (argc > 1)
		return !spawn(argv);
	return pthread_create(&thread, NULL, spawn, NULL) ||
	       pthread_join(thread, NULL);
}
