// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/spans.h"
#include "unit.h"

#define SPACE 200

START_TEST(the_highest_item_at_an_address_is_found)
{
	uint64_t seed = _i, highest[2 * SPACE] = { 0 };
	struct spans spans = {};

	for (int count = 0; count < 40; count++) {
		uint64_t start = next_random(&seed) % SPACE;
		uint64_t end = start + next_random(&seed) % (1 + _i * 5);
		uint64_t item = 1 + next_random(&seed) % 1000;

		for (uint64_t at = 0; at < 2 * SPACE; at++) {
			const struct address_span *found =
				spans_find(&spans, at);

			if ((found ? found->item : 0) != highest[at])
				ck_abort_msg("wrong at %d", (int)at);
		}
		ck_assert_int_eq(spans_add(&spans, start, end, item), 0);
		for (uint64_t at = start; at < end; at++)
			if (item > highest[at])
				highest[at] = item;
	}
	spans_free(&spans);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_highest_item_at_an_address_is_found, 0,
			    30);
}
