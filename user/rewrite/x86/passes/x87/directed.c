// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An AVX-512 instruction with embedded rounding names its own direction, and raises
 * no exception. So the x87 takes that direction for its lanes, rounds each at once
 * to its type, and then gets its control word and its flags back.
 */
#include "rewrite/x86/passes/x87/machine.h"

#define ROUNDING_SHIFT 10
#define ALL_EXCEPTIONS 0x3f
#define ENVIRONMENT_SIZE 28
#define STATUS_OFFSET 4 /* in the environment */

#define OWN_CONTROL op_thread(AREA_CONTROLS, 2)
#define OWN_STATUS op_thread(AREA_CONTROLS + 2, 2)
#define CONTROL op_thread(AREA_CONTROLS + 4, 2)
#define ENVIRONMENT op_thread(AREA_CONTROLS + 8, ENVIRONMENT_SIZE)

void directed_begin(struct translator *t, enum embedded_rounding rounding)
{
	unsigned int direction = rounding - EMBEDDED_NEAREST;

	/* Another number that had to make room would be rounded that way too. */
	stack_clear(t);
	put(t, FNSTCW, OWN_CONTROL);
	put(t, FNSTSW, OWN_STATUS);
	rax_borrow(t);
	put(t, MOVZX, REG(EAX), OWN_CONTROL);
	put(t, AND, REG(EAX), op_immediate(~(3 << ROUNDING_SHIFT)));
	put(t, OR, REG(EAX),
	    op_immediate(direction << ROUNDING_SHIFT | ALL_EXCEPTIONS));
	put(t, MOV, CONTROL, REG(AX));
	rax_return(t);
	put(t, FLDCW, CONTROL);
	t->is_directed = true;
}

void directed_end(struct translator *t)
{
	uint32_t unchanged = label_new(t->rewrite);

	t->is_directed = false;
	rax_borrow(t);
	put(t, FNSTSW, REG(AX));
	put(t, XOR, REG(AL), op_part(OWN_STATUS, 0, 1));
	put(t, JZ, op_label(unchanged));
	put(t, FNSTENV, ENVIRONMENT);
	put(t, XOR, op_part(ENVIRONMENT, STATUS_OFFSET, 1), REG(AL));
	put(t, FLDENV, ENVIRONMENT);
	label_place(t->rewrite, unchanged);
	rax_return(t);
	put(t, FLDCW, OWN_CONTROL);
}
