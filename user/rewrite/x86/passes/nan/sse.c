// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --nan for float and double. A NaN passes through arithmetic, so only the end of
 * each chain of operations is tested, and code out of line repairs what it finds.
 * That code must know a new NaN from one that came in, so the chain's inputs are
 * kept until the test.
 */
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/nan/chains.h"

/* Of its inputs, so many may stay in registers; the repair needs the rest. */
#define REGISTER_HOMES_MAX 8

static struct operand slot_of(const struct chains *chains,
			      const struct nan_operation *operation,
			      unsigned int k)
{
	size_t index = operation - chains->operations.items;

	return op_thread(SCRATCH(nan_inputs) +
				 ZMM_SIZE * (index % WINDOW * INPUTS + k),
			 operation->simd.size);
}

static struct operand save(const struct chains *chains,
			   struct nan_operation *operation, unsigned int k)
{
	operation->saved |= BIT(k);
	return slot_of(chains, operation, k);
}

/* A copy in a register costs less than a store, if some can be spared. */
static struct operand copy_or_save(struct chains *chains,
				   struct nan_operation *operation,
				   unsigned int k, uint32_t end)
{
	const struct instruction *instruction = operation->instruction;
	struct temporaries *temporaries = &chains->temporaries;
	struct operand copy;

	if (__builtin_popcount(
		    temporaries_idle(temporaries, operation->at, end)) < 2)
		return save(chains, operation, k);
	copy = op_vector(temporaries_reserve(temporaries, operation->at, end),
			 operation->simd.size);
	edit_before(chains->rewrite, instruction);
	emit_move(chains->rewrite, is_vex(instruction), copy,
		  operation->inputs[k]);
	return copy;
}

/* Where input @k of @operation can be read once instruction @end has run. */
static struct operand find_home(struct chains *chains,
				struct nan_operation *operation, unsigned int k,
				uint32_t end)
{
	struct operand input = operation->inputs[k];
	uint32_t load = operation->loads[k];

	if (temporaries_keep(&chains->temporaries, &input, operation->at,
			     end + 1))
		return input;
	if (load != NONE) {
		struct simd move = simd_classify(&chains->items[load]);

		/* An integer gives no NaN. */
		if (is_scalar_of(&chains->items[load],
				 FP_KIND(FP_FROM_INTEGER)) &&
		    simd_is_arithmetic(operation->simd) &&
		    simd_is_scalar(operation->simd))
			return (struct operand){ .kind = OPERAND_NONE };
		input = chains->items[load].operands[move.first];
		if (move.kind == FP_MOVE && move.size >= operation->simd.size &&
		    integer_number(&input) < 0 &&
		    temporaries_keep(&chains->temporaries, &input, load,
				     end + 1))
			return op_part(input, 0, operation->simd.size);
	}
	return copy_or_save(chains, operation, k, end);
}

static bool is_harmless(const struct chains *chains, const struct operand *home)
{
	const uint8_t *bytes;

	if (home->kind != OPERAND_MEMORY)
		return home->kind == OPERAND_NONE;
	bytes = rewrite_read_constant(chains->rewrite, home);
	for (unsigned int at = 3; bytes && at < home->size; at += 4)
		if (bytes[at] == 0xff)
			return false;
	return bytes;
}

static int find_inputs(struct chains *chains, uint32_t last)
{
	struct nan_operation *operations = chains->operations.items;
	uint32_t members = 1; /* a bit for each operation, back from @last */
	unsigned int registers = 0;

	operations[last].first_home = chains->homes.count;
	for (uint32_t back = 0; members >> back; back++) {
		struct nan_operation *operation = &operations[last - back];
		unsigned int inputs = operation->instruction->operand_count -
				      operation->simd.first;

		for (unsigned int k = 0; members & BIT(back) && k < inputs;
		     k++) {
			uint32_t parent = operation->parents[k];
			struct operand home;

			if (parent != NONE && !operations[parent].ends_chain) {
				members |= BIT(last - parent);
				continue;
			}
			home = find_home(chains, operation, k,
					 operations[last].tested_at);
			if (!keeps_signalling(chains, operation->simd) &&
			    is_harmless(chains, &home))
				continue;
			if (vector_bit(&home) &&
			    ++registers > REGISTER_HOMES_MAX)
				home = save(chains, operation, k);
			if (array_append(&chains->homes, home))
				return -ENOMEM;
		}
	}
	operations[last].end_home = chains->homes.count;
	return 0;
}

