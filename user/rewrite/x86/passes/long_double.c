// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --long-double=64. A long double keeps its 80 bits in memory and on the x87, but
 * holds the value of a double. Arithmetic is done in SSE, which rounds once and has
 * a double's range. A constant, or a number from code that is not rewritten, is
 * rounded by whatever uses it.
 */
#include <float.h>
#include <math.h>

#include "rewrite/x86/passes/list.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define LONG_DOUBLE_SIZE 10
#define FIXUP_DISTANCE 6 /* instructions */
#define EXPONENT_MASK 0x7fff
/* The biased exponent of 2^-1075, below which all rounds to zero. */
#define LEAST_DOUBLE_EXPONENT (16383 - 1075)

static struct operand op_operand(int number)
{
	return op_thread(SCRATCH(long_double.operands[number]), 8);
}

static void bring_to_top(struct rewrite *rewrite, unsigned int depth)
{
	if (depth)
		emit(rewrite, FXCH, op_stack(depth));
}

static void store_register(struct rewrite *rewrite, struct operand to,
			   unsigned int depth)
{
	bring_to_top(rewrite, depth);
	emit(rewrite, FST, to);
	bring_to_top(rewrite, depth);
}

static void load_register(struct rewrite *rewrite, unsigned int depth,
			  struct operand from)
{
	bring_to_top(rewrite, depth);
	if (!rewrite->is_placebo) {
		emit(rewrite, FSTP, op_stack(0));
		emit(rewrite, FLD, from);
	}
	bring_to_top(rewrite, depth);
}

static void round_register(struct rewrite *rewrite, unsigned int depth)
{
	store_register(rewrite, op_operand(0), depth);
	load_register(rewrite, depth, op_operand(0));
}

/* The last bits of the register forms name the one that is not the top. */
static unsigned int other_register(const struct instruction *instruction)
{
	return instruction->bytes[instruction->length - 1] & 7;
}

static const struct operation_form {
	ZydisMnemonic x87, sse;
	bool is_reversed, pops;
} forms[] = {
	{ M(FADD), M(ADDSD), false, false },
	{ M(FADDP), M(ADDSD), false, true },
	{ M(FMUL), M(MULSD), false, false },
	{ M(FMULP), M(MULSD), false, true },
	{ M(FSUB), M(SUBSD), false, false },
	{ M(FSUBP), M(SUBSD), false, true },
	{ M(FSUBR), M(SUBSD), true, false },
	{ M(FSUBRP), M(SUBSD), true, true },
	{ M(FDIV), M(DIVSD), false, false },
	{ M(FDIVP), M(DIVSD), false, true },
	{ M(FDIVR), M(DIVSD), true, false },
	{ M(FDIVRP), M(DIVSD), true, true },
	{ M(FIADD), M(ADDSD), false, false },
	{ M(FIMUL), M(MULSD), false, false },
	{ M(FISUB), M(SUBSD), false, false },
	{ M(FISUBR), M(SUBSD), true, false },
	{ M(FIDIV), M(DIVSD), false, false },
	{ M(FIDIVR), M(DIVSD), true, false },
	{ M(FSQRT), M(SQRTSD), false, false },
};

static const struct operation_form *form_of(const struct instruction *operation)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (forms[i].x87 == operation->mnemonic)
			return &forms[i];
	return NULL;
}

/* The x87's stack may be full, so the operand takes the place of the stored top. */
static void store_memory(struct rewrite *rewrite,
			 const struct instruction *operation)
{
	const struct operand *memory = instruction_memory(operation);
	struct operand top =
		op_thread(SCRATCH(long_double.top), LONG_DOUBLE_SIZE);

	emit(rewrite, FSTP, top);
	/* fiadd and its kin have one bit of the opcode in common. */
	emit_mnemonic(rewrite, operation->opcode & 2 ? M(FILD) : M(FLD),
		      *memory);
	emit(rewrite, FSTP, op_operand(1));
	emit(rewrite, FLD, top);
}

