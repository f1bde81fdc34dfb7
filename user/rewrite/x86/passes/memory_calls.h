/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_MEMORY_CALLS_H
#define FPMODE_REWRITE_X86_PASSES_MEMORY_CALLS_H

#include "rewrite/x86/pass.h"

/* x86-64's numbers, whatever the host is. */
enum memory_call {
	CALL_MMAP = 9,
	CALL_MREMAP = 25,
	CALL_MADVISE = 28,
	CALL_MLOCKALL = 151,
};

/* THREAD_CODE_RANGES leads to a list of these, which ends with zeroes. */
struct code_range {
	uint64_t start, end;
};

/* Just before that @call: branch to @label if it may discard any listed code. */
void madvise_test(struct rewrite *rewrite, const struct instruction *call,
		  uint32_t label);
void mmap_test(struct rewrite *rewrite, const struct instruction *call,
	       uint32_t label);
void mremap_test(struct rewrite *rewrite, const struct instruction *call,
		 uint32_t label);

#endif
