/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_HOLD_DETOUR_H
#define FPMODE_AGENTS_HOLD_DETOUR_H

#include "supervisor/arch/abi.h"

/*
 * At @address is a breakpoint on a write of MXCSR or FPCR. Replace that with a
 * jump to code that writes all but the @pinned bits. -ENOSPC if no free page is
 * in reach, and -EOPNOTSUPP for a form of the instruction that is not known.
 */
int detour_install(struct task *task, uint64_t address, uint32_t pinned);

/* The rest is the code of a detour, which each architecture makes. */
#define BRANCH_MAX 10 /* with its padding */

struct detour {
	uint64_t address; /* of the write */
	struct instruction_bytes original; /* followed by what comes after it */
	unsigned int padding; /* bytes before the jump */
	uint64_t lowest, highest; /* where a jump from there can arrive */
	uint8_t code[80];
	size_t size;
};

static inline void detour_put(struct detour *detour, const void *bytes,
			      size_t size)
{
	memcpy(detour->code + detour->size, bytes, size);
	detour->size += size;
}

static inline void detour_put_word(struct detour *detour, uint32_t word)
{
	detour_put(detour, &word, sizeof(word));
}

/* Fill in @code, but for the jump back, and cut @original down to the write. */
int detour_build(struct detour *detour, bool compat, uint32_t pinned);

/* Fill in @lowest and @highest. False if it cannot have that much @padding. */
bool detour_find_reach(struct detour *detour, bool compat);

/* Write at @bytes a jump that will run at @from, and give its size. */
size_t detour_encode_branch(uint8_t *bytes, unsigned int padding, uint64_t from,
			    uint64_t to);

#endif
