// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The x87 pass's placebo. Numbers move through the x87 just as in a real run, but
 * each operation on them is done by SSE. So none is ever more precise than its
 * type, and storing it changes nothing.
 */
#include "rewrite/x86/passes/x87/machine.h"

enum placebo_slot {
	FIRST,
	SECOND,
	ADDEND,
	RESULT
};

static struct operand slot(enum placebo_slot which, unsigned int width)
{
	return op_thread(SCRATCH(placebo.numbers) + 8 * which,
			 width * CELL_SIZE);
}

/* The x87 may have no register to spare, so memory is copied by way of %rax. */
static void store(struct translator *t, struct operand to, struct operand from)
{
	if (from.kind == OPERAND_MEMORY) {
		rax_borrow(t);
		put(t, MOV, op_integer(0, to.size), from);
		put(t, MOV, to, op_integer(0, to.size));
		rax_return(t);
		return;
	}
	put(t, FXCH, from);
	put(t, FST, to);
	put(t, FXCH, from);
}

static bool needs_vex(const struct translator *t)
{
	return t->fma_kind || t->is_directed;
}

/* Only an FMA needs a second register. */
static void keep_vectors(const struct translator *t, enum keeping way)
{
	for (unsigned int i = 0; i < (t->fma_kind ? 2 : 1); i++)
		vector_keep(t->rewrite, way, i,
			    SCRATCH(placebo.vectors) + i * ZMM_SIZE,
			    needs_vex(t) ? VECTOR_WHOLE : VECTOR_LEGACY);
}

static void compute(const struct translator *t, enum fp_kind kind,
		    unsigned int width)
{
	struct rewrite *rewrite = t->rewrite;
	enum fp_shape shape = width == FLOAT ? SHAPE_SS : SHAPE_SD;
	bool vex = needs_vex(t);
	ZydisMnemonic mnemonic =
		fp_mnemonic(t->fma_kind ?: kind, shape, ORDER_132, vex);

	keep_vectors(t, SAVE);
	emit_move(rewrite, vex, REG(XMM0), slot(FIRST, width));
	if (t->fma_kind) {
		emit_move(rewrite, true, REG(XMM1), slot(ADDEND, width));
		emit_mnemonic(rewrite, mnemonic, REG(XMM0), REG(XMM1),
			      slot(SECOND, width));
	} else if (vex) {
		emit_mnemonic(rewrite, mnemonic, REG(XMM0), REG(XMM0),
			      slot(SECOND, width));
	} else {
		emit_mnemonic(rewrite, mnemonic, REG(XMM0),
			      slot(SECOND, width));
	}
	emit_move(rewrite, vex, slot(RESULT, width), REG(XMM0));
	keep_vectors(t, RESTORE);
}

void placebo_operation(struct translator *t, const struct x87_operation *what)
{
	struct operand first = what->reversed ? what->other : op_stack(0);
	struct operand second = what->reversed ? op_stack(0) : what->other;
	unsigned int width = what->width;

	/* The sum of an FMA finds its factors where the product left them. */
	if (!t->fma_kind)
		store(t, slot(FIRST, width), first);
	store(t, slot(t->fma_kind ? ADDEND : SECOND, width), second);
	if (!t->is_trial)
		compute(t, what->kind, width);
	put(t, FSTP, op_stack(0));
	put(t, FLD, slot(RESULT, width));
	if (what->pops)
		put(t, FSTP, what->other);
}

void placebo_round(struct translator *t, unsigned int width)
{
	if (!t->rewrite->is_placebo)
		return;
	put(t, FSTP, slot(RESULT, width));
	put(t, FLD, slot(RESULT, width));
}
