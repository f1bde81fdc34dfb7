// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tells whether a process is using the processor. */
#include "base/idle.h"

#include <unistd.h>

#include "base/clock.h"

/* Enough for a thread that sleeps a millisecond at a time. */
#define IDLE_US 1100

static uint64_t process_cpu_ns(pid_t pid)
{
	struct timespec time = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

struct idle_test idle_test_start(pid_t pid)
{
	return (struct idle_test){ .pid = pid,
				   .started_ns = monotonic_ns(),
				   .cpu_ns = process_cpu_ns(pid) };
}

void idle_test_renew(struct idle_test *test)
{
	if (test && !test->finished &&
	    monotonic_ns() - test->started_ns > 3000ULL * IDLE_US)
		*test = idle_test_start(test->pid);
}

void idle_test_finish(struct idle_test *test)
{
	uint64_t passed_us;

	if (!test || test->finished)
		return;
	passed_us = (monotonic_ns() - test->started_ns) / 1000;
	if (passed_us < IDLE_US)
		usleep(IDLE_US - passed_us);
	test->idle = process_cpu_ns(test->pid) == test->cpu_ns;
	test->finished = true;
}
