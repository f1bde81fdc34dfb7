/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of the pass for --round=random and --round=stochastic. */
#ifndef FPMODE_REWRITE_X86_PASSES_ROUNDING_RANDOM_H
#define FPMODE_REWRITE_X86_PASSES_ROUNDING_RANDOM_H

#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/rounding/lanes.h"

struct random_rounding {
	struct rewrite *rewrite;
	struct temporaries temporaries;
	uint32_t wide; /* vectors_wide() */
	unsigned int draws; /* so far, for generator_draw() */

	/* For embedded.c, whose registers last through the function. */
	struct temporaries lasting;
	struct operand generator, down, up, loaded, mask;
	uint32_t block; /* of its last site */
	unsigned int bits_used; /* of each byte of @generator */
};

/* Whether AVX in the place of @instruction would clear what SSE leaves alone. */
static inline bool keeps_upper_half(const struct random_rounding *state,
				    const struct instruction *instruction)
{
	return is_legacy(instruction) &&
	       state->wide & vector_bit(instruction->operands);
}

/* generator.c. This fills one of the first 16 registers with random bits. */
void generator_draw(struct rewrite *rewrite, unsigned int draw,
		    struct operand to);
/* Start a generator that stays in an xmm register, and advance it. */
void generator_split(struct rewrite *rewrite, struct operand generator);
void generator_step(struct rewrite *rewrite, struct operand generator);

/* embedded.c. The second gives false, and does nothing, where it cannot serve. */
int embedded_init(struct random_rounding *state);
bool embedded_round(struct random_rounding *state,
		    const struct instruction *instruction);
void embedded_finish(struct random_rounding *state);

/* residual.c */
void residual_round(struct random_rounding *state,
		    const struct instruction *instruction);

#endif
