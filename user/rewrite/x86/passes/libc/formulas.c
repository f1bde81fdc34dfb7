// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --libm=x87, for the functions that glibc has in assembly on i386. Those use the
 * x87's own logarithm, power of two and arctangent, with 64 bits throughout, and
 * most return the result unrounded. The textbook formulas here are as accurate,
 * so they round to the same double in all but about one case in a thousand.
 */
#include <float.h>

#include "rewrite/x86/passes/libc/routine.h"
#include "rewrite/x86/passes/x87/machine.h"

#define M(name) ZYDIS_MNEMONIC_##name

/* The most that fyl2xp1 takes is 1 - sqrt(1/2). */
#define SMALL_FOR_LOG1P 0.29

/* Formulas are in postfix, and work on the x87's stack. */
#define COSINE "1 x - 1 x + * sqrt abs "
#define FLOAT_COSINE "1 x x * - sqrt abs "
#define SPLIT "dup round swap over - "
#define EXP2 SPLIT "exp2m1 1 + scale nip"
#define EXPM1 "x log2e * " SPLIT "exp2m1 scale swap 1 scale nip 1 - +"
#define ACOSH "x 1 - dup dup 1 + 1 + * sqrt + log1p"
#define ASINH "x x * dup 1 + sqrt 1 + / x abs + log1p signed"
#define ATANH "x abs dup + 1 x abs - / log1p 1 1 + / signed"
#define ALL -DBL_MAX, DBL_MAX
#define BELOW_ONE 0x1.fffffffffffffp-1

/*
 * A zero, and any argument outside [@low, @high], is left to the library. So it
 * still deals with overflow, NaNs and errno.
 */
static const struct formula {
	const char *name, *words;
	double low, high;
	enum {
		IS_FLOAT = 1,
		HAS_Y = 2,
		IS_ROUNDED = 4, /* before it is returned */
	} traits;
} formulas[] = {
	{ "acos", COSINE "x atan2", -1, 1, 0 },
	{ "acosf", FLOAT_COSINE "x atan2", -1, 1, IS_FLOAT },
	{ "acosh", ACOSH, 1, DBL_MAX, 0 },
	{ "acoshf", ACOSH, 1, DBL_MAX, IS_FLOAT },
	{ "asin", "x " COSINE "atan2", -1, 1, 0 },
	{ "asinf", "x " FLOAT_COSINE "atan2", -1, 1, IS_FLOAT },
	{ "asinh", ASINH, ALL, 0 },
	{ "asinhf", ASINH, ALL, IS_FLOAT },
	{ "atan", "x 1 atan2", ALL, 0 },
	{ "atanf", "x 1 atan2", ALL, IS_FLOAT },
	{ "atan2", "x y atan2", ALL, HAS_Y },
	{ "atan2f", "x y atan2", ALL, HAS_Y | IS_FLOAT },
	{ "atanh", ATANH, -BELOW_ONE, BELOW_ONE, 0 },
	{ "atanhf", ATANH, -BELOW_ONE, BELOW_ONE, IS_FLOAT },
	{ "exp", "x log2e * " EXP2, -708, 709.75, IS_ROUNDED },
	{ "exp10", "x log2ten * " EXP2, -307, 308, IS_ROUNDED },
	{ "exp2", "x " EXP2, -1022, 1023, IS_ROUNDED },
	{ "expm1", EXPM1, -38, 704, 0 },
	{ "expm1f", EXPM1, -18, 88, IS_FLOAT },
	{ "hypot", "x x * y y * + sqrt", -0x1p1023, 0x1p1023,
	  HAS_Y | IS_ROUNDED },
	{ "log", "ln2 x ylog2", 0, DBL_MAX, 0 },
	{ "log10", "lg2 x ylog2", 0, DBL_MAX, 0 },
	{ "log10f", "lg2 x ylog2", 0, DBL_MAX, IS_FLOAT },
	{ "log1p", "x log1p", -BELOW_ONE, DBL_MAX, 0 },
	{ "log1pf", "x log1p", -BELOW_ONE, DBL_MAX, IS_FLOAT },
	{ "log2", "1 x ylog2", 0, DBL_MAX, 0 },
};

static struct operand op_argument(int number)
{
	return op_red_zone(number, sizeof(double));
}

static void push_x(struct rewrite *rewrite)
{
	emit(rewrite, FLD, op_argument(0));
}

static void push_y(struct rewrite *rewrite)
{
	emit(rewrite, FLD, op_argument(1));
}

static void take_log1p(struct rewrite *rewrite)
{
	uint32_t small = label_new(rewrite), done = label_new(rewrite);

	emit(rewrite, FLDLN2);
	emit(rewrite, FXCH, op_stack(1));
	emit(rewrite, FLD, op_stack(0));
	emit(rewrite, FABS);
	emit(rewrite, FLD, op_double(rewrite, SMALL_FOR_LOG1P));
	emit(rewrite, FCOMIP, op_stack(0), op_stack(1));
	emit(rewrite, FSTP, op_stack(0));
	emit(rewrite, JNBE, op_label(small));
	emit(rewrite, FADD, op_double(rewrite, 1));
	emit(rewrite, FYL2X);
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, small);
	emit(rewrite, FYL2XP1);
	label_place(rewrite, done);
}

