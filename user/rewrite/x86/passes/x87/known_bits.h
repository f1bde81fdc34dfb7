/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_X87_KNOWN_BITS_H
#define FPMODE_REWRITE_X86_PASSES_X87_KNOWN_BITS_H

#include "rewrite/x86/passes/x87/flow.h"

#define KNOWN_SPILLS 256

/*
 * The bits that seem to be set in each cell, and in cells that were spilled. This
 * is a guess, from reading a function straight through whatever its branches.
 */
struct known_bits {
	uint32_t of[CELL_COUNT];
	struct known_spill {
		int64_t key;
		uint32_t bits;
	} spills[KNOWN_SPILLS];
};

/* Those at a @place of step @index, which has yet to run. */
uint32_t known_at(const struct flow_facts *facts,
		  const struct known_bits *known, uint32_t index,
		  unsigned int place);
void known_step_forward(const struct flow_facts *facts,
			struct known_bits *known, uint32_t index);

#endif
