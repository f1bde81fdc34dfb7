// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --round=random and --round=stochastic. Each instruction still runs as it is, so
 * it raises the flags and traps that it would, and gives zeros, infinities and NaNs
 * their usual signs. Any other result that is inexact may then be replaced by the
 * neighbour on the other side of the exact one.
 */
#include "rewrite/x86/passes/rounding/random.h"

#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/rounding/sites.h"

#define ROUNDED_KINDS (FP_ARITHMETIC | FP_KIND(FP_NARROW))

static bool rounds(const struct rewrite *rewrite __attribute__((unused)),
		   const struct instruction *instruction)
{
	const struct operand *last = last_operand(instruction);

	/* x - x and x / x are exact. */
	if (has_kind(instruction, FP_KIND(FP_SUBTRACT) | FP_KIND(FP_DIVIDE)) &&
	    op_equal(last - 1, last))
		return false;
	return has_kind(instruction, ROUNDED_KINDS);
}

static int round_at_random(struct rewrite *rewrite)
{
	struct random_rounding state = { .rewrite = rewrite,
					 .wide = vectors_wide(rewrite) };
	const bool *is_site = sites_claim(rewrite, rounds);

	if (!is_site ||
	    temporaries_init(&state.temporaries, rewrite, SCRATCH(rounding)) ||
	    embedded_init(&state))
		return -ENOMEM;
	array_for_each(instruction, &rewrite->code->instructions)
		if (*is_site++ && !embedded_round(&state, instruction))
			residual_round(&state, instruction);
	embedded_finish(&state);
	temporaries_finish(&state.temporaries);
	return 0;
}

const struct pass random_pass = {
	.name = "random",
	.kinds = ROUNDED_KINDS | FP_UNREACHED,
	.sequences = X87_SEQUENCES,
	.states_requirements = true,
	.run = round_at_random,
};
