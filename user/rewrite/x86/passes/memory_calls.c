// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Some system calls can bring back a file's own pages in place of patched ones.
 * Allocators make them too often for a stop, so the program itself first looks
 * whether they concern code. %rcx and %r11 are free, as the call overwrites them.
 */
#include "rewrite/x86/passes/system_calls.h"

static void emit_search(struct rewrite *rewrite, const struct call_range *range,
			uint32_t found)
{
	const struct operand start = op_memory(
		ZYDIS_REGISTER_RCX, offsetof(struct code_range, start), 8);
	const struct operand end = op_memory(
		ZYDIS_REGISTER_RCX, offsetof(struct code_range, end), 8);
	uint32_t test = label_new(rewrite), next = label_new(rewrite);
	uint32_t done = label_new(rewrite);

	if (range->flags) {
		emit(rewrite, TEST, REG(R10D), op_immediate(range->flags));
		emit(rewrite, JZ, op_label(done));
	}
	emit(rewrite, MOV, REG(R11), op_register(range->start));
	emit(rewrite, ADD, REG(R11), op_register(range->size));
	emit(rewrite, MOV, REG(RCX), op_thread(THREAD_CODE_RANGES, 8));
	emit(rewrite, JMP, op_label(test));

	label_place(rewrite, next);
	emit(rewrite, ADD, REG(RCX), op_immediate(sizeof(struct code_range)));
	label_place(rewrite, test);
	emit(rewrite, CMP, end, op_immediate(0));
	emit(rewrite, JZ, op_label(done));
	emit(rewrite, CMP, end, op_register(range->start));
	emit(rewrite, JBE, op_label(next));
	emit(rewrite, CMP, start, REG(R11));
	emit(rewrite, JNB, op_label(next));
	emit(rewrite, JMP, op_label(found));
	label_place(rewrite, done);
}

void call_range_test(struct rewrite *rewrite, const struct instruction *call,
		     const struct call_range *range, uint32_t label)
{
	uint32_t found = label_new(rewrite);

	flags_save(rewrite, call->flags_live);
	emit_search(rewrite, range, found);
	flags_restore(rewrite, call->flags_live);

	edit_cold_begin(rewrite, found);
	flags_restore(rewrite, call->flags_live);
	edit_cold_end(rewrite, op_label(label));
}