static void take_sign_of_x(struct rewrite *rewrite)
{
	uint32_t positive = label_new(rewrite);

	emit(rewrite, CMP, op_argument(0), op_immediate(0));
	emit(rewrite, JNL, op_label(positive));
	emit(rewrite, FCHS);
	label_place(rewrite, positive);
}

static const struct word {
	const char *text;
	void (*write)(struct rewrite *rewrite);
	/* Or else one instruction, on so many of these registers of the stack. */
	ZydisMnemonic mnemonic;
	uint8_t count, registers[2];
} words[] = {
	{ "x", .write = push_x },
	{ "y", .write = push_y },
	{ "log1p", .write = take_log1p },
	{ "signed", .write = take_sign_of_x },
	{ "1", .mnemonic = M(FLD1) },
	{ "ln2", .mnemonic = M(FLDLN2) },
	{ "lg2", .mnemonic = M(FLDLG2) },
	{ "log2e", .mnemonic = M(FLDL2E) },
	{ "log2ten", .mnemonic = M(FLDL2T) },
	{ "abs", .mnemonic = M(FABS) },
	{ "sqrt", .mnemonic = M(FSQRT) },
	{ "round", .mnemonic = M(FRNDINT) },
	{ "exp2m1", .mnemonic = M(F2XM1) },
	{ "scale", .mnemonic = M(FSCALE) },
	{ "ylog2", .mnemonic = M(FYL2X) },
	{ "atan2", .mnemonic = M(FPATAN) },
	{ "dup", NULL, M(FLD), 1, { 0 } },
	{ "over", NULL, M(FLD), 1, { 1 } },
	{ "swap", NULL, M(FXCH), 1, { 1 } },
	{ "nip", NULL, M(FSTP), 1, { 1 } },
	{ "+", NULL, M(FADDP), 2, { 1, 0 } },
	{ "-", NULL, M(FSUBP), 2, { 1, 0 } },
	{ "*", NULL, M(FMULP), 2, { 1, 0 } },
	{ "/", NULL, M(FDIVP), 2, { 1, 0 } },
};

static const struct word *word_find(const char *text, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strncmp(words[i].text, text, length) &&
		    !words[i].text[length])
			return &words[i];
	return NULL;
}

static void evaluate(struct rewrite *rewrite, const char *text)
{
	for (size_t length; *text; text += length + !!text[length]) {
		const struct word *word;

		length = strcspn(text, " ");
		word = word_find(text, length);
		if (!word) {
			rewrite_assert(rewrite, word);
			return;
		}
		if (word->write)
			word->write(rewrite);
		else
			emit_operands(rewrite, word->mnemonic,
				      (struct operand[]){
					      op_stack(word->registers[0]),
					      op_stack(word->registers[1]) },
				      word->count);
	}
}

/* Store it as a double, if the formula is for it. */
static void take_argument(struct rewrite *rewrite,
			  const struct formula *formula, int number,
			  uint32_t original)
{
	struct operand x = op_vector(number, 16);

	if (formula->traits & IS_FLOAT) {
		emit(rewrite, CVTSS2SD, REG(XMM2), x);
		x = REG(XMM2);
	}
	emit(rewrite, UCOMISD, x, op_double(rewrite, formula->low));
	emit(rewrite, JB, op_label(original));
	emit(rewrite, UCOMISD, x, op_double(rewrite, formula->high));
	emit(rewrite, JNBE, op_label(original));
	emit(rewrite, UCOMISD, x, op_double(rewrite, 0));
	emit(rewrite, JZ, op_label(original));
	emit(rewrite, MOVSD, op_argument(number), x);
}

static int substitute_formula(struct rewrite *rewrite)
{
	const struct formula *formula = rewrite->routine.row;
	unsigned int width = formula->traits & IS_FLOAT ? FLOAT : DOUBLE;
	struct operand result = op_red_zone(0, width * CELL_SIZE);
	uint32_t original = substitute_begin(rewrite);

	if (!original)
		return 0;
	take_argument(rewrite, formula, 0, original);
	if (formula->traits & HAS_Y)
		take_argument(rewrite, formula, 1, original);
	evaluate(rewrite, formula->words);
	emit(rewrite, FST, result);
	if (formula->traits & IS_ROUNDED || rewrite->is_placebo)
		emit(rewrite, FSTP, op_stack(0));
	else
		result_offer_top(&(struct translator){ .rewrite = rewrite },
				 width);
	emit_mnemonic(rewrite, width == FLOAT ? M(MOVSS) : M(MOVSD), REG(XMM2),
		      result);
	substitute_return_number(rewrite, REG(XMM2), original);
	label_place(rewrite, original);
	return 0;
}

static void pick_formulas(struct library *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(formulas); i++)
		if (!(formulas[i].traits & IS_FLOAT) ||
		    library->release < CORRECTLY_ROUNDED_FLOATS)
			library_pick_symbol(
				library,
				library_maths_kernel(library, formulas[i].name),
				&formulas[i]);
}

const struct pass formulas_pass = {
	.name = "x87-formulas",
	.pick = pick_formulas,
	.run = substitute_formula,
};
