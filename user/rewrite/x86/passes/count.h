/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_COUNT_H
#define FPMODE_REWRITE_X86_PASSES_COUNT_H

#include "isa/operation.h"
#include "rewrite/x86/pass.h"

#define COUNTERS_MAX (1 << 19)

/* Executions of one instruction by one thread. They lie at THREAD_EXTRA. */
struct counter {
	uint64_t inputs; /* with a subnormal operand */
	uint64_t both; /* those of them with a subnormal result too */
	uint64_t only_results;
};

struct count_sink {
	/* The number of the counter for an instruction, or a negative errno. */
	long (*assign)(struct count_sink *sink, const struct binary *binary,
		       uint64_t address, enum operation operation);
};

/* The pass that counts subnormal operations. No other may run after it. */
struct pass count_pass(struct count_sink *sink);

#endif
