// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Prints the results of AVX-512 instructions, or with an argument those of the AVX
 * instructions that do the same one lane at a time. A mode must treat both alike.
 */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LANES 8
#define MASK 0xb5

double a[LANES] = { 0.1, 0, 0.7, INFINITY, 1.0 / 3, 0, -1e300, 1.1 };
double b[LANES] = { 10, 0, 1 / 0.7, 0, 3, INFINITY, 1e300, 1e-310 };
double c[LANES] = { -1, 0, -1, 1, -1, 1, 0, 0 };
static double out[LANES];

/* zmm20 starts as c, zmm21 as a and zmm5 as b. */
#define VECTOR(code)                                                    \
	__asm__ volatile(                                               \
		"vmovupd c(%%rip), %%zmm20; vmovupd a(%%rip), %%zmm21;" \
		"vmovupd b(%%rip), %%zmm5; kmovw %1, %%k1;" code        \
		";vmovupd %%zmm20, %0; vzeroupper"                      \
		: "=m"(out)                                             \
		: "r"(MASK)                                             \
		: "xmm5", "xmm20", "xmm21", "k1", "k2", "memory")

/* The other lanes come out as @others. */
#define SCALAR(code, mask, others, second)                                     \
	for (int i = 0; i < LANES; i++) {                                      \
		out[i] = others;                                               \
		if ((mask) >> i & 1)                                           \
			__asm__ volatile(                                      \
				"vmovsd %1, %%xmm0; vmovsd %2, %%xmm1;"        \
				"vmovsd %3, %%xmm2;" code ";vmovsd %%xmm0, %0" \
				: "=m"(out[i])                                 \
				: "m"(c[i]), "m"(a[i]), "m"(second)            \
				: "xmm0", "xmm1", "xmm2");                     \
	}

#define CASE(name, vector, scalar)                              \
	static __attribute__((noinline)) void name(int by_lane) \
	{                                                       \
		if (by_lane) {                                  \
			scalar;                                 \
		} else {                                        \
			VECTOR(vector);                         \
		}                                               \
	}
#define FMA "vfmadd231sd %%xmm2, %%xmm1, %%xmm0"
#define QUIETLY(direction, code)  \
	fesetround(direction);    \
	code;                     \
	fesetround(FE_TONEAREST); \
	feclearexcept(FE_ALL_EXCEPT)

CASE(whole, "vfmadd231pd %%zmm5, %%zmm21, %%zmm20", SCALAR(FMA, 0xff, 0, b[i]))
CASE(merging, "vfmadd231pd b(%%rip), %%zmm21, %%zmm20%{%%k1%}",
     SCALAR(FMA, MASK, c[i], b[i]))
CASE(zeroing, "vdivpd %%zmm21, %%zmm5, %%zmm20%{%%k1%}%{z%}",
     SCALAR("vdivsd %%xmm1, %%xmm2, %%xmm0", MASK, 0, b[i]))
CASE(broadcast, "vfmadd231pd b(%%rip)%{1to8%}, %%zmm21, %%zmm20",
     SCALAR(FMA, 0xff, 0, b[0]))
CASE(upwards, "vfmadd231pd %{ru-sae%}, %%zmm5, %%zmm21, %%zmm20",
     QUIETLY(FE_UPWARD, SCALAR(FMA, 0xff, 0, b[i])))
CASE(to_zero, "vmulpd %{rz-sae%}, %%zmm5, %%zmm21, %%zmm20%{%%k1%}",
     QUIETLY(FE_TOWARDZERO,
	     SCALAR("vmulsd %%xmm2, %%xmm1, %%xmm0", MASK, c[i], b[i])))
CASE(apart, "vmulpd %%zmm5, %%zmm21, %%zmm21; vaddpd %%zmm21, %%zmm20, %%zmm20",
     SCALAR("vmulsd %%xmm2, %%xmm1, %%xmm1; vaddsd %%xmm1, %%xmm0, %%xmm0",
	    0xff, 0, b[i]))
CASE(compared,
     "vmulpd %%zmm5, %%zmm21, %%zmm21; vxorpd %%zmm5, %%zmm5, %%zmm5;"
     "vsubpd %%zmm20, %%zmm5, %%zmm5; vcmpneqpd %%zmm5, %%zmm21, %%k2%{%%k1%};"
     "vpmovm2q %%k2, %%zmm20",
     SCALAR("vmulsd %%xmm2, %%xmm1, %%xmm1; vxorpd %%xmm2, %%xmm2, %%xmm2;"
	    "vsubsd %%xmm0, %%xmm2, %%xmm2; vcmpneqsd %%xmm2, %%xmm1, %%xmm0",
	    MASK, 0, b[i]))

static void show(const char *name, void (*compute)(int), int by_lane, int flags)
{
	unsigned long bits[LANES];

	feclearexcept(FE_ALL_EXCEPT);
	compute(by_lane);
	printf("%s %x", name, fetestexcept(flags));
	memcpy(bits, out, sizeof(bits));
	for (int i = 0; i < LANES; i++)
		printf(" %lx", bits[i]);
	putchar('\n');
}

#define SHOW(name, flags) show(#name, name, argc > 1, flags)

int main(int argc, char **argv)
{
	(void)argv;
	SHOW(whole, FE_ALL_EXCEPT);
	SHOW(merging, FE_ALL_EXCEPT);
	SHOW(zeroing, FE_ALL_EXCEPT);
	SHOW(broadcast, FE_ALL_EXCEPT);
	SHOW(upwards, FE_ALL_EXCEPT);
	SHOW(to_zero, FE_ALL_EXCEPT);
	SHOW(apart, FE_ALL_EXCEPT);
	SHOW(compared, 0);
	return 0;
}
