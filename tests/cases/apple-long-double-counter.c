/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A store keeps a counter as text. It adds in long double, and prints 17 decimals
 * without their trailing zeros.
 */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	char text[64];
	int length = snprintf(text, sizeof(text), "%.17Lf",
			      strtold("10.50", NULL) + strtold("0.1", NULL));

	while (text[length - 1] == '0')
		length--;
	printf("%.*s\n", length, text);
	return 0;
}
