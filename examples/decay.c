// SPDX-License-Identifier: LGPL-2.1-or-later
/* For docs/trace.md: a level that decays into subnormal numbers. */
#include <stdio.h>

int main(void)
{
	float level = 1;

	for (int i = 0; i < 140; i++)
		level *= 0.5F;
	printf("%g\n", level);
	return 0;
}
