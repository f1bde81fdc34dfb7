// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Run each kind of instruction on seeded operands of every size, and hold its results
 * against MPFR's. Only the functions changed_*() are to be rewritten; each has a twin
 * that tells what else the instruction does to its register and to the flags.
 *
 *	neighbours random | stochastic | precision BITS GREATEST_EXPONENT | local MXCSR
 */
#include <err.h>
#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#define ROUNDS 1200
#define EXACT_BITS 4400
#define DEFAULT_MXCSR 0x1f80
#define INEXACT 0x20

typedef union {
	_Alignas(64) float floats[16];
	double doubles[8];
	uint8_t bytes[64];
} vector;

enum kind {
	ADD,
	SUB,
	MUL,
	DIV,
	ROOT,
	NARROW,
	ADDSUB,
	HADD,
	HSUB,
	FMA,
	FMS,
	FNMA,
	FNMS,
	FMADDSUB,
	FMSUBADD
};

/* Register 0 is the target. The inputs a, b and c are in 0, 1 and 2, and b at %1. */
/* clang-format off */
#define SHAPES(X, name, kind, text) \
	X(name##ss, kind, 4, 1, x, #name "ss " text) \
	X(name##sd, kind, 8, 1, x, #name "sd " text) \
	PACKED(X, name, kind, text)
#define PACKED(X, name, kind, text) \
	X(name##ps, kind, 4, 4, x, #name "ps " text) \
	X(name##pd, kind, 8, 2, x, #name "pd " text)
#define WIDE(X, name, kind, r, lanes, text) \
	X(name##ps_##r, kind, 4, 2 * lanes, r, #name "ps " text) \
	X(name##pd_##r, kind, 8, lanes, r, #name "pd " text)
#define FORMS(X) \
	SHAPES(X, add, ADD, "%%xmm1, %%xmm0") \
	SHAPES(X, sub, SUB, "%1, %%xmm0") \
	SHAPES(X, mul, MUL, "%%xmm1, %%xmm0") \
	SHAPES(X, div, DIV, "%1, %%xmm0") \
	SHAPES(X, sqrt, ROOT, "%%xmm1, %%xmm0") \
	SHAPES(X, vdiv, DIV, "%%xmm1, %%xmm0, %%xmm0") \
	SHAPES(X, vfmadd213, FMA, "%%xmm2, %%xmm1, %%xmm0") \
	SHAPES(X, vfnmsub132, FNMS, "%1, %%xmm2, %%xmm0") \
	PACKED(X, addsub, ADDSUB, "%%xmm1, %%xmm0") \
	PACKED(X, hadd, HADD, "%%xmm1, %%xmm0") \
	X(cvtsd2ss, NARROW, 8, 1, x, "cvtsd2ss %%xmm1, %%xmm0") \
	X(cvtpd2ps, NARROW, 8, 2, x, "cvtpd2ps %1, %%xmm0") \
	X(cvtpd2ps_y, NARROW, 8, 4, y, "vcvtpd2ps %%ymm1, %%xmm0") \
	X(cvtpd2ps_z, NARROW, 8, 8, z, "vcvtpd2ps %%zmm1, %%ymm0") \
	X(upper_half, MUL, 8, 2, y, "mulpd %%xmm1, %%xmm0") \
	WIDE(X, vmul, MUL, y, 4, "%1, %%ymm0, %%ymm0") \
	WIDE(X, vhsub, HSUB, y, 4, "%%ymm1, %%ymm0, %%ymm0") \
	WIDE(X, vfmsub213, FMS, y, 4, "%%ymm2, %%ymm1, %%ymm0") \
	WIDE(X, vfmaddsub213, FMADDSUB, y, 4, "%%ymm2, %%ymm1, %%ymm0") \
	WIDE(X, vadd, ADD, z, 8, "%1, %%zmm0, %%zmm0") \
	WIDE(X, vsqrt, ROOT, z, 8, "%%zmm1, %%zmm0") \
	WIDE(X, vfnmadd213, FNMA, z, 8, "%%zmm2, %%zmm1, %%zmm0") \
	WIDE(X, vfmsubadd132, FMSUBADD, z, 8, "%1, %%zmm2, %%zmm0")

#define FUNCTION(name, r, text) \
	static __attribute__((noinline)) void name(vector *a, const vector *b, const vector *c) \
	{ \
		__asm__("vmovups %0, %%" #r "mm0; vmovups %1, %%" #r "mm1;" \
			"vmovups %2, %%" #r "mm2;" text \
			"; vmovups %%" #r "mm0, %0; vzeroupper" \
			: "+m"(*a) : "m"(*b), "m"(*c) : "xmm0", "xmm1", "xmm2"); \
	}
#define DEFINE(name, kind, size, lanes, r, text) \
	FUNCTION(changed_##name, r, text) FUNCTION(twin_##name, r, text)
#define ROW(name, kind, size, lanes, r, text) \
	{ text, changed_##name, twin_##name, kind, size, lanes, #r[0] == 'z' },
/* clang-format on */

FORMS(DEFINE)

typedef void instruction(vector *a, const vector *b, const vector *c);

static const struct form {
	const char *text;
	instruction *changed, *twin;
	enum kind kind;
	int size, lanes;
	bool needs_avx512;
} forms[] = { FORMS(ROW) };

/* How far the steps away from nearest are from what chance would give. */
struct tally {
	double excess, variance;
};

static enum {
	RANDOM,
	STOCHASTIC,
	PRECISION,
	LOCAL
} mode;
static int format_bits, format_exponent;
static unsigned int local_mxcsr = DEFAULT_MXCSR;
static mpfr_t exact, a, b, c;

static uint64_t next_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return state >> 32 | (state * 0x9e3779b97f4a7c15 & 0xffffffff00000000);
}

static double get(const vector *v, int size, int lane)
{
	return size == 4 ? v->floats[lane] : v->doubles[lane];
}

/* Most are near 2^@centre. Some are short, so that results are exact or ties. */
static double any_number(int size, int centre, bool is_ordinary)
{
	static const double special[] = { 0,   -0.0, INFINITY, -INFINITY,
					  NAN, 1,    -1 };
	int bits = next_random() % 4 ? (size == 4 ? 24 : 53) :
				       1 + next_random() % 13;
	int spread = next_random() % 4 ? 3 : 25;

	if (next_random() % 32 == 0)
		return special[next_random() % (is_ordinary ? 1 : 7)];
	return ldexp((next_random() >> (64 - bits) | 1ULL << (bits - 1)) *
			     (next_random() % 4 ? 1.0 : -1.0),
		     centre - bits + (int)(next_random() % (2 * spread)) -
			     spread);
}

/* Rounds go through moderate results, tiny ones, and any at all. */
static void fill(const struct form *form, int round, vector inputs[3])
{
	int top = form->size == 4 || form->kind == NARROW ? 127 : 1023;
	int tiny = -top - (int)(next_random() % 20) + 5, centres[3] = { 0 };
	bool multiplies = form->kind == MUL || form->kind >= FMA;

	if (mode == PRECISION && format_exponent)
		top = format_exponent, tiny = -top;
	for (int i = 0; i < 3; i++)
		if (round % 3 == 1)
			centres[i] = tiny / (multiplies && i < 2 ? 2 : 1);
		else if (round % 3 == 2)
			centres[i] = (int)(next_random() % (2 * top + 20)) -
				     top - 20;
	if (form->kind == DIV && round % 6 == 1)
		centres[1] = 0;
	for (int i = 0; i < 3; i++)
		for (int lane = 0; lane < 64 / form->size; lane++) {
			double x = any_number(form->size, centres[i],
					      round % 3 == 0);

			if (form->size == 4)
				inputs[i].floats[lane] = (float)x;
			else
				inputs[i].doubles[lane] = x;
		}
}

static double round_to(mpfr_t x, int bits, int top, mpfr_rnd_t way)
{
	mp_limb_t limb;
	mpfr_t narrow;
	mpfr_exp_t least = mpfr_get_emin(), greatest = mpfr_get_emax();
	int error;

	mpfr_custom_init_set(narrow, MPFR_ZERO_KIND, 0, bits, &limb);
	error = mpfr_set(narrow, x, way);
	mpfr_set_emin(3 - top - bits);
	mpfr_set_emax(top + 1);
	mpfr_subnormalize(narrow, mpfr_check_range(narrow, error, way), way);
	mpfr_set_emin(least);
	mpfr_set_emax(greatest);
	return mpfr_get_d(narrow, MPFR_RNDN);
}

static double round_to_type(mpfr_t x, int size, mpfr_rnd_t way)
{
	return size == 4 ? mpfr_get_flt(x, way) : mpfr_get_d(x, way);
}

/* For --precision, which leaves a type alone that is narrow enough. */
static void narrow(mpfr_t x, int size)
{
	int top = format_exponent ?: size == 4 ? 127 : 1023;

	if (mode == PRECISION && format_bits < (size == 4 ? 24 : 53))
		mpfr_set_d(x, round_to(x, format_bits, top, MPFR_RNDN),
			   MPFR_RNDN);
}

static void compute(const struct form *form, const vector inputs[3], int lane)
{
	enum kind kind = form->kind;
	int size = form->size, half = 8 / size;
	const vector *pair = &inputs[lane / half % 2];
	int first = lane / (2 * half) * 2 * half + lane % half * 2;
	bool is_horizontal = kind == HADD || kind == HSUB;

	mpfr_set_d(a,
		   is_horizontal ? get(pair, size, first) :
				   get(inputs, size, lane),
		   MPFR_RNDN);
	mpfr_set_d(b,
		   is_horizontal ? get(pair, size, first + 1) :
				   get(inputs + 1, size, lane),
		   MPFR_RNDN);
	mpfr_set_d(c, get(inputs + 2, size, lane), MPFR_RNDN);
	narrow(a, size), narrow(b, size), narrow(c, size);
	if (kind == SUB || kind == HSUB || (kind == ADDSUB && lane % 2 == 0) ||
	    kind == FNMA || kind == FNMS)
		mpfr_neg(b, b, MPFR_RNDN);
	if (kind == FMS || kind == FNMS ||
	    (kind == FMADDSUB && lane % 2 == 0) ||
	    (kind == FMSUBADD && lane % 2))
		mpfr_neg(c, c, MPFR_RNDN);
	if (kind >= FMA)
		mpfr_fma(exact, a, b, c, MPFR_RNDN);
	else if (kind == MUL)
		mpfr_mul(exact, a, b, MPFR_RNDN);
	else if (kind == DIV)
		mpfr_div(exact, a, b, MPFR_RNDN);
	else if (kind == ROOT)
		mpfr_sqrt(exact, b, MPFR_RNDN);
	else if (kind == NARROW)
		mpfr_set(exact, b, MPFR_RNDN);
	else
		mpfr_add(exact, a, b, MPFR_RNDN);
}

static bool is_same(double x, double y)
{
	return x == y ? !signbit(x) == !signbit(y) : isnan(x) && isnan(y);
}

static bool is_neighbour(double got, double nearest, int size,
			 struct tally tallies[2])
{
	double down = round_to_type(exact, size, MPFR_RNDD);
	double other = down == nearest ? round_to_type(exact, size, MPFR_RNDU) :
					 down;
	double share, chance;

	if (!isnormal(nearest) && fpclassify(nearest) != FP_SUBNORMAL)
		return is_same(got, nearest) &&
		       !signbit(got) == !signbit(nearest);
	if (other == nearest)
		return got == nearest;
	mpfr_sub_d(exact, exact, nearest, MPFR_RNDN);
	mpfr_div_d(exact, exact, other - nearest, MPFR_RNDN);
	share = mpfr_get_d(exact, MPFR_RNDN);
	chance = mode == RANDOM ? 0.5 : share;
	/* An FMA's residual may be too small for any format. */
	if (share > 0x1p-40) {
		tallies[share < 0.2].excess += (got != nearest) - chance;
		tallies[share < 0.2].variance += chance * (1 - chance);
	}
	return got == nearest || is_same(got, other);
}

static bool is_narrowed(double got, int size)
{
	mpfr_set_d(exact, round_to_type(exact, size, MPFR_RNDN), MPFR_RNDN);
	narrow(exact, size);
	return is_same(got, mpfr_get_d(exact, MPFR_RNDN));
}

static unsigned int run(instruction *code, unsigned int mxcsr, vector *result,
			const vector inputs[3])
{
	*result = inputs[0];
	_mm_setcsr(mxcsr);
	code(result, inputs + 1, inputs + 2);
	mxcsr ^= _mm_getcsr();
	_mm_setcsr(DEFAULT_MXCSR);
	return mxcsr;
}

static void try_once(const struct form *form, int round,
		     struct tally tallies[2])
{
	int size = form->kind == NARROW ? 4 : form->size;
	int computed = mode == LOCAL ? 0 : form->lanes;
	vector inputs[3], got, native;
	unsigned int flags;

	fill(form, round, inputs);
	flags = run(form->changed, DEFAULT_MXCSR, &got, inputs) ^
		run(form->twin, local_mxcsr, &native, inputs);
	if (form->kind >= FMA)
		flags &= ~INEXACT;
	if (flags & (mode == PRECISION ? ~0x3fU : ~0U))
		errx(1, "%s, round %d: MXCSR differs by %#x", form->text, round,
		     flags);
	if (memcmp(got.bytes + computed * size, native.bytes + computed * size,
		   64 - computed * size) != 0)
		errx(1, "%s, round %d: other lanes differ", form->text, round);
	for (int lane = 0; lane < computed; lane++) {
		double x = get(&got, size, lane),
		       nearest = get(&native, size, lane);

		compute(form, inputs, lane);
		if (mode == PRECISION ?
			    !is_narrowed(x, size) :
			    !is_neighbour(x, nearest, size, tallies))
			errx(1, "%s, lane %d of %a %a %a: %a, natively %a",
			     form->text, lane, mpfr_get_d(a, MPFR_RNDN),
			     mpfr_get_d(b, MPFR_RNDN), mpfr_get_d(c, MPFR_RNDN),
			     x, nearest);
	}
}

static void try_form(const struct form *form)
{
	struct tally tallies[3][2] = { 0 };

	for (int round = 0; round < ROUNDS; round++)
		try_once(form, round, tallies[round % 3]);
	for (int i = 0; i < 6; i++) {
		const struct tally *tally = &tallies[i / 2][i % 2];

		if (fabs(tally->excess) > 4.5 * sqrt(tally->variance) + 1)
			errx(1,
			     "%s, range %d: %g steps too many, with a variance of %g",
			     form->text, i / 2, tally->excess, tally->variance);
	}
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "precision")) {
		mode = PRECISION;
		format_bits = atoi(argv[2]);
		format_exponent = atoi(argv[3]);
	} else if (argc == 3) {
		mode = LOCAL;
		local_mxcsr = strtoul(argv[2], NULL, 16);
	} else {
		mode = strcmp(argv[1], "random") ? STOCHASTIC : RANDOM;
	}
	mpfr_inits2(64, a, b, c, (mpfr_ptr)NULL);
	mpfr_init2(exact, EXACT_BITS);
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
		if (!forms[i].needs_avx512 ||
		    __builtin_cpu_supports("avx512dq"))
			try_form(&forms[i]);
	return 0;
}
