/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the stress test shares with its target, which may be a 32-bit program. */
#ifndef FPMODE_TESTS_VM_PROGRAMS_STRESS_H
#define FPMODE_TESTS_VM_PROGRAMS_STRESS_H

#include <err.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "main-register.h"

#define SETTERS_MAX 2
#define X87_ROUNDING_SHIFT 10

enum kind {
	SPIN,
	SLEEP,
	SYSCALL,
	SIGNAL,
	SIGRETURN,
	FORK,
	THREAD,
	VCPU,
	KINDS
};

static const char *const kind_names[KINDS] = {
	[SPIN] = "spin",     [SLEEP] = "sleep",		[SYSCALL] = "syscall",
	[SIGNAL] = "signal", [SIGRETURN] = "sigreturn", [FORK] = "fork",
	[THREAD] = "thread", [VCPU] = "vcpu",
};

static const struct field {
	int shift;
	uint32_t mask;
} fields[SETTERS_MAX] = { { ROUNDING_SHIFT, 3 }, { FLUSH_SHIFT, 1 } };

struct sighting {
	char who[16];
	unsigned int value, change;
	int setter;
};

/* The target finds this in its standard input. */
static struct shared {
	bool wanted[KINDS];
	unsigned int changes;
	uint32_t control_bits, initial_bits;
	int wake_pipe[2], awake_pipe[2];

	atomic_uint begun[SETTERS_MAX], finished[SETTERS_MAX];
	atomic_uint checks[KINDS], stale, corrupt, interrupted, made;
	struct sighting first_stale;
} * shared;

struct counts {
	unsigned int of[SETTERS_MAX];
};

static inline void map_state(int fd)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
}

static inline struct counts load_counts(atomic_uint *counts)
{
	return (struct counts){ { counts[0], counts[1] } };
}

static inline void judge_field(const char *who, uint32_t value, int setter,
			       unsigned int finished, unsigned int begun)
{
	uint32_t mask = fields[setter].mask;
	struct sighting sighting = { "", value & mask, finished, setter };

	if (!shared->changes || ((value - finished) & mask) <= begun - finished)
		return;
	strncpy(sighting.who, who, sizeof(sighting.who) - 1);
	if (!shared->stale++)
		shared->first_stale = sighting;
}

#endif
