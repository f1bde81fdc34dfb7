// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Each form of SSE and AVX arithmetic, a few times: with a subnormal in one lane
 * of one operand, on the borders of the subnormal range, and with the flags and
 * every scratch register in use around it. With a number of rounds and a seed,
 * it has random operands instead, most of them at the ends of the range.
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __AVX2__
#define V "v"
#define KEPT "%1, "
#else
#define V ""
#define KEPT ""
#endif

union lanes {
	float floats[8];
	double doubles[4];
	uint64_t words[4];
	__m128 narrow;
#ifdef __AVX2__
	__m256 wide;
#endif
};

static uint64_t digest, seed;

static void absorb(const union lanes *lanes)
{
	for (int i = 0; i < 4; i++)
		digest = digest * 31 + lanes->words[i];
}

static unsigned int below(unsigned int limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % limit;
}

/* Finite, and around what makes sums, products, quotients and conversions tiny. */
static uint64_t random_bits(int fraction, int bias)
{
	const int exponents[] = { 0,
				  0,
				  fraction - 1,
				  bias / 2,
				  bias / 2 + fraction,
				  bias - 15,
				  bias,
				  bias + bias / 2,
				  2 * bias - 3,
				  bias > 127 ? bias - 128 : 0 };
	const uint64_t all = (UINT64_C(1) << fraction) - 1;
	const uint64_t fractions[] = { 0, 1, all, seed >> 7 & all };
	uint64_t exponent = exponents[below(10)] + below(3);

	return exponent << fraction | fractions[below(4)];
}

/* A lane or two of interest, the second operand often close to the first. */
static void fill_randomly(union lanes *lanes, int size, int operand)
{
	static union lanes first;

	for (int i = 0; i < 32 / size; i++) {
		uint64_t bits = size == 4 ? 0x3fc00000 : 0x3ff8000000000000;

		if (!i || !below(6))
			bits = size == 4 ? random_bits(23, 127) :
					   random_bits(52, 1023);
		if (operand && !i && !below(4))
			bits = first.words[0] ^ below(2);
		/* A graver exception would hide a subnormal operand from the traps. */
		if (operand && !(bits << (65 - 8 * size)))
			bits = size == 4 ? 0x3fc00000 : 0x3ff8000000000000;
		__builtin_memcpy((char *)lanes + i * size, &bits, size);
	}
	first = *lanes;
}

/* Subnormal times 1.5 is subnormal, and so is the smallest normal over it. */
static void fill(union lanes *lanes, int size, int round, int operand)
{
	static const float floats[] = { 0x1p-126f, 0x1p-140f, -0x1.fffffcp-127f,
					0x1p-149f };
	static const double doubles[] = { 0x1p-1022, 0x1p-1060,
					  -0x0.fffffffffffffp-1022, 0x1p-1074 };

	if (seed) {
		fill_randomly(lanes, size, operand);
		return;
	}
	for (int i = 0; i < 32 / size; i++) {
		int odd = round % 2 == operand &&
			  i == round / 4 * (size == 4 ? 3 : 1) % (32 / size);

		if (size == 4)
			lanes->floats[i] = odd ? floats[round % 4] : 1.5f;
		else
			lanes->doubles[i] = odd ? doubles[round % 4] : 1.5;
	}
}

#define SCRATCH(x) \
	x("rcx") x("rdx") x("rsi") x("rdi") x("r8") x("r9") x("r10") x("r11")
#define LOAD(reg) "lea 1(%3), %%" reg "; "
#define ADD(reg) "adc %%" reg ", %3; "
#define NAME(reg) , reg

