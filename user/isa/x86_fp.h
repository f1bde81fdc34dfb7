/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_X86_FP_H
#define FPMODE_ISA_X86_FP_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

/* What an x86 instruction does to numbers. Ranges of these have a meaning. */
enum fp_kind {
	FP_NONE,
	/* Arithmetic, which rounds. */
	FP_ADD,
	FP_SUBTRACT,
	FP_MULTIPLY,
	FP_DIVIDE,
	FP_ROOT,
	FP_ADD_ALTERNATING, /* subtracts in the even lanes */
	FP_ADD_HORIZONTAL,
	FP_SUBTRACT_HORIZONTAL,
	FP_FMA, /* a*b + c; add FMA_MINUS_* to get the next three */
	FP_FMS,
	FP_FNMA,
	FP_FNMS,
	FP_FMADDSUB,
	FP_FMSUBADD,
	/* The rest of what compilers use on numbers. */
	FP_FROM_INTEGER,
	FP_MINIMUM,
	FP_MAXIMUM,
	FP_WIDEN,
	FP_NARROW,
	FP_COMPARE, /* into the status flags */
	FP_MASK, /* compares into a register */
	FP_ROUND_TO_INTEGER,
	FP_TRUNCATE,
	/* What is traced or counted, but computes the same in every mode. */
	FP_FMA4,
	FP_DOT_PRODUCT,
	FP_TO_HALF,
	FP_SCALE, /* vscalef, vrange */
	FP_DECOMPOSE, /* into an exponent or a significand */
	FP_ESTIMATE, /* of a reciprocal; it raises no exception */
	FP_BFLOAT, /* nor do these, which always flush and round to nearest */
	FP_TO_MMX,
	FP_OTHER,
	/* These see only bits. */
	FP_MOVE,
	FP_AND,
	FP_AND_NOT,
	FP_OR,
	FP_XOR,
	FP_BLEND,
	FP_KIND_COUNT,
};

#define OPCODE_COMIS 0x2f /* unlike ucomis, it signals for a quiet NaN */
#define FMA_MINUS_ADDEND 1
#define FMA_MINUS_PRODUCT 2

/* Sets of kinds. */
#define FP_KIND(kind) (UINT64_C(1) << (kind))
#define FP_KINDS(first, last) (2 * FP_KIND(last) - FP_KIND(first))
#define FP_ARITHMETIC FP_KINDS(FP_ADD, FP_FMSUBADD)
#define FP_MIXED_SUMS FP_KINDS(FP_ADD_ALTERNATING, FP_SUBTRACT_HORIZONTAL)
#define FP_FUSED FP_KINDS(FP_FMA, FP_FMSUBADD)
#define FP_TO_INTEGER FP_KINDS(FP_ROUND_TO_INTEGER, FP_TRUNCATE)
/* A scalar one has another source only for the lanes that it does not compute. */
#define FP_UNARY                                                               \
	(FP_KIND(FP_ROOT) | FP_KIND(FP_FROM_INTEGER) |                         \
	 FP_KINDS(FP_WIDEN, FP_NARROW) | FP_TO_INTEGER | FP_KIND(FP_TO_HALF) | \
	 FP_KINDS(FP_DECOMPOSE, FP_ESTIMATE))

/* Scalar or packed, of single or double precision. */
enum fp_shape {
	SHAPE_SS,
	SHAPE_SD,
	SHAPE_PS,
	SHAPE_PD,
	SHAPES
};

/* Which operands of an FMA are the factors, and which is the addend. */
enum fma_order {
	ORDER_132,
	ORDER_213,
	ORDER_231,
	ORDERS
};

/* One mnemonic. For the x87 only @kind and @pushes are given. */
struct fp_instruction {
	uint8_t kind;
	/* A ZydisInstructionEncoding. What has VEX may also have EVEX. */
	uint8_t encoding;
	uint8_t map, opcode; /* a move that stores has another opcode */
	/* The bytes in a lane; zero where an operand's size decides. */
	uint8_t input, result;
	bool is_packed;
	uint8_t order;
	bool is_unsigned; /* the integer that it makes */
	int8_t pushes; /* onto the x87 stack; negative for pops */
};

/* By mnemonic. Those that have no row are FP_NONE. */
extern const struct fp_instruction fp_table[ZYDIS_MNEMONIC_MAX_VALUE + 1];

/* The opcode @map tells movsd and cmpsd from the string instructions. */
static inline const struct fp_instruction *fp_find(ZydisMnemonic mnemonic,
						   unsigned int map)
{
	return fp_table + (fp_table[mnemonic].map == map ? mnemonic : 0);
}

/* Is it a vector instruction, and one of the set @kinds? */
static inline bool fp_is(const struct fp_instruction *row, uint64_t kinds)
{
	return row->map != ZYDIS_OPCODE_MAP_DEFAULT && kinds >> row->kind & 1;
}

/* That of its inputs. */
static inline enum fp_shape fp_shape(const struct fp_instruction *row)
{
	return (row->is_packed ? SHAPE_PS : SHAPE_SS) + (row->input == 8);
}

/* The SSE or AVX instruction that does this; @order counts only for an FMA. */
ZydisMnemonic fp_mnemonic(enum fp_kind kind, enum fp_shape shape,
			  enum fma_order order, bool vex);

#endif
