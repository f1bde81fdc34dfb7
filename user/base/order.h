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

/*
 * Define a function for qsort() or tsearch() from an expression in a and b:
 *
 *	DEFINE_ORDER(by_start, struct span, BY(start) ?: BY(end))
 */
#define DEFINE_ORDER(name, type, order)                        \
	static int name(const void *first, const void *second) \
	{                                                      \
		const type *a = first, *b = second;            \
		return order;                                  \
	}

/* For a field that is never negative. */
#define BY(field) compare_numbers(a->field, b->field)

#endif
