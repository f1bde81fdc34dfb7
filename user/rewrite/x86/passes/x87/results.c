// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * On i386 a result comes back on the x87 stack, with all its precision. Here the
 * caller may not be rewritten, so the callee returns the rounded number as usual
 * and leaves the long one in the thread's area. A caller takes that only if the
 * bits it was given are the ones recorded beside it.
 */
#include "rewrite/x86/passes/x87/machine.h"

/*
 * Beside the width: the callee may have changed %xmm1. If the caller goes on to use
 * that, the result is a structure, which i386 returns in memory.
 */
#define MAY_BE_PAIR 0x100

void offer_top(struct translator *t, unsigned int width)
{
	put(t, FST, op_thread(AREA_RESULT_BITS, width * CELL_SIZE));
	put(t, FSTP, op_thread(AREA_RESULT, LONG_SIZE));
	put(t, MOV, op_thread(AREA_RESULT_WIDTH, 8),
	    op_immediate(width | (t->changes_xmm1 ? MAY_BE_PAIR : 0)));
}

void offer_result(struct translator *t)
{
	struct input input = { .value = t->machine->value_in[0] };
	struct value *value = value_of(t, input.value);
	unsigned int width = value->width, id;

	value->pins++;
	cell_clear(t, 0);
	id = x87_take(t, &input);
	offer_top(t, width);
	stack_popped(t);
	unpin_value(t, id);
	cell_insert(t, 0, op_thread(AREA_RESULT_BITS, width * CELL_SIZE));
}

void withdraw_result(struct translator *t)
{
	put(t, MOV, op_thread(AREA_RESULT_WIDTH, 8), op_immediate(0));
}

unsigned int wanted_result_width(const struct needs *needs)
{
	unsigned int width = needs->kinds[0] & NEED_NUMBER;

	return width == NEED_NUMBER ? 0 : width;
}

void accept_result(struct translator *t, const struct needs *needs)
{
	unsigned int width = wanted_result_width(needs);
	bool uses_xmm1 = needs->kinds[VECTOR_CELLS] & NEED_NUMBER;
	uint32_t rounded = label_new(t->rewrite), done = label_new(t->rewrite);
	struct operand home = home_of(t, 0, width);
	unsigned int id;

	put(t, CMP, op_thread(AREA_RESULT_WIDTH, uses_xmm1 ? 8 : 1),
	    op_immediate(width));
	put(t, JNZ, op_label(rounded));
	borrow_rax(t);
	put(t, MOV, op_integer(0, home.size), home);
	put(t, CMP, op_integer(0, home.size),
	    op_thread(AREA_RESULT_BITS, home.size));
	return_rax(t);
	put(t, JNZ, op_label(rounded));
	put(t, FLD, op_thread(AREA_RESULT, LONG_SIZE));
	withdraw_result(t);
	put(t, JMP, op_label(done));
	label_place(t->rewrite, rounded);
	put(t, FLD, home);
	label_place(t->rewrite, done);
	id = pushed_value(t, width, true);
	cell_set(t, 0, id, false);
}
