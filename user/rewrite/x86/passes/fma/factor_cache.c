// SPDX-License-Identifier: LGPL-2.1-or-later
/* Address the cache in which factors wait for a distant sum. */
#include "rewrite/x86/passes/fma/factor_cache.h"

/* The bits of a frame's address that last when Go moves a stack. */
#define FRAME_BITS 0x7f8
#define THREAD_ENTRY_SIZE 64
#define GO_ENTRY_SIZE 16
#define GO_TABLE_SIZE (4096 * GO_ENTRY_SIZE)

/* The factors of a zmm product run on into the next entry. */
_Static_assert(FRAME_BITS / 8 * THREAD_ENTRY_SIZE + 2 * ZMM_SIZE <=
		       THREAD_CACHE_SIZE,
	       "the entries must fit");

/* Since version 1.17, Go's compiler keeps the goroutine in r14. */
static bool knows_goroutine(const struct rewrite *rewrite)
{
	if (rewrite->compiler != COMPILER_GO)
		return false;
	array_for_each(instruction, &rewrite->code->instructions)
		if (instruction->integers_written & R14_BIT &&
		    instruction->operands[1].segment != ZYDIS_REGISTER_FS)
			return false;
	return true;
}

struct factor_cache factor_cache_create(struct rewrite *rewrite, uint32_t owner,
					unsigned int size)
{
	struct factor_cache cache = {
		.hash = (rewrite->function->address >> 4) * 61 + owner * 9,
		.size = size,
	};

	/* A goroutine may change threads between any two iterations of a loop. */
	if (2 * cache.size <= GO_ENTRY_SIZE && knows_goroutine(rewrite))
		cache.table = rewrite_allocate(rewrite, GO_TABLE_SIZE);
	return cache;
}

void factor_cache_emit_address(struct rewrite *rewrite,
			       const struct factor_cache *cache,
			       int32_t stack_depth, struct operand key,
			       struct operand homes[2])
{
	/* Narrow factors have a choice of offset within a thread's entry. */
	unsigned int part =
		2 * cache->size * (cache->hash >> 8) % THREAD_ENTRY_SIZE;

	emit(rewrite, LEA, key,
	     op_memory(ZYDIS_REGISTER_RSP,
		       (stack_depth + 8 * cache->hash) & FRAME_BITS, 8));
	emit(rewrite, AND, key, op_immediate(FRAME_BITS));
	if (cache->table) {
		/* Goroutines lie some 400 bytes apart, and so get 3 entries. */
		emit(rewrite, IMUL, key, key, op_immediate(16 * 1237));
		emit(rewrite, ADD, key, REG(R14));
		emit(rewrite, SHR, key, op_immediate(3));
		emit(rewrite, AND, key,
		     op_immediate(GO_TABLE_SIZE - GO_ENTRY_SIZE));
		emit(rewrite, ADD, key, op_quad(rewrite, cache->table));
		homes[0] = op_memory(key.reg, 0, cache->size);
	} else {
		homes[0] = op_thread(THREAD_CACHE + part, cache->size);
		homes[0].index = key.reg;
		homes[0].scale = THREAD_ENTRY_SIZE / 8;
	}
	homes[1] = op_part(homes[0], cache->size, cache->size);
}
