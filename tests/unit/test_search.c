// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>

#include "analysis/bisect/search.h"
#include "base/util.h"
#include "unit.h"

#define ITEMS_MAX 10000

struct puzzle {
	size_t count;
	size_t wanted[4], wanted_count;
	size_t unwanted[4], unwanted_count;
	size_t lone; /* passes by itself; ITEMS_MAX for none */
	bool hides; /* a miss shows nothing of how near it is */
	uint64_t salt; /* passes at random instead */
	unsigned int tries;
};

static int try_puzzle(const bool *chosen, struct score *score, void *context)
{
	struct puzzle *p = context;
	uint64_t wrong = 0, seed = p->salt;

	p->tries++;
	for (size_t i = 0; i < p->wanted_count; i++)
		wrong = wrong << 1 | !chosen[p->wanted[i]];
	for (size_t i = 0; i < p->unwanted_count; i++)
		wrong = wrong << 1 | chosen[p->unwanted[i]];
	score->passes = !wrong || (p->lone < p->count && chosen[p->lone]);
	score->distance = p->hides ? 1 : __builtin_popcountll(wrong);
	score->hash = p->hides ? 0 : wrong;
	if (!p->salt)
		return 0;
	for (size_t i = 0; i < p->count; i++)
		seed = seed * 3 + chosen[i];
	score->passes =
		!memchr(chosen, false, p->count) ||
		(memchr(chosen, true, p->count) && next_random(&seed) & 1);
	return 0;
}

/* Each item comes from its own slice, so they are all different. */
static struct puzzle make_puzzle(uint64_t seed, size_t wanted, size_t unwanted)
{
	struct puzzle p = { .count = 8 + next_random(&seed) % (ITEMS_MAX - 7),
			    .lone = ITEMS_MAX };
	size_t total = wanted + unwanted, slice = p.count / total;
	size_t turn = next_random(&seed) % total;

	for (size_t i = 0; i < total; i++) {
		size_t item =
			(i + turn) % total * slice + next_random(&seed) % slice;

		if (i < wanted)
			p.wanted[p.wanted_count++] = item;
		else
			p.unwanted[p.unwanted_count++] = item;
	}
	return p;
}

static size_t minimise(struct puzzle *p, bool *chosen)
{
	struct subset_search search = { p->count, try_puzzle, p, 0 };
	size_t size = 0;

	memset(chosen, true, p->count);
	ck_assert_int_eq(search_minimise(&search, chosen), 0);
	for (size_t i = 0; i < p->count; i++)
		size += chosen[i];
	return size;
}

START_TEST(items_that_matter_together_cost_a_logarithm_each)
{
	size_t wanted = 1 + _i % 4;
	struct puzzle p = make_puzzle(_i, wanted, 0);
	bool chosen[ITEMS_MAX];

	ck_assert_uint_eq(minimise(&p, chosen), wanted);
	for (size_t i = 0; i < wanted; i++)
		ck_assert(chosen[p.wanted[i]]);
	ck_assert_uint_le(p.tries, wanted * (search_depth(p.count) + 4));
}

START_TEST(a_lone_item_beats_an_earlier_pair)
{
	struct puzzle p = { 100, { 3, 9 }, 2, .lone = 77 };
	bool chosen[100];

	ck_assert_uint_eq(minimise(&p, chosen), 1);
	ck_assert(chosen[77]);
}

START_TEST(even_a_chaotic_result_can_spare_no_item)
{
	struct puzzle p = { .count = 1 + _i, .salt = 1 + _i };
	bool chosen[ITEMS_MAX];
	struct score score;

	minimise(&p, chosen);
	try_puzzle(chosen, &score, &p);
	ck_assert(score.passes);
	for (size_t i = 0; i < p.count; i++) {
		if (!chosen[i])
			continue;
		chosen[i] = false;
		try_puzzle(chosen, &score, &p);
		ck_assert(!score.passes);
		chosen[i] = true;
	}
}

START_TEST(a_mixture_is_found)
{
	bool hides = _i % 2, chosen[ITEMS_MAX];
	struct puzzle p = make_puzzle(_i, hides ? 1 : 1 + _i / 2 % 3,
				      hides ? 1 : 1 + _i / 6 % 3);
	struct subset_search search = { p.count, try_puzzle, &p, 0 };
	struct score none, all;

	p.hides = hides;
	try_puzzle(memset(chosen, false, p.count), &none, &p);
	try_puzzle(memset(chosen, true, p.count), &all, &p);
	ck_assert_int_eq(search_passing(&search, &none, &all,
					24 * search_depth(p.count), chosen),
			 1);
	try_puzzle(chosen, &all, &p);
	ck_assert(all.passes);
}

START_TEST(a_hopeless_search_keeps_to_its_tries)
{
	struct puzzle p = { 1000, { 5 }, 1, { 5 }, 1, .lone = ITEMS_MAX };
	struct subset_search search = { p.count, try_puzzle, &p, 0 };
	struct score none = { false, 1, 1 }, all = { false, 1, 2 };
	bool chosen[1000];

	ck_assert_int_eq(search_passing(&search, &none, &all, 25, chosen), 0);
	ck_assert_uint_le(p.tries, 25);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(
		tests, items_that_matter_together_cost_a_logarithm_each, 0, 40);
	tcase_add_test(tests, a_lone_item_beats_an_earlier_pair);
	tcase_add_loop_test(tests, even_a_chaotic_result_can_spare_no_item, 0,
			    30);
	tcase_add_loop_test(tests, a_mixture_is_found, 0, 36);
	tcase_add_test(tests, a_hopeless_search_keeps_to_its_tries);
}
