/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_ROUNDING_SITES_H
#define FPMODE_REWRITE_X86_PASSES_ROUNDING_SITES_H

#include "rewrite/x86/pass.h"

/* These round too, but only a control register can change how. */
#define FP_UNREACHED (FP_KIND(FP_FMA4) | FP_KIND(FP_DOT_PRODUCT))

/* Signs of long double code: its loads and stores, and sums on the x87's stack. */
#define X87_SEQUENCES                                             \
	{                                                         \
		MASKED_BYTES((0xdb, 0x28), (0xff, 0xa8)),         \
			MASKED_BYTES((0xdb, 0xa8), (0xff, 0xe8)), \
			MASKED_BYTES((0xde, 0xc0), (0xff, 0xc0)), \
	}

/* Whether it is an x87 instruction of one of the set @kinds. */
static inline bool is_x87_of(const struct instruction *instruction,
			     uint64_t kinds)
{
	const struct fp_instruction *row = fp_row(instruction);

	return row->map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       FP_KIND(row->kind) & kinds;
}

/*
 * Claim the instructions that @is_wanted accepts, unless the code counts on how
 * they round. Gives a flag for each instruction, or NULL without memory.
 */
bool *sites_claim(struct rewrite *rewrite,
		  bool (*is_wanted)(const struct rewrite *rewrite,
				    const struct instruction *instruction));

#endif
