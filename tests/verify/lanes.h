/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_LANES_H
#define FPMODE_TESTS_VERIFY_LANES_H

/*
 * Where each 32-bit lane of an SSE or AVX instruction's first operand comes from.
 * The passes have tables for this, so the verifier asks the processor instead.
 */
#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

#define LANES 8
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

/* Whether this processor can run the instructions that are asked about. */
bool lanes_can_be_probed(void);

/* NULL for an instruction of another kind. */
const struct lanes *lanes_of(const ZydisDecodedInstruction *decoded,
			     const ZydisDecodedOperand *operands);

#endif
