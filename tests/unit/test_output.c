// SPDX-License-Identifier: LGPL-2.1-or-later
/* Comparing runs with each other, and with a report. */
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/report/expect.h"
#include "base/tempfile.h"
#include "base/util.h"
#include "unit.h"

static int file_of(const char *bytes, size_t size)
{
	int fd = tempfile_create(NULL);

	ck_assert_int_ge(fd, 0);
	ck_assert_int_eq(tempfile_append(fd, bytes, size), 0);
	return fd;
}

static struct trial run_of(const char *out, const char *err)
{
	return (struct trial){ .started = true,
			       .wall = 0.5,
			       .output = { file_of(out, strlen(out)),
					   file_of(err, strlen(err)) } };
}

/* NULL if the report is refused. */
static struct expectation *expect(const char *report, size_t size,
				  const struct noise *noise)
{
	int fd CLEANUP_CLOSE = file_of(report, size);
	struct expectation *expectation = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	expectation_open(&expectation, path, noise, NULL);
	return expectation;
}

/* Frees @run. */
static struct match match_bytes(const char *report, size_t size,
				struct trial run, const struct noise *noise)
{
	struct expectation *expectation = expect(report, size, noise);
	struct match match = {};

	if (expectation)
		ck_assert_int_eq(
			expectation_match(expectation, &run, false, &match), 0);
	expectation_free(expectation);
	trial_free(&run);
	return match;
}

START_TEST(lines_of_a_new_shape_come_in_any_order)
{
	static const char report[] = "x 1\nFAIL b\nFAIL a\nFAIL a\nx 2\n";
	static const struct {
		const char *output;
		enum match_grade grade;
	} runs[] = {
		{ "FAIL a\nx 1\nx 2\nFAIL b\nFAIL a\n", MATCH_WHOLE },
		{ "FAIL a\nx 1\nx 2\nFAIL b\n", MATCH_NONE },
		{ "x 2\nFAIL b\nFAIL a\nFAIL a\nx 1\nz\n", MATCH_NONE },
	};
	struct trial native = run_of("x 0\nx 0\n", "");
	struct trial run = run_of(runs[_i].output, "");
	struct expectation *expectation = expect(report, strlen(report), NULL);
	struct match match;

	ck_assert_int_eq(expectation_refresh(expectation, &native, false), 0);
	ck_assert_int_eq(expectation_match(expectation, &run, false, &match),
			 0);
	ck_assert_int_eq(match.grade, runs[_i].grade);
	expectation_free(expectation);
	trial_free(&native);
	trial_free(&run);
}

static struct match match_of(const char *report, const char *out)
{
	return match_bytes(report, strlen(report), run_of(out, ""), NULL);
}

static const struct {
	const char *report, *output;
	enum match_grade grade;
} pastes[] = {
	{ "a=1 \r\n\r\n  b=2\t\r\n\r\n", "a=1\nb=2\n", MATCH_WHOLE },
	{ "a=1\rb=2\r", "a=1\nb=2\n", MATCH_WHOLE },
	{ "\xef\xbb\xbfx\xc2\xa0\xe2\x88\x92"
	  "1",
	  "x -1\n", MATCH_WHOLE },
	{ "NaN Infinity -nan(ind) 1.#INF00", "nan inf -nan inf\n",
	  MATCH_WHOLE },
	{ "1.5E+005 0X1.A000P+0 .5", "1.5e+05 0x1.ap+0 0.5\n", MATCH_WHOLE },
	{ "1.2345E+03 25e-2 1e2 0e9", "1234.5 0.25 100 0\n", MATCH_WHOLE },
	{ "x=1.2345e+04\n", "x=1234.5\n", MATCH_NONE },
	{ "x=1e-2\n", "x=100\n", MATCH_NONE },
	{ "0 0 0 7", "0 0 0 0 7 0 0 0 7 0\n", MATCH_LOOSE },
	{ "0 0 0 7", "0 0 7 0 0 0 0 8\n", MATCH_NONE },
	{ "```\n$ ./prog\n> a=1\n```\n", "\033[1ma=1\033[0m\n", MATCH_WHOLE },
	{ "me@pi:~/x $ ./prog\na=1\nme@pi:~/x $ \n", "a=1\n", MATCH_WHOLE },
	{ "(env) Me@Mac x % ./prog\na=1\n[me@f x]$\n$", "a=1\n", MATCH_WHOLE },
	{ "PS C:\\> .\\p.exe\r\na=1\r\nC:\\x>p\r\n", "a=1\n", MATCH_WHOLE },
	{ "a\nrecall@10: 51.2%\n", "a\nrecall@10: 51.3%\n", MATCH_NONE },
	{ "2026-01-02T03:04:05.678Z a=1\n", "a=1\n", MATCH_WHOLE },
	{ "a\na\nb\n", "a\na\na\nb\nc\n", MATCH_ADJACENT },
	{ "a\n...\nc\n", "a\nb\nc\n", MATCH_SCATTERED },
	{ "sum=3\n", "x\nn=2 sum=3 ok\n", MATCH_LOOSE },
	{ "ok 12.34s\n", "ok 0.01s\n", MATCH_LOOSE },
	{ "NaN\n", "-nan\n", MATCH_NONE },
	{ "0\n", "-0\n", MATCH_NONE },
	{ "x=0.12\n", "x=0.123\n", MATCH_LOOSE },
	{ "5.6E-17 2.0\n", "z\n5.55e-17 1.96\n", MATCH_LOOSE },
	{ "x=0.120\n", "x=0.123\n", MATCH_NONE },
	{ "x=0.123\n", "x=0.12\n", MATCH_NONE },
	{ "x=0.13\n", "x=0.123\n", MATCH_NONE },
	{ "x=1\n", "x=0.9999\n", MATCH_NONE },
	{ "x=0.0\n", "x=0.001\n", MATCH_NONE },
	{ "x=100\n", "x=1\n", MATCH_NONE },
	{ "1 2\n", "12\n", MATCH_NONE },
	{ "0\n", "x=1 y=0\n", MATCH_NONE },
	{ "b\na\n", "a\nb\nc\n", MATCH_NONE },
	{ "a\na\n", "a\nb\nc\n", MATCH_NONE },
	{ "a\n$ 12.50\n", "a\n$ 12.51\n", MATCH_NONE },
	{ "t=2.5s\n", "t=2.4s\n", MATCH_NONE },
	{ "a\n", "", MATCH_NONE },
};

