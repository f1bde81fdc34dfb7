// SPDX-License-Identifier: LGPL-2.1-or-later
static volatile double large = 1e16, small = 1;

/* One with excess precision, and else zero. */
int excess(void);
int excess(void)
{
	double a = large;

	return (int)((a + small) - a);
}
