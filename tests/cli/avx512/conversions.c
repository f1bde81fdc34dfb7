// SPDX-License-Identifier: LGPL-2.1-or-later
/* AVX-512's conversions to integer, of a NaN, -5e9, 3 and 1e30. */
#include <immintrin.h>
#include <math.h>
#include <stdio.h>

static volatile __m512d in = { NAN, -5e9, 3, 1e30, 1e19 };

static __attribute__((noinline)) void show(__m512i out)
{
	printf("%llx %llx %llx %llx %llx\n", out[0], out[1], out[2], out[3],
	       out[4]);
}

int main(void)
{
	__m512i scalars = { 0 };

	show(_mm512_cvttpd_epi64(in));
	show(_mm512_cvt_roundpd_epu64(in,
				      _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC));
	show(_mm512_cvtepu32_epi64(_mm512_maskz_cvttpd_epu32(0x17, in)));
	show(_mm512_cvtepu32_epi64(_mm512_cvttpd_epi32(in)));
	for (int i = 0; i < 5; i++)
		scalars[i] = (long long)_mm_cvttsd_u64(_mm_set_sd(in[i]));
	show(scalars);
	return 0;
}
