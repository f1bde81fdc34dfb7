// SPDX-License-Identifier: LGPL-2.1-or-later
/* What is concluded from simulated times, where the truth is known. */
#include <math.h>

#include "analysis/time/timing.h"
#include "unit.h"

#define PAIRS 30
#define TRIALS 1000

static double uniform(uint64_t *seed)
{
	return (double)(next_random(seed) >> 11) * 0x1p-53;
}

/* A machine that gets steadily slower, and holds one run in ten up badly. */
static struct speed simulate(double speedup, uint64_t *seed)
{
	struct timing_pair pairs[PAIRS];
	struct speed speed;
	double load = 1;

	for (size_t i = 0; i < PAIRS; i++) {
		for_each_side(turn) {
			enum side side = (i + turn) % SIDE_COUNT;
			double seconds = load * (1 + 0.1 * uniform(seed));

			if (uniform(seed) < 0.1)
				seconds *= 1 + 5 * uniform(seed);
			pairs[i].seconds[side] =
				side == SIDE_MODE ? seconds / speedup : seconds;
			load *= 1.02;
		}
	}
	ck_assert_int_eq(speed_from_pairs(pairs, PAIRS, &speed), 0);
	return speed;
}

static const struct {
	double speedup;
	enum speed_verdict verdict;
} truths[] = {
	{ 1, SPEED_SAME },
	{ 1.3, SPEED_FASTER },
	{ 40, SPEED_FASTER },
	{ 0.7, SPEED_SLOWER },
};

START_TEST(the_truth_is_found_on_a_busy_machine)
{
	double truth = truths[_i].speedup;
	int wrong = 0, missed = 0;
	uint64_t seed = 7;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct speed speed = simulate(truth, &seed);

		wrong += speed.verdict != truths[_i].verdict;
		missed += speed.ratio.low > truth || speed.ratio.high < truth;
	}
	ck_assert_int_le(wrong, TRIALS / 50);
	ck_assert_int_le(missed, TRIALS / 100);
}
END_TEST

static struct speed constant(double baseline, double mode)
{
	struct timing_pair pairs[TIMING_PAIRS_MIN];
	struct speed speed;

	for (size_t i = 0; i < TIMING_PAIRS_MIN; i++)
		pairs[i] = (struct timing_pair){ { baseline, mode } };
	ck_assert_int_eq(speed_from_pairs(pairs, TIMING_PAIRS_MIN, &speed), 0);
	return speed;
}

START_TEST(the_fewest_pairs_can_show_a_difference)
{
	struct speed speed = constant(3, 2);

	ck_assert(speed.verdict == SPEED_FASTER);
	ck_assert(speed.ratio.low == 1.5 && speed.ratio.high == 1.5);
	ck_assert(speed.seconds[SIDE_BASELINE] == 3 &&
		  speed.seconds[SIDE_MODE] == 2);
}
END_TEST

START_TEST(a_steady_trifle_is_no_difference)
{
	ck_assert(constant(1.005, 1).verdict == SPEED_SAME);
	ck_assert(constant(1, 1.005).verdict == SPEED_SAME);
}
END_TEST

START_TEST(no_time_at_all_gives_a_finite_ratio)
{
	ck_assert(constant(0, 0).ratio.middle == 1);
	ck_assert(isfinite(constant(1e-3, 0).ratio.high));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_truth_is_found_on_a_busy_machine, 0,
			    sizeof(truths) / sizeof(*truths));
	tcase_add_test(tests, the_fewest_pairs_can_show_a_difference);
	tcase_add_test(tests, a_steady_trifle_is_no_difference);
	tcase_add_test(tests, no_time_at_all_gives_a_finite_ratio);
}
