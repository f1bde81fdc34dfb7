// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A trap costs as much as thousands of instructions, so each kind of event has
 * a budget of them. A thread that finds it spent rests: it runs with that trap
 * off, until the budget has grown or the thread has left that loop.
 */
#include "agents/trace/tracer.h"

static const struct rate trap_rate = { 256, MILLISECOND };

/* Besides, each instruction has this many for free, and each thread after a rest. */
#define FREE_PER_INSN 16
#define FREE_PER_TURN 2
#define FREE_MAX 2048 /* after so many, each has only its first */
/* What such a turn costs: more and more, as the sample grows large enough. */
#define FIRST_TURN_PRICE 6
#define TURN_PRICE_MAX 40

static const uint32_t budget_exceptions[BUDGET_COUNT] = {
	EXCEPTION_DENORMAL | EXCEPTION_UNDERFLOW,
	EXCEPTION_INVALID,
	EXCEPTION_DIVIDE,
	EXCEPTION_OVERFLOW,
};

void budget_charge(struct traced_thread *thread, struct trace_insn *insn,
		   uint64_t pc, uint32_t exceptions)
{
	struct tracer *tracer = thread->tracer;
	uint32_t spent = 0;

	if (insn &&
	    insn->counts.operations <=
		    (tracer->free_traps < FREE_MAX ? FREE_PER_INSN : 1)) {
		tracer->free_traps++;
		return;
	}
	for (size_t i = 0; i < BUDGET_COUNT; i++) {
		struct budget *budget = &tracer->budgets[i];

		if (!(exceptions & budget_exceptions[i]))
			continue;
		if ((insn && insn->sampled) ||
		    !rate_limit_take(&budget->traps, trap_rate, 1))
			spent |= budget_exceptions[i];
	}
	thread->recent[thread->streak % ARRAY_SIZE(thread->recent)] = insn;
	if (++thread->streak < FREE_PER_TURN || !spent)
		return;
	thread->resting |= spent;
	tracer->log->sampled |= spent;
	tracer->interceptor.agent.tick_us = RESTING_TICK_US;
	/* These have spent it between them. */
	for (size_t i = 0; i < MIN(thread->streak, ARRAY_SIZE(thread->recent));
	     i++)
		if (thread->recent[i])
			thread->recent[i]->sampled = true;
	exits_set(thread, pc);
}

bool budget_wake(struct traced_thread *thread)
{
	uint32_t before = thread->resting;

	for (size_t i = 0; i < BUDGET_COUNT; i++) {
		struct budget *budget = &thread->tracer->budgets[i];
		unsigned int price = FIRST_TURN_PRICE + budget->turns;

		/* In advance, or every thread that rests would wake at once. */
		if (!(thread->resting & budget_exceptions[i]) ||
		    !rate_limit_take(&budget->traps, trap_rate, price))
			continue;
		budget->turns += price < TURN_PRICE_MAX;
		thread->resting &= ~budget_exceptions[i];
		thread->streak = 0;
	}
	return thread->resting != before;
}
