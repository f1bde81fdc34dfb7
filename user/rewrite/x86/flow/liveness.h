/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_FLOW_LIVENESS_H
#define FPMODE_REWRITE_X86_FLOW_LIVENESS_H

#include "rewrite/x86/pass.h"

/* The vector registers that it reads or writes; vzeroupper does not count. */
static inline uint32_t vectors_named(const struct instruction *instruction)
{
	if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
		return 0;
	return instruction->vectors_read | instruction->vectors_written;
}

/*
 * Go passes values in every register. Code without an unwind table is mostly
 * assembly, whose subroutines pass them in any, and it may be many functions.
 */
static inline bool follows_c_convention(const struct rewrite *rewrite)
{
	return rewrite->compiler != COMPILER_GO &&
	       rewrite->function->link_order;
}

/* The name of the function in another file that @call leads to, or NULL. */
const char *callee_name(const struct rewrite *rewrite,
			const struct instruction *call);

/* The registers from which the callee of @call may take arguments. */
uint32_t vectors_passed(const struct rewrite *rewrite,
			const struct instruction *call);

/*
 * The registers that the function uses at more than 128 bits. Assembly may count on
 * SSE to leave their upper halves alone, which AVX in its place would clear. For
 * assembly that has one such register, it is all of them.
 */
uint32_t vectors_wide(const struct rewrite *rewrite);

/* For each instruction, the registers that matter after it; or NULL. */
uint32_t *vectors_live(const struct rewrite *rewrite);

/*
 * Whether @operand, a source of instruction @from, still holds the same value
 * before instruction @to. Control must run straight from one to the other.
 */
bool operand_survives(const struct rewrite *rewrite,
		      const struct operand *operand, uint32_t from,
		      uint32_t to);

#endif