START_TEST(pasted_text)
{
	ck_assert_int_eq(match_of(pastes[_i].report, pastes[_i].output).grade,
			 pastes[_i].grade);
}

START_TEST(a_report_mixes_the_streams_and_the_shell)
{
	static const char mixed[] = "a\nwarning\nb\n";
	static const char died[] =
		"a\nFloating point exception (core dumped)\n";
	struct trial run = run_of("a\n", "");

	run.end = TRIAL_KILLED;
	run.status = SIGFPE;
	ck_assert(match_bytes(died, strlen(died), run, NULL).grade);
	ck_assert(!match_of(died, "a\n").grade);
	ck_assert_int_eq(match_bytes(mixed, strlen(mixed),
				     run_of("a\nb\n", "warning\n"), NULL)
				 .grade,
			 MATCH_WHOLE);
	ck_assert_int_eq(match_bytes("\xff\xfex\0\r\0\n\0", 8,
				     run_of("x\n", ""), NULL)
				 .grade,
			 MATCH_WHOLE);
}

START_TEST(nearer_numbers_are_nearer)
{
	const char *report = "x=1.000 y=2.000\n";
	double near = match_of(report, "z\nx=1.000 y=2.001\n").distance;
	double far = match_of(report, "z\nx=1.000 y=7.000\n").distance;

	ck_assert(near < far);
	ck_assert(far < match_of(report, "z\nx=1.000 w=2.000\n").distance);
	ck_assert(match_of("x 0\n", "z\nx 9\n").distance <
		  match_of("x 0\n", "z\ny 0\n").distance);
	ck_assert(far < match_of(report, "z\nx=1.001 y=2.001\n").distance);
}

START_TEST(ulps_count_the_numbers_between)
{
	uint64_t seed = _i;

	for (int round = 0; round < 200; round++) {
		uint64_t bits = next_random(&seed) >> (round % 8 ? 0 : 12);
		int steps = 1 + (int)(next_random(&seed) % 50);
		const char *format = round % 2 ? "%a" : "%.16e";
		char a[64], b[64];
		double x, y;

		memcpy(&x, &bits, sizeof(x));
		y = x;
		for (int i = 0; i < steps; i++)
			y = nextafter(y, -1);
		if (!isfinite(x))
			continue;
		snprintf(a, sizeof(a), format, x);
		snprintf(b, sizeof(b), format, y);
		ck_assert_str_eq(number_distance(a, b, 0).type, "double");
		ck_assert(number_distance(a, b, 0).steps == steps);
	}
}

START_TEST(the_type_is_judged_from_the_digits)
{
	ck_assert_str_eq(number_distance("0.100000001", "0.100000009", 0).type,
			 "float");
	ck_assert(number_distance("0.100000001", "0.100000009", 0).steps == 1);
	ck_assert(number_distance("-0x1p-1074", "0x1p-1074", 0).steps == 2);
	ck_assert_str_eq(number_distance("14", "1000", 0).type, "integer");
	ck_assert_str_eq(number_distance("18446744073709551615", "0", 0).type,
			 "integer");
	ck_assert(number_distance("18446744073709551615", "0", 0).rounded);
	ck_assert(
		number_distance("9223372036854775807", "9223372036854775806", 0)
			.steps == 1);
	ck_assert(number_distance("0.25", "0.26", 0).rounded);
	ck_assert_ptr_null(number_distance("nan", "1", 0).type);
}

