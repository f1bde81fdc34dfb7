// SPDX-License-Identifier: LGPL-2.1-or-later
/* The fields of each control register, and what their values mean. */
#include "mode/fields.h"

#define FIELD(name, shift, width, ...)                          \
	{                                                       \
		name, shift, width, .meanings = { __VA_ARGS__ } \
	}
#define ONE_BIT(name, shift, clear, set) FIELD(name, shift, 1, clear, set)
#define FLAG(name, shift, what)                        \
	ONE_BIT(name, shift, what " has not occurred", \
		what " has occurred (no part of a mode)")
#define MASK(name, shift, what) \
	ONE_BIT(name, shift, what " traps", what " does not trap")
#define ENABLE(name, shift, what) \
	ONE_BIT(name, shift, what " does not trap", what " traps")

#define X86_EXCEPTIONS(KIND, letter, shift)                       \
	KIND("I" letter, shift, "invalid operation"),             \
		KIND("D" letter, shift + 1, "subnormal operand"), \
		KIND("Z" letter, shift + 2, "division by zero"),  \
		KIND("O" letter, shift + 3, "overflow"),          \
		KIND("U" letter, shift + 4, "underflow"),         \
		KIND("P" letter, shift + 5, "inexact result")
#define X86_ROUNDING(shift)                                                 \
	FIELD("RC", shift, 2, "round to nearest", "round down", "round up", \
	      "round toward zero")

static const struct field x87_fields[] = {
	X86_EXCEPTIONS(MASK, "M", 0),
	FIELD("PC", 8, 2, "24-bit precision", "reserved", "53-bit precision",
	      "64-bit precision"),
	X86_ROUNDING(10),
	ONE_BIT("X", 12, "obsolete", "obsolete"),
	{},
};

static const struct field mxcsr_fields[] = {
	X86_EXCEPTIONS(FLAG, "E", 0),
	ONE_BIT("DAZ", 6, "subnormal inputs are kept",
		"subnormal inputs are read as zero"),
	X86_EXCEPTIONS(MASK, "M", 7),
	X86_ROUNDING(13),
	ONE_BIT("FTZ", 15, "subnormal results are kept",
		"subnormal results become zero"),
	{},
};

static const struct field fpcr_fields[] = {
	ONE_BIT("FIZ", 0, "FZ decides about subnormal inputs",
		"subnormal inputs are read as zero"),
	ONE_BIT("AH", 1, "Arm's handling of subnormals and NaNs",
		"alternate handling, as on x86"),
	ONE_BIT("NEP", 2, "scalar results clear the other lanes",
		"scalar results keep the other lanes"),
	ENABLE("IOE", 8, "invalid operation"),
	ENABLE("DZE", 9, "division by zero"),
	ENABLE("OFE", 10, "overflow"),
	ENABLE("UFE", 11, "underflow"),
	ENABLE("IXE", 12, "inexact result"),
	ONE_BIT("EBF", 13, "standard BFloat16 behaviour",
		"extended BFloat16 behaviour"),
	ENABLE("IDE", 15, "subnormal operand"),
	ONE_BIT("FZ16", 19, "half-precision subnormals are kept",
		"half-precision subnormals become zero"),
	FIELD("RMode", 22, 2, "round to nearest", "round up", "round down",
	      "round toward zero"),
	ONE_BIT("FZ", 24, "subnormals are kept", "subnormals become zero"),
	ONE_BIT("DN", 25, "NaN operands propagate",
		"every NaN result is the default NaN"),
	ONE_BIT("AHP", 26, "IEEE half precision", "alternative half precision"),
	{},
};

const struct field *register_fields(enum fp_register r)
{
	static const struct field *const fields[FPREG_COUNT] = {
		[FPREG_X87_CW] = x87_fields,
		[FPREG_MXCSR] = mxcsr_fields,
		[FPREG_FPCR] = fpcr_fields,
	};

	return fields[r];
}
