/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_ARM64_H
#define FPMODE_ISA_ARM64_H

#include "isa/operation.h"

/* msr fpcr, x0. The low five bits choose the register. */
#define MSR_FPCR 0xd51b4400

/* Lanes of a vector register of AArch64. */
struct arm64_operand {
	uint8_t number;
	uint8_t size; /* of a lane in bytes: 4 or 8 */
	uint8_t first_lane;
	uint8_t lanes;
};

struct arm64_instruction {
	enum operation operation;
	unsigned int input_count;
	struct arm64_operand inputs[3];
	struct arm64_operand result; /* no lanes unless it is floating point */
};

/* Knows single and double precision, scalar and Advanced SIMD. */
void arm64_decode(uint32_t word, struct arm64_instruction *instruction);

/*
 * The enum fp_exception that the values show, given the 32 vector registers
 * @before and @after the instruction. A subnormal input or result is one.
 */
uint32_t arm64_exceptions(const struct arm64_instruction *instruction,
			  const void *before, const void *after);

#endif
