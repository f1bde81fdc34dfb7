// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "analysis/time/statistics.h"
#include "base/util.h"
#include "unit.h"

static double uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) >> 11) + 0.5) * 0x1p-53;
}

START_TEST(quartiles_of_known_samples)
{
	double five[] = { 9, 1, 7, 3, 5 }, four[] = { 4, 1, 3, 2 }, one = 6;
	struct interval q = samples_quartiles(five, ARRAY_SIZE(five));

	ck_assert(q.low == 3 && q.middle == 5 && q.high == 7);
	q = samples_quartiles(four, ARRAY_SIZE(four));
	ck_assert(q.low == 1.75 && q.middle == 2.5 && q.high == 3.25);
	q = samples_quartiles(&one, 1);
	ck_assert(q.low == 6 && q.middle == 6 && q.high == 6);
}
END_TEST

/* The ranks, from 1, are those of the sign test's tables. */
START_TEST(intervals_take_the_tabulated_ranks)
{
	static const struct {
		size_t count;
		double confidence, rank;
	} table[] = {
		{ 6, 0.95, 1 },	   { 10, 0.95, 2 },	{ 20, 0.95, 6 },
		{ 100, 0.95, 40 }, { 8, 0.99, 1 },	{ 20, 0.99, 4 },
		{ 100, 0.99, 37 }, { 2000, 0.95, 956 },
	};
	static double samples[2000];

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		size_t count = table[i].count;
		struct interval found;

		for (size_t j = 0; j < count; j++)
			samples[j] = (double)(count - j);
		found = samples_median_interval(samples, count,
						table[i].confidence);
		ck_assert_double_eq(found.low, table[i].rank);
		ck_assert_double_eq(found.high, count + 1 - table[i].rank);
	}
}
END_TEST

START_TEST(too_few_samples_bound_nothing)
{
	double samples[] = { 1, 2, 3, 4, 5, 6, 7 };

	for (size_t count = 1; count <= ARRAY_SIZE(samples); count++) {
		struct interval found =
			samples_median_interval(samples, count, 0.99);

		ck_assert(found.low == -INFINITY && found.high == INFINITY);
	}
}
END_TEST

/* On a distribution with so long a tail that it has no mean; its median is 2. */
START_TEST(intervals_cover_as_often_as_they_claim)
{
	static const size_t counts[] = { 6, 9, 17, 50 };
	uint64_t seed = 1;
	double samples[50];

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		int missed = 0;

		for (int trial = 0; trial < 4000; trial++) {
			struct interval found;

			for (size_t j = 0; j < counts[i]; j++)
				samples[j] = 1 / uniform(&seed);
			found = samples_median_interval(samples, counts[i],
							0.95);
			missed += found.low > 2 || found.high < 2;
		}
		/* 5% is 200, with a standard deviation of 14. */
		ck_assert_int_le(missed, 242);
		ck_assert_int_ge(missed, 80);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, quartiles_of_known_samples);
	tcase_add_test(tests, intervals_take_the_tabulated_ranks);
	tcase_add_test(tests, too_few_samples_bound_nothing);
	tcase_add_test(tests, intervals_cover_as_often_as_they_claim);
}
