/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_OPERATION_H
#define FPMODE_ISA_OPERATION_H

#include "isa/x86_fp.h"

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

enum operation fp_operation(const struct fp_instruction *row);
enum operation x86_operation(const ZydisDecodedInstruction *instruction);
bool x86_is_x87(const ZydisDecodedInstruction *instruction);

/* The controls in MXCSR that some instructions of AVX-512 do not obey. */
enum ignored_control {
	IGNORES_TRAPS = 0x1, /* it raises no exception, and sets no flag */
	IGNORES_ROUNDING = 0x2,
};

unsigned int x86_ignores(const ZydisDecodedInstruction *instruction);

#endif
