// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading the logs of test runners. */
#include "analysis/output/runners.h"
#include "unit.h"

static struct test_log log_of(const char *text)
{
	struct test_log log = {};

	for (int pass = 0; pass < 2; pass++) {
		for (const char *p = text; *p;) {
			struct line line = { .text = p,
					     .length = strcspn(p, "\n") };

			if (!pass)
				test_log_identify(&log, &line);
			else
				ck_assert_int_eq(test_log_add(&log, &line), 0);
			p += line.length + !!p[line.length];
		}
	}
	test_log_finish(&log);
	return log;
}

/* As pytest 7, Go 1.19, CTest 3.25, cargo 1.95, Meson 1.0 and Perl 5.36 write them. */
static const struct {
	const char *text, *failures;
} logs[] = {
	{ "a.py::test_third[a b] PASSED      [ 40%]\n"
	  "a.py::K::test_sum \033[31mFAILED\033[0m    [ 80%]\r\n"
	  "____ K.test_sum ____\n"
	  "FAILED a.py::K::test_sum - assert a[0] == 0.3\n"
	  "FAILED a.py::t[c - d[1]] - assert a[0] - 1\n"
	  "ERROR b.py\n"
	  "=== 2 failed, 3 passed, 1 xfailed in 0.06s ===\n",
	  "a.py::K::test_sum|a.py::t[c - d[1]]|b.py|" },
	{ "____ K.test_sum ____\n_ _ _ _ _ _\n_ ERROR at setup of test_b[a b] _\n"
	  "1 failed, 1 error in 0.02s\n",
	  "K.test_sum|test_b[a b]|" },
	{ "{\"Time\":\"1\",\"Action\":\"fail\",\"Package\":\"p\",\"Test\":\"TestB\"}\n"
	  "{\"Time\":\"2\",\"Action\":\"fail\",\"Package\":\"p\",\"Elapsed\":0.016}\n",
	  "TestB|" },
	{ "=== RUN   TestA\n--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\n"
	  "    --- FAIL: TestB/sub_one (0.00s)\nFAIL\nFAIL\tp\t0.006s\n",
	  "TestB|TestB/sub_one|" },
	{ "1/3 Test #1: fine ..........   Passed    0.04 sec\n"
	  "2/3 Test #2: res.one .......***Failed    0.00 sec\n"
	  "3/3 Test #3: two words .....Subprocess aborted***Exception:   0.00 sec\n"
	  "4/4 Test #4: off ...........***Skipped   0.00 sec\n"
	  "\t  2 - res.one (Failed)\n\t  3 - two words (Subprocess aborted)\n",
	  "res.one|two words|" },
	{ "test t::fine ... ok\ntest t::conv ... FAILED\nt::quiet --- FAILED\n"
	  "test t::dies - should panic ... FAILED\n"
	  "test result: FAILED. 1 passed; 2 failed; 0 ignored; finished in 0.05s\n",
	  "t::conv|t::dies|t::quiet|" },
	{ "1/3 t / fine        OK              0.01s\n"
	  "2/3 t:num / res one FAIL            0.01s   exit status 1\n"
	  "3/3 t / known       EXPECTEDFAIL    0.01s   exit status 1\n"
	  "Fail:               1   \n",
	  "t:num / res one|" },
	{ "ok 1 - fine\nnot ok 2 - a tenth\n#   Failed test 'a tenth'\nnot ok 13\n"
	  "not ok 14 - later # TODO x\nnot ok 15 bare # time=1ms\n1..15\n",
	  "13|a tenth|bare|" },
	{ "t/a.t (Wstat: 512 (exited 2) Tests: 4 Failed: 2)\n"
	  "t/b.t (Wstat: 0 Tests: 4 Failed: 0)\n"
	  "Files=2, Tests=8,  0 wallclock secs ( 0.00 usr)\n",
	  "t/a.t|" },
	{ "PASS: a\nXFAIL: b\nFAIL: c\nFAIL c (exit status: 1)\n# TOTAL: 3\n",
	  "c|" },
	{ "ERROR: t/a.test - Bail out! x\nFAIL: b.sh\nFAIL: b-2\n# TOTAL: 3\n"
	  "ERROR: t/a\n==========\nFAIL: b\n=======\n",
	  "b-2|b.sh|t/a.test|" },
	{ "1..2\nBail out! p:ERROR:../t/a.c:26:test_basic: assertion failed (x)\n",
	  "test_basic|" },
	{ "FAIL: test_a (m.K.test_a) (x=0.5)\nRan 2 tests in 0.001s\n",
	  "test_a (m.K.test_a)|" },
	{ "[       OK ] S.A (0 ms)\n[  FAILED  ] S.B (1 ms)\n"
	  "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] S.B\n",
	  "S.B|" },
	{ "FAIL: no runner wrote this\nnot ok\nFAILED x\n", "" },
};

START_TEST(the_tests_that_fail)
{
	struct test_log log = log_of(logs[_i].text);
	char names[256] = "", *end = names;

	array_for_each(name, &log.failures)
		end = stpcpy(stpcpy(end, *name), "|");
	ck_assert_str_eq(names, logs[_i].failures);
	test_log_free(&log);
}

START_TEST(order_and_timings_do_not_count)
{
	uint64_t hash = log_of("--- PASS: A (0.00s)\n--- PASS: B (1s)\n").hash;

	ck_assert(hash == log_of("--- PASS: B (2s)\n--- PASS: A (3s)\n").hash);
	ck_assert(hash != log_of("--- PASS: B (2s)\n--- SKIP: A (3s)\n").hash);
}

START_TEST(names_as_people_give_them)
{
	struct test_log log = log_of("FAILED x/a.py::K::test_sum[1]\n"
				     "1 failed in 0.1s\n");

	ck_assert(test_log_has(&log, ".pybuild/y/a.py::K::test_sum[1]"));
	ck_assert(!test_log_has(&log, "x/b.py::K::test_sum[1]"));
	ck_assert(test_log_has_typed(&log, "test_sum"));
	ck_assert(test_log_has_typed(&log, "a.py::K::test_sum[1]"));
	ck_assert(!test_log_has_typed(&log, "sum"));
	ck_assert(!test_log_has_typed(&log, "test_su"));
	test_log_free(&log);
}

/* Any piece of a log names only tests whose names are in it. */
START_TEST(damaged_logs)
{
	uint64_t seed = _i;

	for (int round = 0; round < 40; round++) {
		char *text = strdup(logs[_i].text);
		struct test_log log;

		ck_assert_ptr_nonnull(text);
		for (int i = 0; i < 4; i++)
			text[next_random(&seed) % strlen(text)] =
				" \n[](#.-:\xff"[next_random(&seed) % 10];
		log = log_of(text);
		array_for_each(name, &log.failures)
			ck_assert(strchr(text, '\033') || strstr(text, *name));
		test_log_free(&log);
		free(text);
	}
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_tests_that_fail, 0, ARRAY_SIZE(logs));
	tcase_add_test(tests, order_and_timings_do_not_count);
	tcase_add_test(tests, names_as_people_give_them);
	tcase_add_loop_test(tests, damaged_logs, 0, ARRAY_SIZE(logs));
}
