/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Comparing numbers, for sorting. */
#ifndef FPMODE_BASE_ORDER_H
#define FPMODE_BASE_ORDER_H

#include <stdint.h>

/* As strcmp() does for texts. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

#endif
