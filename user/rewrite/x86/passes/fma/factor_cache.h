/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_FMA_FACTOR_CACHE_H
#define FPMODE_REWRITE_X86_PASSES_FMA_FACTOR_CACHE_H

#include "rewrite/x86/flow/values.h"

/*
 * Where the factors of one product wait for a distant sum. Each frame
 * that runs it gets another entry, but entries may collide: the reader must
 * check that the factors give its product.
 */
struct factor_cache {
	uint32_t hash;
	unsigned int size; /* of a factor */
	uint64_t table; /* in the process; zero for the thread's own cache */
};

/* For factors of @size bytes. The instruction @owner tells it from others. */
struct factor_cache factor_cache_create(struct rewrite *rewrite, uint32_t owner,
					unsigned int size);

/*
 * Point @homes at the running frame's entry, by way of the general register
 * @key. The stack is @stack_depth bytes deep. It changes the flags.
 */
void factor_cache_emit_address(struct rewrite *rewrite,
			       const struct factor_cache *cache,
			       int32_t stack_depth, struct operand key,
			       struct operand homes[2]);

#endif
