// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --nan=positive: an invalid operation gives a NaN whose sign is set on x86 and
 * clear on Arm. A NaN passes through arithmetic, so only the end of each chain
 * of operations is tested. Code out of line then clears the sign, unless one of
 * the chain's inputs was already that negative NaN.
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
			if (is_harmless(chains, &home))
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

/* @mask = the lanes of @value that hold x86's default NaN. */
static void emit_find_default(struct rewrite *rewrite, bool vex,
			      struct simd simd, struct operand mask,
			      struct operand value)
{
	emit_move(rewrite, vex, mask, value);
	if (simd_element_size(simd) == 4)
		emit_simd(rewrite, vex, PCMPEQD, mask,
			  op_lanes(rewrite, simd, 0xffc00000));
	else
		emit_simd(rewrite, vex, PCMPEQQ, mask,
			  op_lanes(rewrite, simd, 0xfff8000000000000));
}

static void emit_repair(struct chains *chains, const struct nan_operation *end)
{
	struct temporaries *temporaries = &chains->temporaries;
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], masks[2];
	struct operand signs = op_signs(rewrite, end->simd);
	bool vex = is_vex(end->instruction), made = false;
	uint32_t done = label_new(rewrite), avoid = vector_bit(&result);

	/* A NaN that is only passed on waits for nothing here. */
	emit_simd_unary(rewrite, vex, PTEST, result, signs);
	emit(rewrite, JZ, op_label(done));

	for (uint32_t i = end->first_home; i < end->end_home; i++)
		avoid |= vector_bit(&chains->homes.items[i]);
	for (int k = 0; k < 2; k++)
		masks[k] = temporaries_borrow(temporaries, end->tested_at,
					      end->simd.size, avoid, true);
	emit_find_default(rewrite, vex, end->simd, masks[made], result);
	for (uint32_t i = end->first_home; i < end->end_home; i++) {
		emit_find_default(rewrite, vex, end->simd, masks[!made],
				  chains->homes.items[i]);
		emit_simd(rewrite, vex, PANDN, masks[!made], masks[made]);
		made = !made;
	}
	if (rewrite->is_placebo)
		signs = op_lanes(rewrite, end->simd, 0);
	emit_simd(rewrite, vex, PAND, masks[made], signs);
	emit_simd(rewrite, vex, PXOR, result, masks[made]);
	temporaries_return(temporaries);
	label_place(rewrite, done);
}

static void emit_test(struct chains *chains, const struct nan_operation *end,
		      uint32_t found)
{
	struct rewrite *rewrite = chains->rewrite;
	struct operand result = end->instruction->operands[0], other = result;
	bool vex = is_vex(end->instruction);

	if (end->partner != NONE)
		other = chains->operations.items[end->partner]
				.instruction->operands[0];
	if (!simd_is_scalar(end->simd))
		other = temporaries_borrow(&chains->temporaries, end->at,
					   end->simd.size, 0, false);
	if (end->simd.shape == SHAPE_SS) {
		emit_simd_unary(rewrite, vex, UCOMISS, result, other);
	} else if (end->simd.shape == SHAPE_SD) {
		emit_simd_unary(rewrite, vex, UCOMISD, result, other);
	} else if (end->simd.shape == SHAPE_PD && end->simd.size == 16) {
		emit_simd_unary(rewrite, vex, PSHUFD, other, result,
				op_immediate(0xee));
		emit_simd_unary(rewrite, vex, UCOMISD, result, other);
	} else if (vex) {
		emit_as(rewrite, end->simd, FP_MASK, other, result, result,
			op_immediate(COMPARE_UNORDERED));
		emit(rewrite, VTESTPS, other, other);
	} else {
		emit(rewrite, MOVAPS, other, result);
		emit(rewrite, CMPPS, other, other,
		     op_immediate(COMPARE_UNORDERED));
		emit(rewrite, PTEST, other, other);
	}
	temporaries_return(&chains->temporaries);
	if (end->simd.shape == SHAPE_PS || end->simd.size > XMM_SIZE)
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
	else
		emit_test(chains, end, found);
	label_place(rewrite, done);
	flags_restore(rewrite, flags);

	edit_cold_begin(rewrite, found);
	emit_repair(chains, end);
	if (end->partner != NONE)
		emit_repair(chains, &chains->operations.items[end->partner]);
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
		    find_inputs(chains, i))
			return -ENOMEM;
	array_for_each(operation, &chains->operations) {
		rewrite_claim(chains->rewrite, operation->instruction);
		emit_saves(chains, operation);
		if (operation->ends_chain && !operation->has_waited)
			emit_end(chains, operation);
	}
	return 0;
}

static int make_nans_positive(struct rewrite *rewrite)
{
	struct chains chains = { .rewrite = rewrite,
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
	.kinds = FP_ARITHMETIC,
	.reaches_c_library = true,
	.run = make_nans_positive,
};
