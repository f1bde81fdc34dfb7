// SPDX-License-Identifier: LGPL-2.1-or-later
/* --nan for long double: each x87 operation is tested on its own. */
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/nan/chains.h"

#define M(name) ZYDIS_MNEMONIC_##name

/* fiadd and its kin have one bit of the opcode in common. */
static bool takes_integer(const struct instruction *operation)
{
	return instruction_memory(operation) && operation->opcode & 2;
}

static bool is_canonical(const struct rewrite *rewrite)
{
	return rewrite->arithmetic->of[SETTING_NAN] & NAN_CANONICAL;
}

/* Adding an integer makes no NaN, but may pass one on. */
static bool may_differ(const struct rewrite *rewrite,
		       const struct instruction *operation)
{
	const struct fp_instruction *row = fp_row(operation);
	bool skips_sums = takes_integer(operation) && !is_canonical(rewrite);

	return row->map == ZYDIS_OPCODE_MAP_DEFAULT && row->kind <= FP_ROOT &&
	       row->kind >= (skips_sums ? FP_MULTIPLY : FP_ADD);
}

/* Bring st(@depth) to the top, or put it back. */
static void emit_exchange(struct rewrite *rewrite, unsigned int depth)
{
	if (depth)
		emit(rewrite, FXCH, op_stack(depth));
}

/* Give the NaN that @operation has left in st(@depth) the platform's bits. */
static void emit_repair(struct rewrite *rewrite,
			const struct instruction *operation, unsigned int depth,
			uint32_t done)
{
	const struct operand *memory = instruction_memory(operation);

	if (memory && !takes_integer(operation) && !is_canonical(rewrite)) {
		/* Above minus infinity lie the negative NaNs. */
		emit(rewrite, CMP, op_part(*memory, memory->size - 4, 4),
		     op_immediate(memory->size == 4 ? -0x800000 : -0x100000));
		emit(rewrite, JNBE, op_label(done));
	}
	emit_exchange(rewrite, depth);
	if (rewrite->is_placebo) {
		emit(rewrite, FNOP);
	} else if (is_canonical(rewrite)) {
		emit(rewrite, FSTP, op_stack(0));
		emit(rewrite, FLD, op_quad(rewrite, POSITIVE_NAN));
	} else {
		emit(rewrite, FABS);
	}
	emit_exchange(rewrite, depth);
}

static void test_operation(struct rewrite *rewrite,
			   const struct instruction *operation)
{
	const struct operand *memory = instruction_memory(operation);
	uint32_t found = label_new(rewrite), done = label_new(rewrite);
	/* The last bits of the register forms name the other register. */
	unsigned int other = 0, result = 0;

	if (!memory && operation->mnemonic != M(FSQRT))
		other = operation->bytes[operation->length - 1] & 7;
	if (!memory && operation->opcode != 0xd8)
		result = other - (fp_row(operation)->pushes && other);

	edit_replace(rewrite, operation);
	flags_save(rewrite, operation->flags_live);
	if (!is_canonical(rewrite)) {
		uint32_t passed_on = label_new(rewrite);

		emit(rewrite, FUCOMI, op_stack(0), op_stack(other));
		emit(rewrite, JP, op_label(passed_on));
		edit_cold_begin(rewrite, passed_on);
		emit_copy(rewrite, operation);
		edit_cold_end(rewrite, op_label(done));
	}
	emit_copy(rewrite, operation);
	emit_exchange(rewrite, result);
	emit(rewrite, FUCOMI, op_stack(0), op_stack(0));
	emit_exchange(rewrite, result);
	emit(rewrite, JP, op_label(found));
	label_place(rewrite, done);
	flags_restore(rewrite, operation->flags_live);

	edit_cold_begin(rewrite, found);
	emit_repair(rewrite, operation, result, done);
	edit_cold_end(rewrite, op_label(done));
}

static int change_nans(struct rewrite *rewrite)
{
	array_for_each(operation, &rewrite->code->instructions)
		if (may_differ(rewrite, operation) &&
		    rewrite_claim(rewrite, operation))
			test_operation(rewrite, operation);
	return 0;
}

const struct pass nan_x87_pass = {
	.name = "nan-x87",
	.seeks_x87 = true,
	.reaches_c_library = true,
	.run = change_nans,
};
