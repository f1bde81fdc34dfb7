// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --libm=up, down and random: move each inexact result of a maths function to a
 * neighbouring number, as another system's library may have it.
 */
#include "rewrite/x86/passes/libc/nudge.h"

#include "base/hash.h"

#define M(name) ZYDIS_MNEMONIC_##name
/* More stack than a maths function uses before it calls another. */
#define NESTING_DEPTH 8192

/* The frame of a call. */
enum {
	SAVED_X = 0,
	SAVED_Y = 8,
	SAVED_RDI = 16,
	SAVED_RSI = 24,
	SAVED_RESULT = 32,
	SAVED_MARK = 40, /* enum maths_call */
	FRAME_SIZE = 48,
};

/* Numbers as their bits. */
static const struct number_bits {
	unsigned int size;
	/* A result that ends in so many zeros is taken to be exact. */
	uint32_t last_bits;
	/* The same for an argument, to be taken for a small integer. */
	uint32_t integer_bits;
	/* Integers that last_bits would miss, up to the last exact power of ten. */
	uint64_t least_integer, greatest_integer;
	uint64_t largest;
} doubles = { 8,
	      0xffff,
	      0xffffffff,
	      0x4230000000000000,
	      0x4480f0cf064dd592,
	      0x7fefffffffffffff },
  floats = { 4, 0xff, 0xfff, 0x47000000, 0x501502f9, 0x7f7fffff };

enum shape {
	PLAIN,
	INTEGRAL, /* it takes an integer to an integer */
	POWER, /* the same for two */
	SINCOS,
};

