/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrays that are kept sorted by one field. */
#ifndef FPMODE_BASE_SORTED_H
#define FPMODE_BASE_SORTED_H

#include <stddef.h>

/* How many items of an ARRAY that is sorted by @field have it at most @key. */
#define count_up_to(array, field, key)                              \
	({                                                          \
		size_t low_ = 0, high_ = (array)->count;            \
		while (low_ < high_) {                              \
			size_t middle_ = (low_ + high_) / 2;        \
			if ((array)->items[middle_].field <= (key)) \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})

#endif
