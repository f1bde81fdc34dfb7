// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find the chains of operations through which a NaN would pass. */
#include "rewrite/x86/passes/nan/chains.h"

#include <string.h>

static void end_chains(struct chains *chains, uint32_t registers)
{
	for_each_bit(number, registers)
		if (chains->untested[number] != NONE)
			chains->operations.items[chains->untested[number]]
				.ends_chain = true;
}

static bool is_finite_and_nonzero(const struct chains *chains, struct simd simd,
				  const struct operand *operand)
{
	const uint8_t *bytes = rewrite_read_constant(chains->rewrite, operand);
	unsigned int size = simd_element_size(simd);
	uint32_t exponent = size == 4 ? 0x7f800000 : 0x7ff00000, high;

	for (unsigned int end = size; bytes && end <= simd.size; end += size) {
		memcpy(&high, bytes + end - sizeof(high), sizeof(high));
		if (!(high & exponent) || (high & exponent) == exponent)
			return false;
	}
	return bytes;
}

/* Is it a conversion between formats that treats a NaN otherwise than x86's? */
static bool converts_otherwise(const struct chains *chains,
			       const struct instruction *instruction)
{
	if (chains->rules & NAN_CANONICAL)
		return has_kind(instruction, NAN_CONVERSIONS);
	return chains->rules & NAN_KEEP_SIGNALLING &&
	       is_scalar_of(instruction, FP_KIND(FP_WIDEN));
}

static struct simd classify(const struct chains *chains,
			    const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int first = instruction->operand_count - 1;

	if (!converts_otherwise(chains, instruction))
		return simd_classify(instruction);
	return (struct simd){
		.kind = row->kind,
		.shape = fp_shape(row),
		.first = first,
		.size = row->is_packed ? instruction->operands[first].size :
					 row->input
	};
}

static struct simd result_of(const struct instruction *instruction,
			     struct simd simd)
{
	const struct fp_instruction *row = fp_row(instruction);

	if (row->result != row->input) {
		simd.shape ^= SHAPE_SS ^ SHAPE_SD;
		simd.size = row->is_packed ?
				    MAX(instruction->operands[0].size, 16) :
				    row->result;
	}
	return simd;
}

/*
 * Could it be the first to give a NaN that is not the platform's? No operand can
 * make a square invalid, or a step with an ordinary constant.
 */
static bool may_differ(const struct chains *chains, uint32_t at,
		       struct simd simd)
{
	const struct operand *inputs = &chains->items[at].operands[simd.first];

	if (simd.kind > FP_DIVIDE || chains->rules & NAN_CANONICAL)
		return true;
	if (simd.kind != FP_SUBTRACT && simd.kind != FP_DIVIDE &&
	    inputs[0].reg == inputs[1].reg)
		return false;
	return !is_finite_and_nonzero(chains, simd, &inputs[1]);
}

static bool is_packed(const struct chains *chains, int number)
{
	return chains->untested[number] != NONE &&
	       !simd_is_scalar(
		       chains->operations.items[chains->untested[number]]
			       .result);
}

static int add_operation(struct chains *chains, uint32_t at, struct simd simd)
{
	const struct instruction *instruction = &chains->items[at];
	uint32_t self = chains->operations.count, chained = 0;
	struct nan_operation operation = {
		.at = at,
		.instruction = instruction,
		.inputs = &instruction->operands[simd.first],
		.simd = simd,
		.result = result_of(instruction, simd),
		.oldest = self,
		.tested_at = at,
		.partner = NONE,
	};

	for (unsigned int k = 0; k < INPUTS; k++) {
		int number = vector_number(&operation.inputs[k]);
		const struct nan_operation *parent;
		uint32_t index;

		operation.parents[k] = operation.loads[k] = NONE;
		if (number < 0)
			continue;
		operation.loads[k] = chains->writers[number];
		index = chains->untested[number];
		if (index == NONE)
			continue;
		parent = &chains->operations.items[index];
		if (self - parent->oldest >= WINDOW ||
		    FP_KIND(simd.kind) & FP_MIXED_SUMS ||
		    !simd_same_lanes(simd, parent->result) ||
		    keeps_signalling(chains, simd))
			continue;
		chained |= BIT(number);
		/* Arithmetic makes it quiet, so it needs no test. */
		if (keeps_signalling(chains, parent->simd))
			continue;
		operation.parents[k] = index;
		operation.oldest = MIN(operation.oldest, parent->oldest);
	}
	end_chains(chains, instruction->vectors_read & ~chained);
	/* A scalar of SSE leaves the other lanes of its register as they were. */
	if (simd_is_scalar(simd) && !is_vex(instruction) &&
	    is_packed(chains, vector_number(instruction->operands)))
		end_chains(chains, instruction->vectors_written);
	return array_append(&chains->operations, operation);
}