/* What IEEE 754 requires to be correctly rounded, such as sqrt(), is not here. */
static const struct nudged {
	const char *name;
	const struct number_bits *format;
	enum shape shape;
} functions[] = {
#define SHAPED(name, shape)               \
	{ #name, &doubles, shape },       \
	{                                 \
#name "f", &floats, shape \
	}
#define BOTH(name) SHAPED(name, PLAIN)
	BOTH(acos),
	BOTH(acosh),
	BOTH(asin),
	BOTH(asinh),
	BOTH(atan),
	BOTH(atan2),
	BOTH(atanh),
	BOTH(cbrt),
	BOTH(cos),
	BOTH(cosh),
	BOTH(erf),
	BOTH(erfc),
	BOTH(exp),
	BOTH(exp2),
	BOTH(expm1),
	BOTH(hypot),
	BOTH(j0),
	BOTH(j1),
	BOTH(jn),
	BOTH(lgamma),
	BOTH(log),
	BOTH(log10),
	BOTH(log1p),
	BOTH(log2),
	BOTH(sin),
	BOTH(sinh),
	BOTH(tan),
	BOTH(tanh),
	BOTH(y0),
	BOTH(y1),
	BOTH(yn),
	SHAPED(exp10, INTEGRAL),
	SHAPED(tgamma, INTEGRAL),
	SHAPED(pow, POWER),
	SHAPED(sincos, SINCOS),
	{ "lgamma_r", &doubles, PLAIN },
	{ "lgammaf_r", &floats, PLAIN },
};

bool is_nudged(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (*name == *functions[i].name &&
		    !strcmp(name, functions[i].name))
			return true;
	return false;
}

static struct operand op_bits(struct rewrite *rewrite, uint64_t bits,
			      const struct number_bits *format)
{
	return op_constant(rewrite, &bits, format->size);
}

static void load_magnitude(struct rewrite *rewrite, struct operand to,
			   struct operand from)
{
	emit(rewrite, MOV, to, from);
	emit(rewrite, BTR, to, op_immediate(8 * from.size - 1));
}

/* Libraries take care over 10^15 and 18!, however many bits those have. */
static void skip_integers(struct rewrite *rewrite, const struct nudged *row,
			  struct operand magnitude, uint32_t exact)
{
	const struct number_bits *format = row->format;
	uint32_t inexact = label_new(rewrite);

	emit(rewrite, MOV, REG(EDX), op_frame(SAVED_X, 4));
	if (row->shape == POWER)
		emit(rewrite, OR, REG(EDX), op_frame(SAVED_Y, 4));
	emit(rewrite, TEST, REG(EDX),
	     op_immediate((int32_t)format->integer_bits));
	emit(rewrite, JNZ, op_label(inexact));
	emit(rewrite, CMP, magnitude,
	     op_bits(rewrite, format->least_integer, format));
	emit(rewrite, JB, op_label(inexact));
	emit(rewrite, CMP, magnitude,
	     op_bits(rewrite, format->greatest_integer, format));
	emit(rewrite, JBE, op_label(exact));
	label_place(rewrite, inexact);
}

/*
 * The inexact flag is no guide, since glibc raises it for pow(2, 3). What every
 * library agrees on is a short number, or else the argument, as in sin(1e-20).
 */
static void skip_exact(struct rewrite *rewrite, const struct nudged *row,
		       struct operand magnitude, uint32_t exact)
{
	const struct number_bits *format = row->format;
	struct operand argument = op_integer(2, format->size);

	emit(rewrite, TEST, REG(ECX), op_immediate(format->last_bits));
	emit(rewrite, JZ, op_label(exact));
	emit(rewrite, CMP, magnitude,
	     op_bits(rewrite, format->largest, format));
	emit(rewrite, JNB, op_label(exact));
	load_magnitude(rewrite, argument, op_frame(SAVED_X, format->size));
	emit(rewrite, CMP, magnitude, argument);
	emit(rewrite, JZ, op_label(exact));
	if (row->shape == INTEGRAL || row->shape == POWER)
		skip_integers(rewrite, row, magnitude, exact);
}

/* A library is a function, so "random" depends only on the seed and the result. */
static void nudge(struct rewrite *rewrite, const struct nudged *row,
		  struct operand result)
{
	enum libm direction = rewrite->arithmetic->of[SETTING_LIBM];
	uint64_t multiplier =
		random_word(rewrite->arithmetic->of[SETTING_SEED], 0) | 1;
	struct operand rcx = op_integer(1, result.size);
	uint32_t exact = label_new(rewrite);

	load_magnitude(rewrite, rcx, result);
	skip_exact(rewrite, row, rcx, exact);
	if (direction == LIBM_RANDOM)
		emit(rewrite, IMUL, rcx,
		     op_bits(rewrite, multiplier, row->format));
	else
		emit(rewrite, MOV, rcx, result);
	emit(rewrite, SAR, rcx, op_immediate(8 * result.size - 1));
	emit(rewrite, OR, rcx, op_immediate(1));
	if (!rewrite->is_placebo)
		emit_mnemonic(rewrite, direction == LIBM_DOWN ? M(SUB) : M(ADD),
			      result, rcx);
	label_place(rewrite, exact);
}

static void nudge_results(struct rewrite *rewrite, const struct nudged *row)
{
	unsigned int size = row->format->size;

	if (row->shape != SINCOS) {
		emit(rewrite, MOVSD, op_frame(SAVED_RESULT, 8), REG(XMM0));
		nudge(rewrite, row, op_frame(SAVED_RESULT, size));
		emit(rewrite, MOVSD, REG(XMM0), op_frame(SAVED_RESULT, 8));
		return;
	}
	for (int saved = SAVED_RDI; saved <= SAVED_RSI; saved += 8) {
		emit(rewrite, MOV, REG(RAX), op_frame(saved, 8));
		nudge(rewrite, row, op_memory(ZYDIS_REGISTER_RAX, 0, size));
	}
}

/*
 * It calls itself. That call runs the function's own code, and so does any that
 * sinh() makes to expm1(), because they are made just below the noted frame.
 */
static int wrap_function(struct rewrite *rewrite)
{
	const struct instruction *first = instruction_at(rewrite, 0);
	struct operand call = op_thread(THREAD_MATHS_CALL, 8);
	const struct nudged *row = rewrite->routine.row;
	bool nudges_unmarked = rewrite_claim(rewrite, first);
	uint32_t original = label_new(rewrite), done = label_new(rewrite);

	rewrite_note_callee(rewrite, first, row->name);
	edit_before(rewrite, first);
	emit(rewrite, MOV, REG(RCX), call);
	emit(rewrite, MOV, REG(RAX), REG(RCX));
	emit(rewrite, SUB, REG(RAX), REG(RSP));
	emit(rewrite, CMP, REG(RAX), op_immediate(NESTING_DEPTH));
	emit(rewrite, JB, op_label(original));

	frame_open(rewrite, FRAME_SIZE);
	emit(rewrite, MOV, op_frame(SAVED_MARK, 8), REG(RCX));
	emit(rewrite, MOVSD, op_frame(SAVED_X, 8), REG(XMM0));
	emit(rewrite, MOVSD, op_frame(SAVED_Y, 8), REG(XMM1));
	emit(rewrite, MOV, op_frame(SAVED_RDI, 8), REG(RDI));
	emit(rewrite, MOV, op_frame(SAVED_RSI, 8), REG(RSI));
	emit(rewrite, MOV, call, REG(RSP));
	frame_call(rewrite, op_function(rewrite, rewrite->function->address));
	emit(rewrite, MOV, call, op_immediate(CALL_UNMARKED));

	emit(rewrite, CMP, op_frame(SAVED_MARK, 8),
	     op_immediate(nudges_unmarked ? CALL_SPARED : CALL_NUDGED));
	emit_mnemonic(rewrite, nudges_unmarked ? M(JZ) : M(JNZ),
		      op_label(done));
	nudge_results(rewrite, row);
	label_place(rewrite, done);
	frame_close(rewrite, FRAME_SIZE);
	emit(rewrite, RET);
	label_place(rewrite, original);
	return 0;
}

static void pick_maths(struct library *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		for_each_symbol_named(symbol, library, functions[i].name)
			library_pick_symbol(library, symbol, &functions[i]);
}

const struct pass nudge_pass = {
	.name = "nudge",
	.pick = pick_maths,
	.ignores_scope = true,
	.run = wrap_function,
};
