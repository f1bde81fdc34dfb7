// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fenv.h>
#include <math.h>
#include <sched.h>

#include "analysis/bench/bench.h"
#include "unit.h"

static void check_figures(const struct bench_report *report,
			  const struct bench_row *row, enum metric metric,
			  enum flushing flushing)
{
	const struct bench_figure *figures = row->figures[metric][flushing];

	for (enum subnormal kind = 0; kind < SUBNORMAL_COUNT; kind++) {
		const struct bench_figure *figure = &figures[kind];

		ck_assert(figure->measured == (report->has_flushing[flushing] &&
					       operands_exist(row->op, kind)));
		if (!figure->measured)
			continue;
		ck_assert(figure->cycles.low > 0 && isfinite(figure->spread));
		ck_assert_double_eq(figure->penalty,
				    figure->cycles.middle /
					    figures->cycles.middle);
		if (kind != SUBNORMAL_NONE)
			ck_assert(figure->penalty <=
				  bench_worst(row, metric, flushing)->penalty);
	}
}

START_TEST(every_case_is_measured)
{
	struct bench_report report;

	ck_assert_int_eq(bench_run(0, 2, &report, NULL), 0);
	ck_assert_uint_eq(report.rounds, 2);
	ck_assert_uint_ge(report.rows.count, 24);
	ck_assert(report.has_flushing[FLUSHING_OFF] &&
		  report.has_flushing[FLUSHING_BOTH]);
	array_for_each(row, &report.rows)
		for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
			for (enum flushing f = 0; f < FLUSHING_COUNT; f++)
				check_figures(&report, row, metric, f);
	array_free(&report.rows);
}
END_TEST

START_TEST(the_thread_is_left_as_it_was)
{
	volatile double smallest = 0x1p-1074;
	struct bench_report report;
	cpu_set_t before, after;

	sched_getaffinity(0, sizeof(before), &before);
	fesetround(FE_UPWARD);
	ck_assert_int_eq(bench_run(0, 1, &report, NULL), 0);
	sched_getaffinity(0, sizeof(after), &after);

	ck_assert(CPU_EQUAL(&before, &after));
	ck_assert_int_eq(fegetround(), FE_UPWARD);
	ck_assert(smallest / 2 > 0);
	array_free(&report.rows);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, every_case_is_measured);
	tcase_add_test(tests, the_thread_is_left_as_it_was);
}
