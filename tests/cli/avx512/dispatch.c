// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Multiplies 800 subnormals, by quiet AVX-512 instructions where it finds those.
 * With an argument it enters the same function, and multiplies none.
 */
#include <immintrin.h>
#include <stdio.h>

static volatile double tiny = 1e-310, factor = 1.3, product;

__attribute__((weak)) void multiply(int count)
{
	for (int i = 0; i < count; i += 8)
		product = _mm512_mul_round_pd(
			_mm512_set1_pd(tiny), _mm512_set1_pd(factor),
			_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)[0];
}

int main(int argc, char **argv)
{
	(void)argv;
	if (__builtin_cpu_supports("avx512f"))
		multiply(argc > 1 ? 0 : 800);
	else
		for (int i = 0; i < 800; i++)
			product = tiny * factor;
	printf("%lx\n", *(volatile unsigned long *)&product);
	return 0;
}
