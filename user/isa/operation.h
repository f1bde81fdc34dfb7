/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_OPERATION_H
#define FPMODE_ISA_OPERATION_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

/* What a floating-point instruction does, on any architecture. */
enum operation {
	OPERATION_NONE, /* it cannot raise an exception */
	OPERATION_ADD, /* or subtract */
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_SQRT,
	OPERATION_FMA,
	OPERATION_COMPARE, /* minimum and maximum too */
	OPERATION_CONVERT, /* between formats, as x87 loads and stores do */
	OPERATION_TO_INTEGER,
	OPERATION_OTHER,
	OPERATION_COUNT,
};

extern const char *const operation_labels[OPERATION_COUNT];

enum operation x86_operation(const ZydisDecodedInstruction *instruction);
bool x86_is_x87(const ZydisDecodedInstruction *instruction);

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
