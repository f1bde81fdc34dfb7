// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Check that the loops of `fpmode bench` work on the numbers that they claim to.
 * It needs only the C library, so that it can be built for another architecture.
 */
#include <fenv.h>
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

static long double lane(const struct claim *claim, const union vector *vector,
			unsigned int i)
{
	return claim->unit->type == TYPE_FLOAT	? vector->floats[i] :
	       claim->unit->type == TYPE_DOUBLE ? vector->doubles[i] :
						  vector->extended;
}

static int class_of(const struct claim *claim, long double value)
{
	return claim->unit->type == TYPE_FLOAT	? fpclassify((float)value) :
	       claim->unit->type == TYPE_DOUBLE ? fpclassify((double)value) :
						  fpclassify(value);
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
	long double a = lane(claim, &data->a, i), b = lane(claim, &data->b, i);
	long double c = lane(claim, &data->c, i);
	long double result = lane(claim, &data->last, i);
	long double exact[] = { a + b,	  a * b,     a / b,
				sqrtl(a), a * b + c, a * b + c };

	EXPECT(claim, fabsl(result / exact[claim->op] - 1) < 1e-5);
	EXPECT(claim, class_of(claim, a) == class_if(takes_subnormal(claim)));
	EXPECT(claim,
	       class_of(claim, result) == class_if(gives_subnormal(claim)));
	if (!takes_subnormal(claim))
		EXPECT(claim, class_of(claim, b) != FP_SUBNORMAL &&
				      class_of(claim, c) != FP_SUBNORMAL);
	if (claim->op >= OP_FMA)
		EXPECT(claim, class_of(claim, a * b) ==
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
	struct loop_data data;
	bool saw_subnormal;
#ifdef __x86_64__
	bool can_tell = !flush;
#else
	bool can_tell = flush;
#endif

	current = *claim;
	operands_fill(&data, claim->unit->type, claim->op, claim->kind);
	run_loop(loops[METRIC_THROUGHPUT], &data, flush);
	for (unsigned int i = 0; !flush && i < claim->unit->lanes; i++)
		check_lane(claim, &data, i);

	run_loop(find_undo, &data, flush);
	saw_subnormal = run_loop(loops[METRIC_LATENCY], &data, flush);
	for (unsigned int i = 0; i < claim->unit->lanes; i++)
		EXPECT(claim,
		       lane(claim, &data.last, i) == lane(claim, &data.a, i));
	if (can_tell && claim->kind != SUBNORMAL_PRODUCT)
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
