// SPDX-License-Identifier: LGPL-2.1-or-later
/* Arrays that grow. */
#include <string.h>

#include "base/array.h"

void *array_alloc(size_t count, size_t item_size)
{
	return calloc(count ?: 1, item_size);
}

void *array_grow(void *items_address, size_t *count, size_t *capacity,
		 size_t item_size)
{
	char *items;

	memcpy(&items, items_address, sizeof(items));
	if (*count == *capacity) {
		size_t wanted = *capacity ? 2 * *capacity : 8;

		items = reallocarray(items, wanted, item_size);
		if (!items)
			return NULL;
		memcpy(items_address, &items, sizeof(items));
		*capacity = wanted;
	}
	return memset(items + (*count)++ * item_size, 0, item_size);
}
