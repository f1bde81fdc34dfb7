/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VM_PROGRAMS_PIN_H
#define FPMODE_TESTS_VM_PROGRAMS_PIN_H

#include <err.h>
#include <sched.h>

static inline void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "the guest needs two CPUs");
}

#endif