#define FORM(name, size, part, place, text)                                   \
	__attribute__((noinline)) static void name(int round)                 \
	{                                                                     \
		union lanes a, b, result;                                     \
		uint64_t sum = round;                                         \
		fill(&a, size, round, 0);                                     \
		fill(&b, size, round, 1);                                     \
		result = a;                                                   \
		__asm__(SCRATCH(LOAD) "cmp $5, %3; " text "; " SCRATCH(ADD)   \
			: "+x"(result.part), "+x"(a.part), "+" place(b.part), \
			  "+a"(sum)                                           \
			:                                                     \
			: "cc" SCRATCH(NAME));                                \
		digest += sum;                                                \
		absorb(&result);                                              \
	}

/* clang-format off */
#define NARROW(x, name, size, operands) \
	x(name##_register, size, narrow, "x", V #name " %2, " operands) \
	x(name##_memory, size, narrow, "m", V #name " %2, " operands)
#define SCALAR(x, name, operands) \
	NARROW(x, name##ss, 4, operands) NARROW(x, name##sd, 8, operands)
#define PACKED(x, name, operands) \
	NARROW(x, name##ps, 4, operands) NARROW(x, name##pd, 8, operands)

#ifdef __AVX2__
#define WIDE_FORMS(x) \
	x(wide_mulps, 4, wide, "m", "vmulps %2, %1, %0") \
	x(wide_divpd, 8, wide, "x", "vdivpd %2, %1, %0") \
	x(wide_fmaps, 4, wide, "x", "vfmadd231ps %2, %1, %0") \
	x(wide_widen, 4, wide, "x", "vcvtps2pd %x2, %0") \
	x(wide_narrow, 8, wide, "x", "vcvtpd2ps %2, %x0") \
	x(wide_to_half, 4, wide, "x", "vcvtps2ph $4, %2, %x0") \
	x(wide_divps, 4, wide, "m", "vdivps %2, %0, %0") \
	x(scalar_fma, 8, narrow, "m", "vfnmsub213sd %2, %1, %0")
#else
#define WIDE_FORMS(x)
#endif

#ifdef __AVX512VL__
/* Nothing else here has a use for k7. */
#define MASK "kxnorb %%k7, %%k7, %%k7; kshiftrb $6, %%k7, %%k7; "
#define EVEX_FORMS(x) \
	x(masked_mul, 4, wide, "m", MASK "vmulps %2, %1, %0%{%%k7%}") \
	x(masked_div, 8, wide, "x", MASK "vdivpd %2, %1, %0%{%%k7%}%{z%}") \
	x(masked_fma, 8, wide, "x", MASK "vfmsub231pd %2, %1, %0%{%%k7%}") \
	x(scale, 8, wide, "x", "vscalefpd %2, %1, %0") \
	x(scale_one, 4, narrow, "m", "vscalefss %1, %1, %0") \
	x(range, 4, wide, "x", "vrangeps $0, %2, %1, %0") \
	x(exponent, 8, wide, "x", "vgetexppd %2, %0")
#else
#define EVEX_FORMS(x)
#endif

#define FORMS(x) \
	SCALAR(x, add, KEPT "%0") \
	SCALAR(x, mul, KEPT "%0") \
	SCALAR(x, div, KEPT "%0") \
	SCALAR(x, min, KEPT "%0") \
	SCALAR(x, ucomi, "%0") \
	PACKED(x, sub, KEPT "%0") \
	PACKED(x, mul, KEPT "%0") \
	PACKED(x, cmplt, KEPT "%0") \
	NARROW(x, sqrtsd, 8, KEPT "%0") \
	NARROW(x, cvtss2sd, 4, KEPT "%0") \
	NARROW(x, cvtps2pd, 4, "%0") \
	NARROW(x, cvtsd2ss, 8, KEPT "%0") \
	NARROW(x, haddpd, 8, KEPT "%0") \
	WIDE_FORMS(x) \
	EVEX_FORMS(x)
/* clang-format on */

FORMS(FORM)

#define CALL(name, ...) name(round);

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 12;

	seed = argc > 2 ? atoi(argv[2]) : 0;
	for (int round = 0; round < rounds; round++) {
		FORMS(CALL)
	}
	printf("%016llx\n", (unsigned long long)digest);
	return 0;
}