static void emit_saves(struct chains *chains,
		       const struct nan_operation *operation)
{
	bool vex = is_vex(operation->instruction);

	for_each_bit(k, operation->saved) {
		edit_before(chains->rewrite, operation->instruction);
		emit_move(chains->rewrite, vex, slot_of(chains, operation, k),
			  temporaries_load(&chains->temporaries, operation->at,
					   operation->inputs[k], vex, 0));
		temporaries_return(&chains->temporaries);
	}
}

/* AVX-512 compares into a mask register, which can be tested as it is. */
static void emit_wide_test(struct chains *chains,
			   const struct nan_operation *end, uint32_t found)
{
	struct operand mask =
		temporaries_borrow_mask(&chains->temporaries, end->at);

	emit_find_nans(chains->rewrite, true, end->result, mask,
		       end->instruction->operands[0]);
	emit(chains->rewrite, KORTESTW, mask, mask);
	temporaries_return(&chains->temporaries);
	emit(chains->rewrite, JNZ, op_label(found));
}

static void emit_test(struct chains *chains, const struct nan_operation *end,
		      uint32_t found)
{
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], other = result;
	bool vex = is_vex(end->instruction);
	struct simd lanes = end->result;

	if (end->partner != NONE)
		other = chains->operations.items[end->partner]
				.instruction->operands[0];
	if (!simd_is_scalar(lanes))
		other = temporaries_borrow(&chains->temporaries, end->at,
					   lanes.size, 0, false);
	if (simd_is_scalar(lanes)) {
		emit_comparison(rewrite, vex, lanes, result, other);
	} else if (lanes.shape == SHAPE_PD && lanes.size == 16) {
		emit_simd_unary(rewrite, vex, PSHUFD, other, result,
				op_immediate(0xee));
		emit_comparison(rewrite, vex, lanes, result, other);
	} else {
		emit_find_nans(rewrite, vex, lanes, other, result);
		emit_mnemonic(rewrite,
			      vex ? ZYDIS_MNEMONIC_VTESTPS :
				    ZYDIS_MNEMONIC_PTEST,
			      other, other);
	}
	temporaries_return(&chains->temporaries);
	if (lanes.shape == SHAPE_PS || lanes.size > XMM_SIZE)
		emit(rewrite, JNZ, op_label(found));
	else
		emit(rewrite, JP, op_label(found));
}

static void emit_end(struct chains *chains, const struct nan_operation *end)
{
	const struct instruction *instruction = &chains->items[end->tested_at];
	bool is_comparison = end->tested_at != end->at;
	uint16_t flags = is_comparison ? 0 : instruction->flags_live;
	struct rewrite *rewrite = chains->rewrite;
	uint32_t found = label_new(rewrite), done = label_new(rewrite);

	edit_after(rewrite, instruction);
	flags_save(rewrite, flags);
	if (is_comparison)
		emit(rewrite, JP, op_label(found));
	else if (end->result.size == ZMM_SIZE)
		emit_wide_test(chains, end, found);
	else
		emit_test(chains, end, found);
	label_place(rewrite, done);
	flags_restore(rewrite, flags);

	edit_cold_begin(rewrite, found);
	nan_repair(chains, end);
	if (end->partner != NONE)
		nan_repair(chains, &chains->operations.items[end->partner]);
	if (is_comparison)
		emit_copy(rewrite, instruction);
	edit_cold_end(rewrite, op_label(done));
}

static int rewrite_chains(struct chains *chains)
{
	if (chains_find(chains))
		return -ENOMEM;
	/* Every input has its home before any register is borrowed. */
	for (uint32_t i = 0; i < chains->operations.count; i++)
		if (chains->operations.items[i].ends_chain &&
		    !(chains->rules & NAN_CANONICAL) && find_inputs(chains, i))
			return -ENOMEM;
	array_for_each(operation, &chains->operations) {
		rewrite_claim(chains->rewrite, operation->instruction);
		emit_saves(chains, operation);
		if (operation->ends_chain && !operation->has_waited)
			emit_end(chains, operation);
	}
	return 0;
}

static int change_nans(struct rewrite *rewrite)
{
	struct chains chains = { .rewrite = rewrite,
				 .rules = rewrite->arithmetic->of[SETTING_NAN],
				 .items = rewrite->code->instructions.items };
	int ret = temporaries_init(&chains.temporaries, rewrite, SCRATCH(nan));

	if (ret)
		return ret;
	ret = rewrite_chains(&chains);
	temporaries_finish(&chains.temporaries);
	array_free(&chains.operations);
	array_free(&chains.homes);
	return ret;
}

const struct pass nan_pass = {
	.name = "nan",
	.kinds = FP_ARITHMETIC | NAN_CONVERSIONS,
	.reaches_c_library = true,
	.run = change_nans,
};
