/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_SYSTEM_CALLS_H
#define FPMODE_REWRITE_X86_PASSES_SYSTEM_CALLS_H

#include <sys/mman.h>
#include <sys/syscall.h>

#include "rewrite/x86/pass.h"

/* With which a JIT maps the memory for its code, unless it calls mprotect(). */
#define PROT_ALL (PROT_READ | PROT_WRITE | PROT_EXEC)

/* THREAD_CODE_RANGES leads to a list of these, which ends with zeroes. */
struct code_range {
	uint64_t start, end;
};

/* A range in two registers, which a call replaces if it has one of @flags. */
struct call_range {
	ZydisRegister start, size;
	int flags; /* in the fourth argument; zero for always */
};

/* memory_calls.c: before @call, branch to @label if it may discard listed code. */
void call_range_test(struct rewrite *rewrite, const struct instruction *call,
		     const struct call_range *range, uint32_t label);

/*
 * It changes no arithmetic, so it reaches every function whatever --only and
 * --skip say. It must be the last pass.
 */
extern const struct pass signal_calls_pass;

#endif
