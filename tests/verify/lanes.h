/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_LANES_H
#define FPMODE_TESTS_VERIFY_LANES_H

/*
 * Where each 32-bit lane of a vector instruction's first operand comes from.
 * The passes have tables for this, so the verifier asks the processor instead.
 */
#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

#define LANES 16
#define XMM_LANES 4
#define YMM_LANES 8
#define LANE_OPERANDS 4

/* A source below these is LANES times an operand's index, plus its lane. */
enum {
	FROM_ZERO = LANES * LANE_OPERANDS,
	FROM_CONSTANT,
	FROM_COMPUTATION,
};

struct lanes {
	uint8_t from[LANES];
};

static inline bool is_absent_mask(const ZydisDecodedOperand *operand)
{
	return operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
	       operand->reg.value == ZYDIS_REGISTER_K0;
}

/* Whether this processor can run the instructions that are asked about. */
bool lanes_can_be_probed(void);

/* Those of this processor's registers. A copy need not keep any others. */
unsigned int lanes_present(void);

/* NULL for an instruction of another kind, or a masked one. Its k0 is no operand. */
const struct lanes *lanes_of(const ZydisDecodedInstruction *decoded,
			     const ZydisDecodedOperand *all);

#endif
