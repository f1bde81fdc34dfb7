/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_SPANS_H
#define FPMODE_BASE_SPANS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct address_span {
	uint64_t start;
	uint64_t end; /* one past the last address */
	uint64_t item; /* the caller's */
	size_t outer; /* 1 + the last span before it that passes @start; or 0 */
};

/* Ranges of addresses, which may nest or overlap. All zeroes is an empty set. */
struct spans {
	ARRAY(struct address_span) all;
	bool sorted;
};

int spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t item);
void spans_free(struct spans *spans);

/* Of those that hold @address, the one with the highest item; or NULL. */
const struct address_span *spans_find(struct spans *spans, uint64_t address);

#endif