static void compute(struct rewrite *rewrite,
		    const struct instruction *operation,
		    const struct operation_form *form)
{
	struct operand saved = op_thread(SCRATCH(long_double.vector), 16);
	unsigned int target = 0, source = 0;

	if (!instruction_memory(operation) && form->sse != M(SQRTSD))
		*(operation->opcode == 0xd8 ? &source : &target) =
			other_register(operation);
	edit_replace(rewrite, operation);
	store_register(rewrite, op_operand(0), target);
	if (instruction_memory(operation))
		store_memory(rewrite, operation);
	else
		store_register(rewrite, op_operand(1), source);
	emit(rewrite, MOVUPS, saved, REG(XMM0));
	emit(rewrite, MOVSD, REG(XMM0), op_operand(form->is_reversed));
	emit_mnemonic(rewrite, form->sse, REG(XMM0),
		      op_operand(!form->is_reversed));
	emit(rewrite, MOVSD, op_operand(0), REG(XMM0));
	emit(rewrite, MOVUPS, REG(XMM0), saved);
	load_register(rewrite, target, op_operand(0));
	if (rewrite->is_placebo)
		emit_copy(rewrite, operation);
	else if (form->pops)
		emit(rewrite, FSTP, op_stack(0));
}

/* A bit for each register whose value it uses, other than in arithmetic. */
static unsigned int registers_used(const struct instruction *instruction)
{
	const struct operand *memory = instruction_memory(instruction);

	switch (instruction->mnemonic) {
	case M(FST):
	case M(FSTP):
		return memory && memory->size != sizeof(double);
	case M(FIST):
	case M(FISTP):
	case M(FISTTP):
	case M(FICOM):
	case M(FICOMP):
	case M(FRNDINT):
	case M(FTST):
	case M(FXAM):
		return 1;
	case M(FCOM):
	case M(FCOMP):
	case M(FCOMPP):
	case M(FCOMI):
	case M(FCOMIP):
	case M(FUCOM):
	case M(FUCOMP):
	case M(FUCOMPP):
	case M(FUCOMI):
	case M(FUCOMIP):
		return 1 | (memory ? 0 : BIT(other_register(instruction)));
	default:
		return 0;
	}
}

/* The constant that an x87 instruction reads from read-only memory; or zero. */
static long double constant_of(const struct rewrite *rewrite,
			       const struct instruction *instruction)
{
	const struct operand *memory = instruction_memory(instruction);
	const uint8_t *bytes = memory ? rewrite_read_constant(rewrite, memory) :
					NULL;
	union {
		float as_float;
		double as_double;
		long double as_long;
	} constant = { .as_long = 0 };

	if (!bytes ||
	    (instruction->mnemonic != M(FLD) && !form_of(instruction)))
		return 0;
	memcpy(&constant, bytes, memory->size);
	if (memory->size == LONG_DOUBLE_SIZE)
		return constant.as_long;
	return memory->size == 4 ? constant.as_float : constant.as_double;
}

/*
 * Compilers convert a uint64_t as if it were signed, and add 2^64 if that made it
 * negative; clang takes 0 or 2^64 from a table. Neither step may round. This gives
 * the addition that follows @load, if there is one.
 */
static const struct instruction *find_fixup(const struct rewrite *rewrite,
					    const struct instruction *load)
{
	const struct instruction *end =
		instruction_at(rewrite, rewrite->code->instructions.count);
	bool has_addend = false;

	for (const struct instruction *next = load + 1;
	     next < end && next <= load + FIXUP_DISTANCE; next++) {
		const struct operand *memory = instruction_memory(next);

		has_addend |= constant_of(rewrite, next) == 0x1p64L ||
			      (memory && memory->size == sizeof(float) &&
			       memory->scale == sizeof(float));
		if (form_of(next))
			return has_addend && form_of(next)->sse == M(ADDSD) ?
				       next :
				       NULL;
	}
	return NULL;
}

/*
 * isinf() and isnormal() compare with limits, which would round to infinity or 0.
 * Any other constant that is too small for a double comes from a limit, or is under a
 * condition on one, as when Boost.Math starts up. The platform has no zero there.
 */
static double narrow_limit(long double constant)
{
	static const struct {
		long double wide;
		double narrow;
	} limits[] = { { LDBL_MAX, DBL_MAX },
		       { LDBL_MIN, DBL_MIN },
		       { LDBL_TRUE_MIN, DBL_TRUE_MIN } };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (constant == limits[i].wide || constant == -limits[i].wide)
			return constant < 0 ? -limits[i].narrow :
					      limits[i].narrow;
	if (constant == 0 || !(fabsl(constant) < 0x1p-1075L))
		return 0;
	return constant < 0 ? -DBL_MIN : DBL_MIN;
}

