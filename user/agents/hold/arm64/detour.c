// SPDX-License-Identifier: LGPL-2.1-or-later
/* A detour around a write of FPCR. */
#include "agents/hold/detour.h"
#include "base/util.h"
#include "isa/arm64.h"

#define BRANCH_REACH (127 << 20)
#define POP_PAIR 0xa8c103e0 /* ldp x0, x0, [sp], #16 */

size_t detour_encode_branch(uint8_t *bytes,
			    unsigned int padding __attribute__((unused)),
			    uint64_t from, uint64_t to)
{
	uint32_t word = 0x14000000 | ((to - from) / 4 & 0x3ffffff);

	memcpy(bytes, &word, sizeof(word));
	return sizeof(word);
}

bool detour_find_reach(struct detour *detour, bool compat)
{
	detour->lowest = detour->address - MIN(detour->address, BRANCH_REACH);
	detour->highest = detour->address + BRANCH_REACH;
	return !compat && !detour->padding;
}

int detour_build(struct detour *detour, bool compat, uint32_t pinned)
{
	uint32_t word, source, a, b;

	memcpy(&word, detour->original.bytes, sizeof(word));
	if (compat || (word & ~31) != MSR_FPCR)
		return -EOPNOTSUPP;
	source = word & 31;
	a = source < 2 ? 2 : 0;
	b = a + 1;

	detour_put_word(detour,
			0xa9bf03e0 | b << 10 | a); /* stp a, b, [sp, #-16]! */
	detour_put_word(detour, 0xd53b4400 | b); /* mrs b, fpcr */
	detour_put_word(detour,
			0xca000000 | source << 16 | b << 5 | b); /* eor */
	detour_put_word(detour,
			0xd2800000 | (pinned & 0xffff) << 5 | a); /* movz */
	detour_put_word(detour, 0xf2a00000 | pinned >> 16 << 5 | a); /* movk */
	detour_put_word(detour, 0x8a000000 | a << 16 | b << 5 | b); /* and */
	detour_put_word(detour,
			0xca000000 | source << 16 | b << 5 | b); /* eor */
	detour_put_word(detour, MSR_FPCR | b);
	detour_put_word(detour, POP_PAIR | b << 10 | a);
	return 0;
}
