// SPDX-License-Identifier: LGPL-2.1-or-later
/* For an archive that is named after -lm, or after -lc. */
#include "mixture.h"

double linked_late(double big, double one)
{
	return big + one - big;
}