static void change_constant(struct rewrite *rewrite,
			    const struct instruction *instruction)
{
	long double constant = constant_of(rewrite, instruction);
	double limit = narrow_limit(constant);

	/* It may as well scale a 63-bit integer. */
	if (constant == LDBL_EPSILON)
		rewrite_notice(
			rewrite,
			"has the constant 2^-63, which stays as it is; if that is LDBL_EPSILON, it is too small for --long-double=64, so use DBL_EPSILON meanwhile");
	if (!limit || !rewrite_claim(rewrite, instruction))
		return;
	edit_after(rewrite, instruction);
	load_register(rewrite, 0, op_constant(rewrite, &limit, sizeof(limit)));
}

static struct operand part_of(struct operand memory, int offset,
			      unsigned int size)
{
	memory.value += offset;
	memory.size = size;
	return memory;
}

/* gcc pushes such a constant as integers, so only the callee can see it. */
static void keep_argument_nonzero(struct rewrite *rewrite,
				  const struct instruction *load)
{
	static const double smallest = DBL_MIN;
	const struct operand *memory = instruction_memory(load);
	struct operand done;
	uint32_t label;

	if (load->mnemonic != M(FLD) || !memory ||
	    memory->size != LONG_DOUBLE_SIZE ||
	    (memory->base != ZYDIS_REGISTER_RSP &&
	     memory->base != ZYDIS_REGISTER_RBP) ||
	    !rewrite_claim(rewrite, load))
		return;
	label = label_new(rewrite);
	done = op_label(label);
	edit_after(rewrite, load);
	flags_save(rewrite, load->flags_live);
	emit(rewrite, MOV, op_operand(0), REG(RAX));
	emit(rewrite, MOVZX, REG(EAX), part_of(*memory, 8, 2));
	emit(rewrite, AND, REG(EAX), op_immediate(EXPONENT_MASK));
	emit(rewrite, CMP, REG(EAX), op_immediate(LEAST_DOUBLE_EXPONENT));
	emit(rewrite, MOV, REG(RAX), op_operand(0));
	emit(rewrite, JNB, done);
	emit(rewrite, CMP, part_of(*memory, 0, 8), op_immediate(0));
	emit(rewrite, JZ, done);
	load_register(rewrite, 0,
		      op_constant(rewrite, &smallest, sizeof(smallest)));
	emit(rewrite, CMP, part_of(*memory, 8, 2), op_immediate(0));
	emit(rewrite, JNS, done);
	if (!rewrite->is_placebo)
		emit(rewrite, FCHS);
	label_place(rewrite, label);
	flags_restore(rewrite, load->flags_live);
}

static void round_operands(struct rewrite *rewrite,
			   const struct instruction *instruction)
{
	unsigned int used = registers_used(instruction);

	if (!used || !rewrite_claim(rewrite, instruction))
		return;
	edit_before(rewrite, instruction);
	for_each_bit(depth, used)
		round_register(rewrite, depth);
}

static int narrow_long_doubles(struct rewrite *rewrite)
{
	const struct instruction *fixup = NULL;

	array_for_each(instruction, &rewrite->code->instructions) {
		const struct operation_form *form = form_of(instruction);

		change_constant(rewrite, instruction);
		keep_argument_nonzero(rewrite, instruction);
		round_operands(rewrite, instruction);
		if (form && instruction != fixup &&
		    rewrite_claim(rewrite, instruction))
			compute(rewrite, instruction, form);
		if (instruction->mnemonic != M(FILD) ||
		    instruction_memory(instruction)->size != sizeof(int64_t))
			continue;
		/* Now, since a conversion back would round it towards zero. */
		fixup = find_fixup(rewrite, instruction);
		if (!fixup && rewrite_claim(rewrite, instruction)) {
			edit_after(rewrite, instruction);
			round_register(rewrite, 0);
		}
	}
	return 0;
}

const struct pass long_double_pass = {
	.name = "long-double",
	.seeks_x87 = true,
	.run = narrow_long_doubles,
};
