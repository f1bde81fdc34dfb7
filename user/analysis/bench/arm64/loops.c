// SPDX-License-Identifier: LGPL-2.1-or-later
/* The timed loops for AArch64, and the name of its processor. */
#include "analysis/bench/loops.h"

#include <stdio.h>
#include <sys/auxv.h>

#include "base/util.h"

/* clang-format off */

/* Registers 1 to 4 hold a, b, c and undo; results go to register 0. */
#define LOOP(name, step, last)						\
	static void loop_##name(struct loop_data *data, unsigned long turns) \
	{								\
		__asm__ volatile(".arch_extension fp16\n"		\
				 "ldr q1, [%1]; ldr q2, [%1, 64];"	\
				 "ldr q3, [%1, 128]; ldr q4, [%1, 192];" \
				 ".p2align 6\n"				\
				 "1: .rept 32\n" step "\n.endr\n"	\
				 "subs %0, %0, 1; b.ne 1b;"		\
				 "str " last ", [%1, 256]"		\
				 : "+r"(turns) : "r"(data)		\
				 : "memory", "cc", "v0", "v1", "v2", "v3", \
				   "v4");				\
	}

#define LOOPS(name, step)						\
	LOOP(name##_latency, step "; eor v1.16b, v0.16b, v4.16b", "q1")	\
	LOOP(name##_throughput, step, "q0")

/* @r(n) names register n. */
#define UNIT(unit, r, fma)						\
	LOOPS(unit##_add, "fadd " r(0) "," r(1) "," r(2))		\
	LOOPS(unit##_mul, "fmul " r(0) "," r(1) "," r(2))		\
	LOOPS(unit##_div, "fdiv " r(0) "," r(1) "," r(2))		\
	LOOPS(unit##_sqrt, "fsqrt " r(0) "," r(1))			\
	LOOPS(unit##_fma, fma(r))					\
	LOOPS(unit##_muladd, "fmul " r(0) "," r(1) "," r(2) ";"		\
			     "fadd " r(0) "," r(0) "," r(3))		\
	LOOP(unit##_add_bare, "fadd " r(1) "," r(1) "," r(2), "q1")	\
	LOOP(unit##_mul_bare, "fmul " r(1) "," r(1) "," r(2), "q1")

#define ONE_HALF(n)	"h" #n
#define ONE_FLOAT(n)	"s" #n
#define ONE_DOUBLE(n)	"d" #n
#define HALVES(n)	"v" #n ".8h"
#define FLOATS(n)	"v" #n ".4s"
#define DOUBLES(n)	"v" #n ".2d"

#define FMADD(r)	"fmadd " r(0) "," r(1) "," r(2) "," r(3)
/* The vector form adds to its destination. */
#define FMLA(r)		"mov v0.16b, v3.16b; fmla " r(0) "," r(1) "," r(2)

UNIT(scalar_float, ONE_FLOAT, FMADD)
UNIT(scalar_double, ONE_DOUBLE, FMADD)
UNIT(neon_float, FLOATS, FMLA)
UNIT(neon_double, DOUBLES, FMLA)
UNIT(scalar_half, ONE_HALF, FMADD)
UNIT(neon_half, HALVES, FMLA)

LOOPS(scalar_float_widen, "fcvt s0, h1")
LOOPS(scalar_float_narrow, "fcvt h0, s1")
LOOPS(scalar_double_widen, "fcvt d0, s1")
LOOPS(scalar_double_narrow, "fcvt s0, d1")
LOOPS(neon_float_widen, "fcvtl v0.4s, v1.4h")
LOOPS(neon_float_narrow, "fcvtn v0.4h, v1.4s")
LOOPS(neon_double_widen, "fcvtl v0.2d, v1.2s")
LOOPS(neon_double_narrow, "fcvtn v0.2s, v1.2d")

void cycle_chain(struct loop_data *data, unsigned long turns)
{
	unsigned long sum = 0;

	__asm__ volatile(".p2align 6\n"
			 "1: .rept 32\n add %1, %1, %2\n .endr\n"
			 "subs %0, %0, 1; b.ne 1b"
			 : "+&r"(turns), "+&r"(sum) : "r"(data) : "cc");
}

/* clang-format on */

const struct bench_unit unit_table[] = {
	{ "scalar", TYPE_FLOAT, 1, 0, ALL_LOOPS(scalar_float) },
	{ "scalar", TYPE_DOUBLE, 1, 0, ALL_LOOPS(scalar_double) },
	{ "NEON", TYPE_FLOAT, 4, 0, ALL_LOOPS(neon_float) },
	{ "NEON", TYPE_DOUBLE, 2, 0, ALL_LOOPS(neon_double) },
	{ "scalar", TYPE_HALF, 1, HWCAP_FPHP, ARITHMETIC_LOOPS(scalar_half) },
	{ "NEON", TYPE_HALF, 8, HWCAP_ASIMDHP, ARITHMETIC_LOOPS(neon_half) },
	{ 0 },
};

bool unit_can(const struct bench_unit *unit, enum bench_op op)
{
	return (getauxval(AT_HWCAP) & unit->needs) == unit->needs &&
	       unit->loops[op][METRIC_LATENCY];
}

/* These processors carry no name, only numbers. A part of 0 stands for any. */
static const struct {
	unsigned int implementer, part;
	const char *name;
} processors[] = {
	{ 0x41, 0xd03, "Arm Cortex-A53" },
	{ 0x41, 0xd05, "Arm Cortex-A55" },
	{ 0x41, 0xd07, "Arm Cortex-A57" },
	{ 0x41, 0xd08, "Arm Cortex-A72" },
	{ 0x41, 0xd0b, "Arm Cortex-A76" },
	{ 0x41, 0xd0c, "Arm Neoverse N1" },
	{ 0x41, 0xd40, "Arm Neoverse V1" },
	{ 0x41, 0xd49, "Arm Neoverse N2" },
	{ 0x41, 0xd4f, "Arm Neoverse V2" },
	{ 0x41, 0xd84, "Arm Neoverse V3" },
	{ 0x41, 0, "Arm" },
	{ 0x43, 0, "Cavium" },
	{ 0x46, 0, "Fujitsu" },
	{ 0x48, 0, "HiSilicon" },
	{ 0x4e, 0, "NVIDIA" },
	{ 0x51, 0, "Qualcomm" },
	{ 0x61, 0, "Apple" },
	{ 0xc0, 0, "Ampere" },
};

void describe_processor(char *text, size_t size)
{
	const char *name = "AArch64";
	unsigned int implementer, part;
	unsigned long id;

	/* Linux answers this for programs, about the core that they are on. */
	__asm__ volatile("mrs %0, midr_el1" : "=r"(id));
	implementer = id >> 24 & 0xff;
	part = id >> 4 & 0xfff;
	for (size_t i = 0; i < ARRAY_SIZE(processors); i++) {
		if (processors[i].implementer == implementer &&
		    (processors[i].part == part || !processors[i].part)) {
			name = processors[i].name;
			break;
		}
	}
	snprintf(text, size, "%s (implementer 0x%02x, part 0x%03x)", name,
		 implementer, part);
}
