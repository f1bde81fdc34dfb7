// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds which of many ranges of addresses holds an address. */

#include "base/order.h"
#include "base/sorted.h"
#include "base/spans.h"

int spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t item)
{
	spans->sorted = false;
	return array_append(&spans->all,
			    (struct address_span){ start, end, item, 0 });
}

void spans_free(struct spans *spans)
{
	array_free(&spans->all);
}

DEFINE_ORDER(by_start, struct address_span, BY(start))

static void sort(struct spans *spans)
{
	struct address_span *all = spans->all.items;

	array_sort(&spans->all, by_start);
	for (size_t i = 0; i < spans->all.count; i++) {
		size_t outer = i;

		while (outer && all[outer - 1].end <= all[i].start)
			outer = all[outer - 1].outer;
		all[i].outer = outer;
	}
	spans->sorted = true;
}

const struct address_span *spans_find(struct spans *spans, uint64_t address)
{
	const struct address_span *all = spans->all.items, *best = NULL;

	if (!spans->sorted)
		sort(spans);
	/* Only the last span to start, and those around it, can hold @address. */
	for (size_t i = count_up_to(&spans->all, start, address); i;
	     i = all[i - 1].outer) {
		const struct address_span *span = &all[i - 1];

		if (address < span->end && (!best || span->item > best->item))
			best = span;
	}
	return best;
}
