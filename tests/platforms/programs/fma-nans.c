// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which NaN fma() and fmaf() pass on, or make. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum {
	COUNT = 6
};

static const volatile union double_bits {
	uint64_t bits;
	double number;
} edges[COUNT] = { { 0x7ff8000100000000 }, { 0xfff8000200000000 },
		   { 0x7ff8000500000000 }, { 0 },
		   { 0x7ff0000000000000 }, { 0x3ff0000000000000 } };

int main(void)
{
	for (int i = 0; i < COUNT * COUNT * COUNT; i++) {
		double a = edges[i % COUNT].number,
		       b = edges[i / COUNT % COUNT].number,
		       c = edges[i / COUNT / COUNT].number;
		volatile union double_bits wide = { .number = fma(a, b, c) },
					   narrow = { .number =
							      fmaf((float)a,
								   (float)b,
								   (float)c) };

		printf("%llx %llx\n", (unsigned long long)wide.bits,
		       (unsigned long long)narrow.bits);
	}
	return 0;
}
