/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_IDLE_H
#define FPMODE_BASE_IDLE_H

/*
 * Tells whether a process uses the processor within about a millisecond. Other
 * work can be done meanwhile, if it wakes none of the process's threads.
 */
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct idle_test {
	pid_t pid;
	uint64_t started_ns, cpu_ns;
	bool finished, idle;
};

struct idle_test idle_test_start(pid_t pid);

/* Start again if the other work took so long that any sleeper may have run. */
void idle_test_renew(struct idle_test *test);

/* Waits for the rest of that time, unless @test is finished already or NULL. */
void idle_test_finish(struct idle_test *test);

#endif
