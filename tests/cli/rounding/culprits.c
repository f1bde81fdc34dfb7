// SPDX-License-Identifier: LGPL-2.1-or-later
/* Among harmless lines, one cancels, one needs doubles and one needs subnormals. */
#include <stdio.h>
#include <string.h>

static volatile double x = 0.3, big = 1e10, small = 1e-160, results[6];

int main(int argc, char **argv)
{
	results[0] = x / 7;
	results[1] = x * 0.7;
	if (!strcmp(argv[1], "cancel"))
		results[2] = (x + big) - big; /* cancel */
	results[3] = x + 0.11;
	if (!strcmp(argv[1], "subnormal"))
		results[4] = small * small / small / small; /* subnormal */
	results[5] = x / 11;
	for (int i = 0; i < 6; i++)
		printf("%.17g\n", results[i]);
	return argc != 2;
}