static const struct {
	const char *first, *second, *same, *other;
	enum repeatability verdict;
} noises[] = {
	{ "pid 10 x=1\n", "pid 11 x=1\n", "pid 99 x=1\n", "pid 10 x=2\n",
	  REPEATS_WITH_NOISE },
	{ "1\n0.5\n", "2\n0.5\n", "3\n0.5\n", "1\n0.6\n", REPEATS_WITH_NOISE },
	{ "in tmp.ab\n1\n", "in tmp.cd\n1\n", "in tmp.ef\n1\n",
	  "in tmp.ab\n2\n", REPEATS_WITH_NOISE },
	{ "ok 3.1s\n", "ok 3.2s\n", "ok 9.9s\n", "bad 3.1s\n",
	  REPEATS_BUT_FOR_TIMINGS },
	{ "x=1\n", "x=2\n", "x=1\n", "y\n", REPEATS_NOT },
	{ "a\n", "a\nb\n", "a\n", "b\n", REPEATS_NOT },
};

START_TEST(noise_hides_only_what_varied)
{
	struct trial runs[] = { run_of(noises[_i].first, ""),
				run_of(noises[_i].second, ""),
				run_of(noises[_i].same, ""),
				run_of(noises[_i].other, "") };
	struct noise *noise;

	ck_assert_int_eq(noise_create(&noise), 0);
	ck_assert_int_eq(noise_learn(noise, &runs[0], &runs[1]),
			 noises[_i].verdict);
	ck_assert_int_eq(outcome_compare(&runs[0], &runs[2], noise, NULL, NULL),
			 0);
	ck_assert_int_eq(outcome_compare(&runs[0], &runs[3], noise, NULL, NULL),
			 1);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		trial_free(&runs[i]);
	noise_free(noise);
}

START_TEST(numbers_out_of_step_are_not_the_worst)
{
	struct trial a = run_of("1.0\n2.0\n9.0\nend\n", "");
	struct trial b = run_of("1.1\nwarning\n2.0\n9.0\nend\n", "");
	struct difference difference;

	ck_assert_int_eq(outcome_compare(&a, &b, NULL, &difference, NULL), 1);
	ck_assert_uint_eq(difference.worst.line, 1);
	trial_free(&a);
	trial_free(&b);
}

START_TEST(a_line_of_any_length_is_compared)
{
	size_t size = 3 * LINE_PIECE_MAX + 5;
	char *text = calloc(1, size + 1);
	struct difference difference;
	struct trial a, b;

	ck_assert_ptr_nonnull(text);
	memset(text, ',', size);
	text[0] = '\n';
	a = run_of(text, "");
	text[size - 2] = ';';
	b = run_of(text, "");
	ck_assert_int_eq(outcome_compare(&a, &b, NULL, &difference, NULL), 1);
	ck_assert_uint_eq(difference.first.line, 2);
	ck_assert_ptr_nonnull(strchr(difference.first.excerpt[1].text, ';'));
	trial_free(&a);
	trial_free(&b);
	free(text);
}

static void babble(char *text, size_t size, uint64_t *seed)
{
	static const char *const parts[] = {
		"0x",  "1",	   "0",	   ".",	 "e",  "p",	"-",
		"nan", "1.#",	   " ",	   "\n", "\n", "\033[", "\r",
		"f",   "\xe2\x88", "\xc2", "(",	 ">",  "inf",
	};
	char *end = text;

	while (end + 8 < text + size)
		end = stpcpy(end, parts[next_random(seed) % ARRAY_SIZE(parts)]);
	memcpy(end, "\nz\n", sizeof("\nz\n"));
}

START_TEST(any_text_matches_itself_and_differs_from_another)
{
	uint64_t seed = _i;

	for (int round = 0; round < 50; round++) {
		struct difference difference;
		char x[120], y[120];
		struct trial a, b;

		babble(x, sizeof(x), &seed);
		babble(y, sizeof(y), &seed);
		ck_assert_int_eq(match_of(x, x).grade, MATCH_WHOLE);
		ck_assert_int_ne(match_of(x, y).grade, MATCH_WHOLE);
		a = run_of(x, "");
		b = run_of(y, "");
		ck_assert_int_eq(
			outcome_compare(&a, &b, NULL, &difference, NULL), 1);
		trial_free(&a);
		trial_free(&b);
	}
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, pasted_text, 0, ARRAY_SIZE(pastes));
	tcase_add_test(tests, a_report_mixes_the_streams_and_the_shell);
	tcase_add_loop_test(tests, lines_of_a_new_shape_come_in_any_order, 0,
			    3);
	tcase_add_test(tests, numbers_out_of_step_are_not_the_worst);
	tcase_add_test(tests, nearer_numbers_are_nearer);
	tcase_add_loop_test(tests, ulps_count_the_numbers_between, 0, 4);
	tcase_add_test(tests, the_type_is_judged_from_the_digits);
	tcase_add_loop_test(tests, noise_hides_only_what_varied, 0,
			    ARRAY_SIZE(noises));
	tcase_add_test(tests, a_line_of_any_length_is_compared);
	tcase_add_loop_test(
		tests, any_text_matches_itself_and_differs_from_another, 0, 4);
}
