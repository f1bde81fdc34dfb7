// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds error-free transformations that were written for the x87. Two-sum, Kahan's
 * summation and Dekker's split each compute something that algebra makes zero, and
 * that is in fact a rounding error:
 *
 *	volatile double sum = a + b;
 *	error = b - (sum - a);
 *
 * Excess precision breaks them, and in plain code that is a bug for us to show. But
 * the volatile tells of an author who has made the code work on an x87.
 */
#include "base/hash.h"
#include "rewrite/x86/flow/values.h"
#include "rewrite/x86/passes/fma/rules.h"
#include "rewrite/x86/passes/x87/flow.h"

/*
 * Each value that is no sum stands for an arbitrary integer. Sums of those are
 * exact, so they give zero just if the algebra does.
 */
struct exact_term {
	uint64_t stand_in;
	bool is_sum;
	bool is_stored; /* a sum in it is stored and at once read back */
};

static bool is_scalar_sum(const struct x87_step *step)
{
	return (step->kind == FP_ADD || step->kind == FP_SUBTRACT) &&
	       step->lanes == 1;
}

/* A spill across a call is in another block. */
static bool is_read_back(const struct flow_facts *facts,
			 const struct values *values, uint32_t at,
			 unsigned int operand)
{
	uint32_t copy = values->of[at].sources[operand];

	while (copy < at &&
	       values->items[copy].block == values->items[at].block) {
		struct simd simd = simd_classify(&values->items[copy]);

		if (simd.kind != FP_MOVE)
			break;
		if (facts->steps[copy].kind == STEP_STORE)
			return true;
		copy = values->of[copy].sources[simd.first];
	}
	return false;
}

static struct exact_term operand_term(const struct flow_facts *facts,
				      const struct values *values,
				      const struct exact_term *terms,
				      uint32_t at, unsigned int operand)
{
	uint32_t value = values_source(values, at, operand);
	struct exact_term term = {};

	if (value < values->count && terms[value].is_sum) {
		term = terms[value];
		term.is_stored |= is_read_back(facts, values, at, operand);
	} else {
		/* No two loads from outside the stack are known to be equal. */
		term.stand_in = hash_word(value, value == NO_VALUE ? at : 0);
	}
	return term;
}

static bool find_zero(const struct flow_facts *facts,
		      const struct values *values, struct exact_term *terms)
{
	for (uint32_t i = 0; i < values->count; i++) {
		const struct x87_step *step = &facts->steps[i];
		unsigned int first = is_vex(&values->items[i]);
		struct exact_term left, right;

		/* x - x only tests for an infinity. */
		if (!is_scalar_sum(step) ||
		    values_source(values, i, first) ==
			    values_source(values, i, first + 1))
			continue;
		left = operand_term(facts, values, terms, i, first);
		right = operand_term(facts, values, terms, i, first + 1);
		terms[i] = (struct exact_term){
			.stand_in = step->kind == FP_ADD ?
					    left.stand_in + right.stand_in :
					    left.stand_in - right.stand_in,
			.is_sum = true,
			.is_stored = left.is_stored || right.is_stored,
		};
		if (!terms[i].stand_in && terms[i].is_stored)
			return true;
	}
	return false;
}

int two_sum_find(const struct flow_facts *facts)
{
	struct rewrite *rewrite = facts->rewrite;
	unsigned int subtractions = 0;
	struct values values;
	struct exact_term *terms;

	for (const struct x87_step *step = facts->steps; step->instruction;
	     step++)
		subtractions += step->kind == FP_SUBTRACT;
	/* Unoptimised code stores every variable, volatile or not. */
	if (subtractions < 2 || looks_unoptimised(facts->code))
		return 0;
	terms = rewrite_array(rewrite, facts->code->instructions.count,
			      struct exact_term);
	if (!terms || values_find(&values, rewrite))
		return -ENOMEM;
	return find_zero(facts, &values, terms);
}
