/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_PROGRAMS_CUE_H
#define FPMODE_TESTS_PROGRAMS_CUE_H

/* A target creates the file "ready", and goes on once there is a file "go". */
#include <fcntl.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <unistd.h>

static inline void say_ready(void)
{
	/* So that Yama lets the test's fpmode, no ancestor of this, look at it. */
	prctl(PR_SET_PTRACER, getppid());
	close(creat("ready", 0644));
}

static inline bool may_go(void)
{
	return !access("go", F_OK);
}

static inline void wait_for_go(void)
{
	say_ready();
	while (!may_go())
		usleep(10000);
}

#endif