/* Comparisons and conversions to integer cannot see the sign of a NaN. */
static bool ignores_sign(const struct instruction *instruction)
{
	return is_scalar_of(instruction, FP_KIND(FP_COMPARE) | FP_TO_INTEGER);
}

static bool reads_untested(const struct chains *chains,
			   const struct instruction *instruction)
{
	for_each_bit(number, instruction->vectors_read)
		if (chains->untested[number] != NONE &&
		    !chains->operations.items[chains->untested[number]]
			     .ends_chain)
			return true;
	return false;
}

static int follow(struct chains *chains, uint32_t at)
{
	const struct instruction *instruction = &chains->items[at];
	struct simd simd = classify(chains, instruction);
	int source = vector_number(&instruction->operands[simd.first]);
	bool overwrites = simd_overwrites(instruction);
	uint32_t result = NONE;

	if (FP_KIND(simd.kind) & (FP_ARITHMETIC | NAN_CONVERSIONS) &&
	    (may_differ(chains, at, simd) ||
	     reads_untested(chains, instruction)) &&
	    rewrite_allows(chains->rewrite, instruction)) {
		if (add_operation(chains, at, simd))
			return -ENOMEM;
		result = chains->operations.count - 1;
	} else if (simd.kind == FP_MOVE && simd.size >= 16 && source >= 0 &&
		   overwrites) {
		result = chains->untested[source];
	} else if (instruction->flow == FLOW_CALL) {
		end_chains(chains, ~0U);
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
		return 0;
	} else if (!ignores_sign(instruction)) {
		end_chains(chains, instruction->vectors_read);
		if (!overwrites)
			end_chains(chains, instruction->vectors_written);
	}
	for_each_bit(number, instruction->vectors_written) {
		chains->untested[number] = result;
		chains->writers[number] = at;
	}
	return 0;
}

/* Can the test of @end wait until instruction @at has run? */
static bool can_wait(const struct chains *chains,
		     const struct nan_operation *end, uint32_t at)
{
	uint32_t result = vector_bit(&end->instruction->operands[0]);

	for (uint32_t i = end->at + 1; i <= at; i++)
		if (chains->items[i].block != end->instruction->block ||
		    chains->items[i].flow != FLOW_NEXT ||
		    (chains->items[i].vectors_read |
		     chains->items[i].vectors_written) &
			    result)
			return false;
	return true;
}

/* Does the program compare @end's result with something straight away? */
static bool is_compared(const struct chains *chains,
			const struct nan_operation *end)
{
	const struct instruction *last = end->instruction, *next = last + 1;

	return end->at + 1 < chains->rewrite->code->instructions.count &&
	       next->block == last->block &&
	       has_kind(next, FP_KIND(FP_COMPARE)) &&
	       next->operands[0].size == end->result.size &&
	       next->vectors_read & vector_bit(&last->operands[0]);
}

/*
 * The tests are most of this pass's cost. A comparison finds a NaN on either
 * side, so the program's own may serve, and two scalars can share one.
 */
static void share_tests(struct chains *chains)
{
	struct nan_operation *operations = chains->operations.items;
	uint32_t waiting = NONE;

	for (uint32_t i = 0; i < chains->operations.count; i++) {
		struct nan_operation *end = &operations[i];

		if (!end->ends_chain || !simd_is_scalar(end->simd))
			continue;
		if (is_compared(chains, end)) {
			end->tested_at++;
		} else if (waiting != NONE &&
			   i - operations[waiting].oldest < WINDOW &&
			   operations[waiting].result.shape ==
				   end->result.shape &&
			   can_wait(chains, &operations[waiting], end->at)) {
			operations[waiting].tested_at = end->at;
			operations[waiting].has_waited = true;
			end->partner = waiting;
			waiting = NONE;
		} else {
			waiting = i;
		}
	}
}

int chains_find(struct chains *chains)
{
	array_for_each(block, &chains->rewrite->code->blocks) {
		for (int number = 0; number < VECTOR_REGISTERS; number++)
			chains->untested[number] = chains->writers[number] =
				NONE;
		for (uint32_t at = block->first; at < block->end; at++)
			if (follow(chains, at))
				return -ENOMEM;
		end_chains(chains, chains->temporaries.live[block->end - 1]);
	}
	share_tests(chains);
	return 0;
}
