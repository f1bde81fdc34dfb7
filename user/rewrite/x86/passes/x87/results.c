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

void result_offer_top(struct translator *t, unsigned int width)
{
	put(t, FST, op_thread(AREA_RESULT_BITS, width * CELL_SIZE));
	put(t, FSTP, op_thread(AREA_RESULT, LONG_SIZE));
	put(t, MOV, op_thread(AREA_RESULT_WIDTH, 8),
	    op_immediate(width | (t->changes_xmm1 ? MAY_BE_PAIR : 0)));
}

void result_offer(struct translator *t)
{
	struct x87_input input = { .value = t->machine->value_in[0] };
	struct x87_value *value = value_of(t, input.value);
	unsigned int width = value->width, id;

	value->pins++;
	cell_clear(t, 0);
	id = x87_take(t, &input);
	result_offer_top(t, width);
	stack_popped(t);
	value_unpin(t, id);
	cell_insert(t, 0, op_thread(AREA_RESULT_BITS, width * CELL_SIZE));
}

void result_withdraw(struct translator *t)
{
	put(t, MOV, op_thread(AREA_RESULT_WIDTH, 8), op_immediate(0));
}

unsigned int result_wanted_width(const struct liveness *live)
{
	unsigned int width = live->kinds[0] & LIVE_NUMBER;

	return width == LIVE_NUMBER ? 0 : width;
}

void result_accept(struct translator *t, const struct liveness *live)
{
	unsigned int width = result_wanted_width(live);
	bool uses_xmm1 = live->kinds[VECTOR_CELLS] & LIVE_NUMBER;
	uint32_t rounded = label_new(t->rewrite), done = label_new(t->rewrite);
	struct operand home = cell_home(t, 0, width);
	unsigned int id;

	put(t, CMP, op_thread(AREA_RESULT_WIDTH, uses_xmm1 ? 8 : 1),
	    op_immediate(width));
	put(t, JNZ, op_label(rounded));
	bits_compare(t, home, AREA_RESULT_BITS);
	put(t, JNZ, op_label(rounded));
	put(t, FLD, op_thread(AREA_RESULT, LONG_SIZE));
	result_withdraw(t);
	put(t, JMP, op_label(done));
	label_place(t->rewrite, rounded);
	put(t, FLD, home);
	label_place(t->rewrite, done);
	id = value_pushed(t, width, true);
	cell_set(t, 0, id, false);
}
