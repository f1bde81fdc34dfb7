// SPDX-License-Identifier: LGPL-2.1-or-later
/* 2,000 subnormal products, on 13 lines of three functions. */
static volatile double tiny = 0x1p-1060, half = 0.5, sink;

static __attribute__((noinline)) void heavy(void)
{
	sink = tiny * half * half;
}

static __attribute__((noinline)) void twice(void)
{
	sink = tiny * half;
	sink = tiny * half;
}

static __attribute__((noinline)) void light(void)
{
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
	sink = tiny * half;
}

int main(void)
{
	for (int i = 0; i < 500; i++) {
		heavy();
		if (i < 400)
			twice();
		if (i < 20)
			light();
	}
	return 0;
}
