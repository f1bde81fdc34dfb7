// SPDX-License-Identifier: LGPL-2.1-or-later
/* The timed loops for x86-64, and the name of its processor. */
#include "analysis/bench/loops.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */

#define LOOP(name, load, step, store)					\
	static void loop_##name(struct loop_data *data, unsigned long turns) \
	{								\
		__asm__ volatile(load "; .p2align 6\n"			\
				 "1: .rept 32\n" step "\n.endr\n"	\
				 "sub $1, %0; jnz 1b;" store		\
				 : "+r"(turns) : "r"(data)		\
				 : "memory", "cc", "xmm0", "xmm1", "xmm2", \
				   "xmm3", "xmm4", "st", "st(1)", "st(2)", \
				   "st(3)");				\
	}

/*
 * An operation overwrites its first operand. For throughput it gets a fresh
 * copy, which makes it independent of the one before. @isa is SSE, AVX or X87,
 * and @r names the registers.
 */
#define LOOPS(name, isa, r, step)					\
	LOOP(name##_latency, isa##_LOAD(r), step ";" isa##_UNDO(r),	\
	     isa##_STORE(r))						\
	LOOP(name##_throughput, isa##_LOAD(r), isa##_COPY(r) ";" step,	\
	     isa##_STORE(r))

#define UNFUSED(unit, isa, r, add, mul, div, sqrt)			\
	LOOPS(unit##_add, isa, r, add)					\
	LOOPS(unit##_mul, isa, r, mul)					\
	LOOPS(unit##_div, isa, r, div)					\
	LOOPS(unit##_sqrt, isa, r, sqrt)				\
	LOOP(unit##_add_bare, isa##_LOAD(r), add, isa##_STORE(r))	\
	LOOP(unit##_mul_bare, isa##_LOAD(r), mul, isa##_STORE(r))

/* Register 0 is worked on; 1 to 4 hold a, b, c and undo. */
#define VECTOR_LOAD(move, r)						\
	move " (%1), " r "0;" move " (%1), " r "1;"			\
	move " 64(%1), " r "2;" move " 128(%1), " r "3;"		\
	move " 192(%1), " r "4"

#define SSE_LOAD(r)	VECTOR_LOAD("movaps", r)
#define SSE_COPY(r)	"movaps " r "1, " r "0"
#define SSE_UNDO(r)	"xorps " r "4, " r "0"
#define SSE_STORE(r)	"movaps " r "0, 256(%1)"
#define SSE_OP(op, n)	op " %%xmm" #n ", %%xmm0"

#define AVX_LOAD(r)	VECTOR_LOAD("vmovaps", r)
#define AVX_COPY(r)	"v" SSE_COPY(r)
#define AVX_UNDO(r)	"vxorps " r "4, " r "0, " r "0"
#define AVX_STORE(r)	"v" SSE_STORE(r) "; vzeroupper"
#define AVX_OP(op, r, n) op " " r #n ", " r "0, " r "0"

/* @t is the suffix of the instructions: "ss", "sd", "ps" or "pd". */
#define FUSED(unit, r, t) \
	LOOPS(unit##_fma, AVX, r, "vfmadd213" t " " r "3, " r "2, " r "0")

#define SSE_UNIT(unit, t)						\
	UNFUSED(unit, SSE, "%%xmm", SSE_OP("add" t, 2), SSE_OP("mul" t, 2), \
		SSE_OP("div" t, 2), SSE_OP("sqrt" t, 0))		\
	LOOPS(unit##_muladd, SSE, "%%xmm",				\
	      SSE_OP("mul" t, 2) ";" SSE_OP("add" t, 3))		\
	FUSED(unit, "%%xmm", t)

/* A scalar root has a second source, for the other lanes. */
#define PACKED_ROOT(op, r) op " " r "0, " r "0"
#define SCALAR_ROOT(op, r) AVX_OP(op, r, 0)

#define AVX_UNIT(unit, r, t, root)					\
	UNFUSED(unit, AVX, r, AVX_OP("vadd" t, r, 2), AVX_OP("vmul" t, r, 2), \
		AVX_OP("vdiv" t, r, 2), root("vsqrt" t, r))		\
	LOOPS(unit##_muladd, AVX, r,					\
	      AVX_OP("vmul" t, r, 2) ";" AVX_OP("vadd" t, r, 3))	\
	FUSED(unit, r, t)

SSE_UNIT(scalar_float, "ss")
SSE_UNIT(scalar_double, "sd")
SSE_UNIT(sse_float, "ps")
SSE_UNIT(sse_double, "pd")
AVX_UNIT(avx2_float, "%%ymm", "ps", PACKED_ROOT)
AVX_UNIT(avx2_double, "%%ymm", "pd", PACKED_ROOT)
AVX_UNIT(avx512_float, "%%zmm", "ps", PACKED_ROOT)
AVX_UNIT(avx512_double, "%%zmm", "pd", PACKED_ROOT)
AVX_UNIT(scalar_half, "%%xmm", "sh", SCALAR_ROOT)
AVX_UNIT(avx512_half, "%%zmm", "ph", PACKED_ROOT)

/* The narrower numbers are in register 0 too, under the name @narrow. */
#define CONVERSIONS(unit, isa, r, narrow, widening, narrowing)		\
	LOOPS(unit##_widen, isa, r, widening " " narrow "0, " r "0")	\
	LOOPS(unit##_narrow, isa, r, narrowing " " r "0, " narrow "0")

/* The operand asks for the rounding of MXCSR. */
#define TO_HALF "vcvtps2ph $4,"

CONVERSIONS(scalar_double, SSE, "%%xmm", "%%xmm", "cvtss2sd", "cvtsd2ss")
CONVERSIONS(sse_float, AVX, "%%xmm", "%%xmm", "vcvtph2ps", TO_HALF)
CONVERSIONS(sse_double, SSE, "%%xmm", "%%xmm", "cvtps2pd", "cvtpd2ps")
CONVERSIONS(avx2_float, AVX, "%%ymm", "%%xmm", "vcvtph2ps", TO_HALF)
CONVERSIONS(avx2_double, AVX, "%%ymm", "%%xmm", "vcvtps2pd", "vcvtpd2ps")
CONVERSIONS(avx512_float, AVX, "%%zmm", "%%ymm", "vcvtph2ps", TO_HALF)
CONVERSIONS(avx512_double, AVX, "%%zmm", "%%ymm", "vcvtps2pd", "vcvtpd2ps")

/*
 * The stack is in the same order. The x87 has no XOR, but a conditional move
 * also waits for the value that it replaces. It always moves: counting the
 * turns down never sets the carry flag.
 */
#define X87_LOAD(r)	"fldt 128(%1); fldt 64(%1); fldt (%1); fld %%st(0); clc"
#define X87_COPY(r)	"fstp %%st(0); fld %%st(0)"
#define X87_UNDO(r)	"fcmovnb %%st(1), %%st"
#define X87_STORE(r)	"fstpt 256(%1); fstp %%st(0); fstp %%st(0); fstp %%st(0)"
#define X87_OP(op, n)	op " %%st(" #n "), %%st"

UNFUSED(x87_extended, X87, "", X87_OP("fadd", 2), X87_OP("fmul", 2),
	X87_OP("fdiv", 2), "fsqrt")
LOOPS(x87_extended_muladd, X87, "", X87_OP("fmul", 2) ";" X87_OP("fadd", 3))

/* Not of a constant: some processors add those while renaming, in no time. */
void cycle_chain(struct loop_data *data, unsigned long turns)
{
	unsigned long sum = 0;

	__asm__ volatile(".p2align 6\n"
			 "1: .rept 32\n add %2, %1\n .endr\n"
			 "sub $1, %0; jnz 1b"
			 : "+&r"(turns), "+&r"(sum) : "r"(data) : "cc");
}

/* clang-format on */

enum {
	NEEDS_AVX2 = 1,
	NEEDS_AVX512,
};

const struct bench_unit unit_table[] = {
	{ "scalar", TYPE_FLOAT, 1, 0, ARITHMETIC_LOOPS(scalar_float) },
	{ "scalar", TYPE_DOUBLE, 1, 0, ALL_LOOPS(scalar_double) },
	{ "SSE", TYPE_FLOAT, 4, 0, ALL_LOOPS(sse_float) },
	{ "SSE", TYPE_DOUBLE, 2, 0, ALL_LOOPS(sse_double) },
	{ "AVX2", TYPE_FLOAT, 8, NEEDS_AVX2, ALL_LOOPS(avx2_float) },
	{ "AVX2", TYPE_DOUBLE, 4, NEEDS_AVX2, ALL_LOOPS(avx2_double) },
	{ "AVX-512", TYPE_FLOAT, 16, NEEDS_AVX512, ALL_LOOPS(avx512_float) },
	{ "AVX-512", TYPE_DOUBLE, 8, NEEDS_AVX512, ALL_LOOPS(avx512_double) },
	{ "scalar", TYPE_HALF, 1, NEEDS_AVX512, ARITHMETIC_LOOPS(scalar_half) },
	{ "AVX-512", TYPE_HALF, 32, NEEDS_AVX512,
	  ARITHMETIC_LOOPS(avx512_half) },
	{ "x87", TYPE_EXTENDED, 1, 0, UNFUSED_LOOPS(x87_extended) },
	{ 0 },
};

/* Not every compiler's __builtin_cpu_supports() knows these two. */
static bool has_half(bool arithmetic)
{
	unsigned int a, b, c = 0, d = 0;

	__get_cpuid_count(arithmetic ? 7 : 1, 0, &a, &b, &c, &d);
	return __builtin_cpu_supports("avx") &&
	       (arithmetic ? d & bit_AVX512FP16 : c & bit_F16C);
}

bool unit_can(const struct bench_unit *unit, enum bench_op op)
{
	if (unit->needs == NEEDS_AVX2 && !__builtin_cpu_supports("avx2"))
		return false;
	/* AVX-512 got vxorps with its DQ extension. */
	if (unit->needs == NEEDS_AVX512 && !__builtin_cpu_supports("avx512dq"))
		return false;
	if (op == OP_FMA && !__builtin_cpu_supports("fma"))
		return false;
	if (timed_type(unit, op) == TYPE_HALF &&
	    !has_half(unit->type == TYPE_HALF))
		return false;
	return unit->loops[op][METRIC_LATENCY];
}

/* A virtual machine's brand may not tell the generation; the numbers do. */
void describe_processor(char *text, size_t size)
{
	unsigned int words[13] = { 0 }, id, unused[3], family, model;
	const char *brand = (const char *)words;
	size_t length;

	for (unsigned int *w = words, leaf = 2; leaf <= 4; leaf++, w += 4)
		__get_cpuid(0x80000000 + leaf, w, w + 1, w + 2, w + 3);
	brand += strspn(brand, " ");
	for (length = strlen(brand); length && brand[length - 1] == ' ';)
		length--;

	__cpuid(1, id, unused[0], unused[1], unused[2]);
	family = id >> 8 & 0xf;
	model = id >> 4 & 0xf;
	if (family == 0xf)
		family += id >> 20 & 0xff;
	if (family >= 6)
		model |= id >> 12 & 0xf0;
	snprintf(text, size, "%.*s (family %u, model %u)", (int)length, brand,
		 family, model);
}
