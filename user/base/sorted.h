/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrays that are kept sorted by one field. */
#ifndef FPMODE_BASE_SORTED_H
#define FPMODE_BASE_SORTED_H

#include "base/array.h"

/* Set @index to the first below @count at which @holds, as it does from there on. */
#define search_first(index, count, holds)                      \
	do {                                                   \
		size_t low_ = 0, high_ = (count);              \
		while (((index) = (low_ + high_) / 2) < high_) \
			if (holds)                             \
				high_ = (index);               \
			else                                   \
				low_ = (index) + 1;            \
	} while (0)

/* How many items of an ARRAY that is sorted by @field have it at most @key. */
#define count_up_to(array, field, key)                              \
	({                                                          \
		size_t first_;                                      \
		search_first(first_, (array)->count,                \
			     (array)->items[first_].field > (key)); \
		first_;                                             \
	})

/* The last of those items, or NULL. */
#define sorted_last_up_to(array, field, key)                    \
	({                                                      \
		size_t after_ = count_up_to(array, field, key); \
		after_ ? &(array)->items[after_ - 1] : NULL;    \
	})

/* The last item whose @field is @key, or NULL. */
#define sorted_find(array, field, key)                         \
	({                                                     \
		typeof((array)->items) last_ =                 \
			sorted_last_up_to(array, field, key);  \
		last_ && last_->field == (key) ? last_ : NULL; \
	})

/* Make room for an item with that @key, after its equals. NULL without memory. */
#define sorted_insert(array, field, key)                          \
	({                                                        \
		size_t index_ = count_up_to(array, field, key);   \
		typeof((array)->items) slot_ = array_push(array); \
		if (slot_) {                                      \
			slot_ = (array)->items + index_;          \
			memmove(slot_ + 1, slot_,                 \
				((array)->count - index_ - 1) *   \
					sizeof(*slot_));          \
		}                                                 \
		slot_;                                            \
	})

#endif
