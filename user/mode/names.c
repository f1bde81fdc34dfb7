// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of names that can be copied as plain bytes. */
#include <errno.h>

#include "mode/names.h"

int name_list_add(struct name_list *list, const char *name)
{
	size_t size = strlen(name) + 1;

	if (size > sizeof(list->text) - list->size)
		return -E2BIG;
	memcpy(list->text + list->size, name, size);
	list->size += size;
	list->count++;
	return 0;
}

void name_list_copy(struct name_list *to, const struct name_list *from)
{
	memmove(to, from, offsetof(struct name_list, text) + from->size);
}
