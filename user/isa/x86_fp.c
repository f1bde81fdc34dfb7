// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The floating-point instructions of x86. Tracing, scanning, the passes and their
 * prefilter all read this table, and a unit test checks each row against Zydis.
 */
#include "isa/x86_fp.h"

/* The rest of a row is its input, result and is_packed, and then any order. */
#define ROW(name, encoding_, map_, opcode_, kind_, ...)                     \
	[ZYDIS_MNEMONIC_##name] = { .kind = kind_,                          \
				    ZYDIS_INSTRUCTION_ENCODING_##encoding_, \
				    ZYDIS_OPCODE_MAP_##map_,                \
				    opcode_,                                \
				    __VA_ARGS__ }

/* The encodings that an instruction has. Mnemonics are given without the V. */
#define SSE(name, ...) ROW(name, LEGACY, __VA_ARGS__)
#define AVX(name, ...) ROW(V##name, VEX, __VA_ARGS__)
#define AVX512(name, ...) ROW(V##name, EVEX, __VA_ARGS__)
#define BOTH(name, ...) SSE(name, __VA_ARGS__), AVX(name, __VA_ARGS__)

/* Families, by the ends of their mnemonics. */
#define SHAPES_OF(forms, stem, packed, map, opcode, kind, ...)          \
	forms(stem##S, map, opcode, kind, 4, 4, packed, ##__VA_ARGS__), \
		forms(stem##D, map, opcode, kind, 8, 8, packed, ##__VA_ARGS__)
#define SCALAR(forms, stem, ...) SHAPES_OF(forms, stem##S, false, __VA_ARGS__)
#define PACKED(forms, stem, ...) SHAPES_OF(forms, stem##P, true, __VA_ARGS__)
#define ALL(...) SCALAR(__VA_ARGS__), PACKED(__VA_ARGS__)
/* In later maps the scalar forms have the next opcode, or each shape has one. */
#define TWO_OPCODES(forms, stem, map, opcode, ...)     \
	PACKED(forms, stem, map, opcode, __VA_ARGS__), \
		SCALAR(forms, stem, map, opcode + 1, __VA_ARGS__)
#define PAIR(forms, stem, packed, opcode, kind)           \
	forms(stem##S, 0F3A, opcode, kind, 4, 4, packed), \
		forms(stem##D, 0F3A, opcode + 1, kind, 8, 8, packed)
#define FOUR_OPCODES(forms, stem, opcode, kind)   \
	PAIR(forms, stem##P, true, opcode, kind), \
		PAIR(forms, stem##S, false, opcode + 2, kind)
#define FMA3(shapes, stem, opcode, kind)                                      \
	shapes(AVX, stem##132, 0F38, opcode, kind, ORDER_132),                \
		shapes(AVX, stem##213, 0F38, opcode + 0x10, kind, ORDER_213), \
		shapes(AVX, stem##231, 0F38, opcode + 0x20, kind, ORDER_231)
#define TO_INTEGER(forms, end, rounding, truncating, ...)                \
	forms(CVT##end, 0F, rounding, FP_ROUND_TO_INTEGER, __VA_ARGS__), \
		forms(CVTT##end, 0F, truncating, FP_TRUNCATE, __VA_ARGS__)
#define LOGIC(stem, opcode, integer_opcode, kind)                         \
	PACKED(BOTH, stem, 0F, opcode, kind),                             \
		BOTH(P##stem, 0F, integer_opcode, kind, 4, 4, true),      \
		AVX512(P##stem##D, 0F, integer_opcode, kind, 4, 4, true), \
		AVX512(P##stem##Q, 0F, integer_opcode, kind, 8, 8, true)

#define X87(name, kind_, pushes_) \
	[ZYDIS_MNEMONIC_F##name] = { .kind = kind_, .pushes = pushes_ }
#define X87_AND_POP(name, kind) X87(name, kind, 0), X87(name##P, kind, -1)
#define X87_ARITHMETIC(name, kind) \
	X87_AND_POP(name, kind), X87(I##name, kind, 0)

const struct fp_instruction fp_table[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	ALL(BOTH, ADD, 0F, 0x58, FP_ADD), ALL(BOTH, SUB, 0F, 0x5c, FP_SUBTRACT),
	ALL(BOTH, MUL, 0F, 0x59, FP_MULTIPLY),
	ALL(BOTH, DIV, 0F, 0x5e, FP_DIVIDE), ALL(BOTH, SQRT, 0F, 0x51, FP_ROOT),
	PACKED(BOTH, ADDSUB, 0F, 0xd0, FP_ADD_ALTERNATING),
	PACKED(BOTH, HADD, 0F, 0x7c, FP_ADD_HORIZONTAL),
	PACKED(BOTH, HSUB, 0F, 0x7d, FP_SUBTRACT_HORIZONTAL),
	FMA3(TWO_OPCODES, FMADD, 0x98, FP_FMA),
	FMA3(TWO_OPCODES, FMSUB, 0x9a, FP_FMS),
	FMA3(TWO_OPCODES, FNMADD, 0x9c, FP_FNMA),
	FMA3(TWO_OPCODES, FNMSUB, 0x9e, FP_FNMS),
	FMA3(PACKED, FMADDSUB, 0x96, FP_FMADDSUB),
	FMA3(PACKED, FMSUBADD, 0x97, FP_FMSUBADD),

	ALL(BOTH, MIN, 0F, 0x5d, FP_MINIMUM),
	ALL(BOTH, MAX, 0F, 0x5f, FP_MAXIMUM), ALL(BOTH, CMP, 0F, 0xc2, FP_MASK),
	SCALAR(BOTH, UCOMI, 0F, 0x2e, FP_COMPARE),
	SCALAR(BOTH, COMI, 0F, 0x2f, FP_COMPARE),

	/* cvtdq2pd is always exact, so it has no row. */
	BOTH(CVTSI2SS, 0F, 0x2a, FP_FROM_INTEGER, 0, 4, false),
	BOTH(CVTSI2SD, 0F, 0x2a, FP_FROM_INTEGER, 0, 8, false),
	BOTH(CVTDQ2PS, 0F, 0x5b, FP_FROM_INTEGER, 4, 4, true),
	AVX512(CVTQQ2PS, 0F, 0x5b, FP_FROM_INTEGER, 8, 4, true),
	AVX512(CVTQQ2PD, 0F, 0xe6, FP_FROM_INTEGER, 8, 8, true),
	BOTH(CVTSS2SD, 0F, 0x5a, FP_WIDEN, 4, 8, false),
	BOTH(CVTPS2PD, 0F, 0x5a, FP_WIDEN, 4, 8, true),
	BOTH(CVTSD2SS, 0F, 0x5a, FP_NARROW, 8, 4, false),
	BOTH(CVTPD2PS, 0F, 0x5a, FP_NARROW, 8, 4, true),
	TO_INTEGER(BOTH, SS2SI, 0x2d, 0x2c, 4, 0, false),
	TO_INTEGER(BOTH, SD2SI, 0x2d, 0x2c, 8, 0, false),
	TO_INTEGER(BOTH, PS2DQ, 0x5b, 0x5b, 4, 4, true),
	TO_INTEGER(BOTH, PD2DQ, 0xe6, 0xe6, 8, 4, true),
	TO_INTEGER(AVX512, SS2USI, 0x79, 0x78, 4, 0, false,
		   .is_unsigned = true),
	TO_INTEGER(AVX512, SD2USI, 0x79, 0x78, 8, 0, false,
		   .is_unsigned = true),
	TO_INTEGER(AVX512, PS2UDQ, 0x79, 0x78, 4, 4, true, .is_unsigned = true),
	TO_INTEGER(AVX512, PD2UDQ, 0x79, 0x78, 8, 4, true, .is_unsigned = true),
	TO_INTEGER(AVX512, PS2UQQ, 0x79, 0x78, 4, 8, true, .is_unsigned = true),
	TO_INTEGER(AVX512, PD2UQQ, 0x79, 0x78, 8, 8, true, .is_unsigned = true),
	TO_INTEGER(AVX512, PS2QQ, 0x7b, 0x7a, 4, 8, true),
	TO_INTEGER(AVX512, PD2QQ, 0x7b, 0x7a, 8, 8, true),
	SSE(CVTPS2PI, 0F, 0x2d, FP_TO_MMX, 4, 4, true),
	SSE(CVTPD2PI, 0F, 0x2d, FP_TO_MMX, 8, 4, true),
	SSE(CVTTPS2PI, 0F, 0x2c, FP_TO_MMX, 4, 4, true),
	SSE(CVTTPD2PI, 0F, 0x2c, FP_TO_MMX, 8, 4, true),
	AVX(CVTPS2PH, 0F3A, 0x1d, FP_TO_HALF, 4, 2, true),
	AVX512(CVTPD2PH, MAP5, 0x5a, FP_TO_HALF, 8, 2, true),
	AVX512(CVTSS2SH, MAP5, 0x1d, FP_TO_HALF, 4, 2, false),
	AVX512(CVTSD2SH, MAP5, 0x5a, FP_TO_HALF, 8, 2, false),

	FOUR_OPCODES(AVX, FMADD, 0x68, FP_FMA4),
	FOUR_OPCODES(AVX, FMSUB, 0x6c, FP_FMA4),
	FOUR_OPCODES(AVX, FNMADD, 0x78, FP_FMA4),
	FOUR_OPCODES(AVX, FNMSUB, 0x7c, FP_FMA4),
	PAIR(AVX, FMADDSUBP, true, 0x5c, FP_FMA4),
	PAIR(AVX, FMSUBADDP, true, 0x5e, FP_FMA4),
	PAIR(BOTH, DPP, true, 0x40, FP_DOT_PRODUCT),
	FOUR_OPCODES(BOTH, ROUND, 0x08, FP_OTHER),
	FOUR_OPCODES(AVX512, RNDSCALE, 0x08, FP_OTHER),
	TWO_OPCODES(AVX512, SCALEF, 0F38, 0x2c, FP_SCALE),
	TWO_OPCODES(AVX512, GETEXP, 0F38, 0x42, FP_DECOMPOSE),
	TWO_OPCODES(AVX512, GETMANT, 0F3A, 0x26, FP_DECOMPOSE),
	TWO_OPCODES(AVX512, RANGE, 0F3A, 0x50, FP_SCALE),
	TWO_OPCODES(AVX512, REDUCE, 0F3A, 0x56, FP_OTHER),
	TWO_OPCODES(AVX512, RCP14, 0F38, 0x4c, FP_ESTIMATE),
	TWO_OPCODES(AVX512, RSQRT14, 0F38, 0x4e, FP_ESTIMATE),
	AVX512(CVTNEPS2BF16, 0F38, 0x72, FP_BFLOAT, 4, 2, true),
	AVX512(CVTNE2PS2BF16, 0F38, 0x72, FP_BFLOAT, 4, 2, true),
	AVX512(DPBF16PS, 0F38, 0x52, FP_BFLOAT, 2, 4, true),

	SCALAR(BOTH, MOV, 0F, 0x10, FP_MOVE),
	PACKED(BOTH, MOVU, 0F, 0x10, FP_MOVE),
	PACKED(BOTH, MOVA, 0F, 0x28, FP_MOVE),
	BOTH(MOVD, 0F, 0x6e, FP_MOVE, 4, 4, false),
	BOTH(MOVQ, 0F, 0x7e, FP_MOVE, 8, 8, false),
	BOTH(MOVDQA, 0F, 0x6f, FP_MOVE, 4, 4, true),
	BOTH(MOVDQU, 0F, 0x6f, FP_MOVE, 4, 4, true),
	AVX512(MOVDQA32, 0F, 0x6f, FP_MOVE, 4, 4, true),
	AVX512(MOVDQA64, 0F, 0x6f, FP_MOVE, 8, 8, true),
	AVX512(MOVDQU32, 0F, 0x6f, FP_MOVE, 4, 4, true),
	AVX512(MOVDQU64, 0F, 0x6f, FP_MOVE, 8, 8, true),
	LOGIC(AND, 0x54, 0xdb, FP_AND), LOGIC(ANDN, 0x55, 0xdf, FP_AND_NOT),
	LOGIC(OR, 0x56, 0xeb, FP_OR), LOGIC(XOR, 0x57, 0xef, FP_XOR),
	SSE(BLENDVPS, 0F38, 0x14, FP_BLEND, 4, 4, true),
	SSE(BLENDVPD, 0F38, 0x15, FP_BLEND, 8, 8, true),
	PAIR(AVX, BLENDVP, true, 0x4a, FP_BLEND),
	PACKED(AVX512, BLENDM, 0F38, 0x65, FP_BLEND),

	/* clang-format off */
	X87_ARITHMETIC(ADD, FP_ADD), X87_ARITHMETIC(MUL, FP_MULTIPLY),
	X87_ARITHMETIC(SUB, FP_SUBTRACT), X87_ARITHMETIC(SUBR, FP_SUBTRACT),
	X87_ARITHMETIC(DIV, FP_DIVIDE), X87_ARITHMETIC(DIVR, FP_DIVIDE),
	X87(SQRT, FP_ROOT, 0), X87(TST, FP_COMPARE, 0),
	X87_AND_POP(COM, FP_COMPARE), X87_AND_POP(UCOM, FP_COMPARE),
	X87_AND_POP(COMI, FP_COMPARE), X87_AND_POP(UCOMI, FP_COMPARE),
	X87(COMPP, FP_COMPARE, -2), X87(UCOMPP, FP_COMPARE, -2),
	X87_AND_POP(ICOM, FP_COMPARE),
	X87(LD, FP_WIDEN, 1), X87_AND_POP(ST, FP_NARROW),
	X87(ILD, FP_FROM_INTEGER, 1), X87(BLD, FP_FROM_INTEGER, 1),
	X87_AND_POP(IST, FP_ROUND_TO_INTEGER), X87(ISTTP, FP_TRUNCATE, -1),
	X87(SIN, FP_OTHER, 0), X87(COS, FP_OTHER, 0), X87(SINCOS, FP_OTHER, 1),
	X87(PTAN, FP_OTHER, 1), X87(PATAN, FP_OTHER, -1), X87(2XM1, FP_OTHER, 0),
	X87(YL2X, FP_OTHER, -1), X87(YL2XP1, FP_OTHER, -1),
	X87(SCALE, FP_OTHER, 0), X87(XTRACT, FP_OTHER, 1), X87(RNDINT, FP_OTHER, 0),
	X87(PREM, FP_OTHER, 0), X87(PREM1, FP_OTHER, 0),
	X87(LDZ, FP_NONE, 1), X87(LD1, FP_NONE, 1), X87(LDPI, FP_NONE, 1),
	X87(LDL2T, FP_NONE, 1), X87(LDL2E, FP_NONE, 1),
	X87(LDLG2, FP_NONE, 1), X87(LDLN2, FP_NONE, 1),
	X87(DECSTP, FP_NONE, 1), X87(INCSTP, FP_NONE, -1),
	X87(BSTP, FP_NONE, -1), X87(FREEP, FP_NONE, -1),
	/* clang-format on */
};

ZydisMnemonic fp_mnemonic(enum fp_kind kind, enum fp_shape shape,
			  enum fma_order order, bool vex)
{
	static uint16_t found[FP_KIND_COUNT][SHAPES][ORDERS][2];
	uint16_t *mnemonic = &found[kind][shape][order][vex];
	unsigned int encoding = vex ? ZYDIS_INSTRUCTION_ENCODING_VEX :
				      ZYDIS_INSTRUCTION_ENCODING_LEGACY;

	for (int i = 0; !*mnemonic && i <= ZYDIS_MNEMONIC_MAX_VALUE; i++)
		if (fp_is(&fp_table[i], FP_KIND(kind)) &&
		    fp_shape(&fp_table[i]) == shape &&
		    fp_table[i].encoding == encoding &&
		    (!fp_is(&fp_table[i], FP_FUSED) ||
		     fp_table[i].order == order))
			*mnemonic = i;
	return *mnemonic;
}
