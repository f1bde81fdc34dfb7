/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_ARRAY_H
#define FPMODE_BASE_ARRAY_H

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A growing array. All zeroes is an empty one. */
#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* As calloc(), but NULL means a lack of memory also for no items. */
void *array_alloc(size_t count, size_t item_size);

void *array_grow(void *items_address, size_t *count, size_t *capacity,
		 size_t item_size);

/* Append a zeroed item and give its address, or NULL without memory. */
#define array_push(array)                                                     \
	((typeof((array)->items))array_grow(&(array)->items, &(array)->count, \
					    &(array)->capacity,               \
					    sizeof(typeof(*(array)->items))))

/* Append a value, which must not lie in the array. Zero or -ENOMEM. */
#define array_append(array, ...)                                  \
	({                                                        \
		typeof((array)->items) slot_ = array_push(array); \
		if (slot_)                                        \
			*slot_ = (__VA_ARGS__);                   \
		slot_ ? 0 : -ENOMEM;                              \
	})

/* Fill the empty ARRAY @to with the items of @from. Zero or -ENOMEM. */
#define array_copy(to, from)                                                 \
	({                                                                   \
		size_t size_ = (from)->count * sizeof(*(from)->items);       \
		(to)->items = malloc(size_ + sizeof(*(to)->items));          \
		(to)->count = (to)->capacity = (to)->items ? (from)->count : \
							     0;              \
		if ((to)->count)                                             \
			memcpy((to)->items, (from)->items, size_);           \
		(to)->items ? 0 : -ENOMEM;                                   \
	})

/* qsort() and bsearch(), which must not be given the NULL of an empty array. */
#define array_sort(array, order)                                  \
	((array)->count ? qsort((array)->items, (array)->count,   \
				sizeof(*(array)->items), order) : \
			  (void)0)

#define array_search(array, key, order)                                \
	((array)->count ? bsearch(key, (array)->items, (array)->count, \
				  sizeof(*(array)->items), order) :    \
			  NULL)

/* Take out the item that @item points to, and keep the others in order. */
#define array_remove(array, item)                              \
	memmove(item, (item) + 1,                              \
		((array)->items + --(array)->count - (item)) * \
			sizeof(typeof(*(item))))

#define array_for_each(item, array)                          \
	for (typeof(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

/* Keep, in order, each @item for which @condition holds. */
#define array_filter(item, array, condition)                     \
	do {                                                     \
		size_t kept_ = 0;                                \
		array_for_each(item, array)                      \
			if (condition)                           \
				(array)->items[kept_++] = *item; \
		(array)->count = kept_;                          \
	} while (0)

#define array_free(array)                               \
	do {                                            \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	} while (0)

#endif
