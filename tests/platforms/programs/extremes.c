// SPDX-License-Identifier: LGPL-2.1-or-later
/* The lesser and the greater of each pair of edge values, with flushing on Arm. */
#include <math.h>
#include <stdio.h>

enum {
	EDGES = 8,
	PAIRS = EDGES * EDGES
};

#define DEFINE_CHOICES(type)                                               \
	static void choose_##type(type tiny)                               \
	{                                                                  \
		volatile type edges[EDGES] = { 0, -0.0, tiny,	  -tiny,   \
					       1, -1,	INFINITY, NAN };   \
		static type a[PAIRS], b[PAIRS], least[PAIRS], most[PAIRS]; \
                                                                           \
		for (int i = 0; i < PAIRS; i++) {                          \
			a[i] = edges[i / EDGES];                           \
			b[i] = edges[i % EDGES];                           \
		}                                                          \
		for (int i = 0; i < PAIRS; i++)                            \
			least[i] = a[i] < b[i] ? a[i] : b[i];              \
		for (int i = 0; i < PAIRS; i++)                            \
			most[i] = a[i] > b[i] ? a[i] : b[i];               \
		show(least, sizeof(least));                                \
		show(most, sizeof(most));                                  \
	}

static void show(const void *numbers, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x%s", ((const unsigned char *)numbers)[i],
		       i % 8 == 7 ? "\n" : "");
}

DEFINE_CHOICES(float)
DEFINE_CHOICES(double)

int main(void)
{
#ifdef __aarch64__
	__asm__ volatile("msr fpcr, %0" : : "r"(1UL << 24));
#endif
	choose_float(0x1p-140F);
	choose_double(0x1p-1070);
	return 0;
}
