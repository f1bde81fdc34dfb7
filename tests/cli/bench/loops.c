// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Check that the loops of `fpmode bench` work on the numbers that they claim to.
 * It needs only the C library, so that it can be built for another architecture.
 */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/bench/operands.h"

struct claim {
	const struct bench_unit *unit;
	enum bench_op op;
	enum subnormal kind;
};

#define EXPECT(claim, condition) expect(claim, condition, #condition)

static void expect(const struct claim *claim, bool holds, const char *text)
{
	if (holds)
		return;
	fprintf(stderr, "%s, type %d, operation %d, kind %d: not %s\n",
		claim->unit->name, claim->unit->type, claim->op, claim->kind,
		text);
	exit(1);
}

static enum number_type input_type(const struct claim *claim)
{
	return claim->unit->type - (claim->op == OP_WIDEN);
}

static enum number_type result_type(const struct claim *claim)
{
	return claim->unit->type - (claim->op == OP_NARROW);
}

static long double from_half(unsigned int bits)
{
	int exponent = bits >> 10 & 31;
	long double value = exponent ?
				    ldexpl(1024 + bits % 1024, exponent - 25) :
				    ldexpl(bits % 1024, -24);

	return bits >> 15 ? -value : value;
}

static long double lane(enum number_type type, const union vector *vector,
			unsigned int i)
{
	return type == TYPE_HALF   ? from_half(vector->halves[i]) :
	       type == TYPE_FLOAT  ? vector->floats[i] :
	       type == TYPE_DOUBLE ? vector->doubles[i] :
				     vector->extended;
}

static int class_of(enum number_type type, long double value)
{
	static const long double smallest[] = { 0x1p-14, FLT_MIN, DBL_MIN,
						LDBL_MIN };

	if (fpclassify(value) == FP_NORMAL && fabsl(value) < smallest[type])
		return FP_SUBNORMAL;
	return fpclassify(value);
}

static int class_if(bool subnormal)
{
	return subnormal ? FP_SUBNORMAL : FP_NORMAL;
}

static bool takes_subnormal(const struct claim *claim)
{
	return claim->kind == SUBNORMAL_INPUT || claim->kind == SUBNORMAL_BOTH;
}

static bool gives_subnormal(const struct claim *claim)
{
	return claim->kind == SUBNORMAL_RESULT || claim->kind == SUBNORMAL_BOTH;
}

static void check_lane(const struct claim *claim, const struct loop_data *data,
		       unsigned int i)
{
	enum number_type in = input_type(claim), out = result_type(claim);
	long double a = lane(in, &data->a, i), b = lane(in, &data->b, i);
	long double c = lane(in, &data->c, i);
	long double result = lane(out, &data->last, i);
	long double exact[] = { a + b,	   a * b,     a / b, sqrtl(a),
				a * b + c, a * b + c, a,     a };

	EXPECT(claim, fabsl(result / exact[claim->op] - 1) <
			      (out == TYPE_HALF ? 1e-2 : 1e-5));
	EXPECT(claim, class_of(in, a) == class_if(takes_subnormal(claim)));
	EXPECT(claim,
	       class_of(out, result) == class_if(gives_subnormal(claim)));
	if (!takes_subnormal(claim))
		EXPECT(claim, class_of(in, b) != FP_SUBNORMAL &&
				      class_of(in, c) != FP_SUBNORMAL);
	if (claim->op == OP_FMA || claim->op == OP_MUL_ADD)
		EXPECT(claim, class_of(in, a * b) ==
				      class_if(claim->kind >= SUBNORMAL_BOTH));
}

/* Run @loop for long, and tell whether the processor saw a subnormal input. */
static bool run_loop(loop_fn *loop, struct loop_data *data, bool flush)
{
	unsigned long status;
#ifdef __x86_64__
	unsigned short x87_status;

	__builtin_ia32_ldmxcsr(flush ? 0x9fc0 : 0x1f80);
	__asm__ volatile("fnclex");
	loop(data, 100);
	__asm__ volatile("fnstsw %0" : "=m"(x87_status));
	status = (__builtin_ia32_stmxcsr() | x87_status) & 0x02;
#else
	__asm__ volatile(
		"msr fpsr, xzr; msr fpcr, %0" ::"r"(flush ? 1UL << 24 : 0));
	loop(data, 100);
	__asm__ volatile("mrs %0, fpsr" : "=r"(status));
	status &= 0x80;
#endif
	fesetenv(FE_DFL_ENV);
	return status;
}

static struct claim current;

static void find_undo(struct loop_data *data, unsigned long turns)
{
	(void)turns;
	operands_find_undo(data, current.unit, current.op);
}

static void check_claim(const struct claim *claim, bool flush)
{
	loop_fn *const *loops = claim->unit->loops[claim->op];
	enum number_type in = input_type(claim);
	struct loop_data data;
	bool saw_subnormal;
#ifdef __x86_64__
	bool can_tell = !flush;
#else
	bool can_tell = flush;
#endif

	current = *claim;
	operands_fill(&data, claim->unit, claim->op, claim->kind);
	run_loop(loops[METRIC_THROUGHPUT], &data, flush);
	for (unsigned int i = 0; !flush && i < claim->unit->lanes; i++)
		check_lane(claim, &data, i);

	run_loop(find_undo, &data, flush);
	saw_subnormal = run_loop(loops[METRIC_LATENCY], &data, flush);
	for (unsigned int i = 0; i < claim->unit->lanes; i++)
		EXPECT(claim, lane(in, &data.last, i) == lane(in, &data.a, i));
	/* Most instructions set no flag for a subnormal half. */
	if (can_tell && in != TYPE_HALF && claim->kind != SUBNORMAL_PRODUCT)
		EXPECT(claim, saw_subnormal == takes_subnormal(claim));
}

int main(void)
{
	struct claim c;
	char name[96];
	int count = 0;

	for (c.unit = unit_table; c.unit->name; c.unit++) {
		for (c.op = 0; c.op < OP_COUNT; c.op++) {
			for (c.kind = 0; c.kind < SUBNORMAL_COUNT; c.kind++) {
				if (!unit_can(c.unit, c.op) ||
				    !operands_exist(c.op, c.kind))
					continue;
				check_claim(&c, false);
				check_claim(&c, true);
				count++;
			}
		}
	}
	describe_processor(name, sizeof(name));
	printf("%d cases on %s\n", count, name);
	return 0;
}
