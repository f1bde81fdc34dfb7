// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Interval arithmetic for x86-64 often sets the rounding mode in MXCSR alone. Its
 * operations now run on the x87, so that must follow.
 */
#include "rewrite/x86/passes/list.h"

#define X87_ROUNDING 0x0c00
#define ROUNDING_SHIFT 3 /* from MXCSR's bits to those */

/* Nothing may go before it: --hold and trace expect it first in its copy. */
static void follow_load(struct rewrite *rewrite, const struct instruction *load)
{
	struct operand mxcsr = op_thread(SCRATCH(mxcsr), 4);
	struct operand control = op_thread(SCRATCH(control_word), 2);
	struct operand saved = op_thread(SCRATCH(rounding_rax), 8);

	edit_after(rewrite, load);
	flags_save(rewrite, load->flags_live);
	emit(rewrite, MOV, saved, REG(RAX));
	emit(rewrite, STMXCSR, mxcsr);
	emit(rewrite, FNSTCW, control);
	emit(rewrite, MOV, REG(EAX), mxcsr);
	emit(rewrite, SHR, REG(EAX), op_immediate(ROUNDING_SHIFT));
	emit(rewrite, AND, REG(EAX), op_immediate(X87_ROUNDING));
	emit(rewrite, AND, control, op_immediate(~X87_ROUNDING));
	emit(rewrite, OR, control, REG(AX));
	emit(rewrite, FLDCW, control);
	emit(rewrite, MOV, REG(RAX), saved);
	flags_restore(rewrite, load->flags_live);
}

/* It is no site of its own, but serves the others wherever they are. */
static int follow_rounding(struct rewrite *rewrite)
{
	array_for_each(instruction, &rewrite->code->instructions)
		if (instruction->mnemonic == ZYDIS_MNEMONIC_LDMXCSR ||
		    instruction->mnemonic == ZYDIS_MNEMONIC_VLDMXCSR)
			follow_load(rewrite, instruction);
	return 0;
}

const struct pass x87_rounding_pass = {
	.name = "x87-rounding",
	.sequences = { MASKED_BYTES((0x0f, 0xae, 0x10), (0xff, 0xff, 0x38)),
		       BYTES(0xc5, 0xf8, 0xae),
		       MASKED_BYTES((0xc4, 0x01, 0x78, 0xae),
				    (0xff, 0x1f, 0x7f, 0xff)) },
	.run = follow_rounding,
};
