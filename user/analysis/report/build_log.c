// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Matches a run against a log from another machine. Most of its lines will never
 * be printed here, so what counts is which tests fail.
 */
#include "analysis/report/build_log.h"
#include "analysis/report/paste.h"
#include "base/hash.h"
#include "base/order.h"

/* A shorter number may be a version or a timing, or the same by chance. */
#define TELLING_LENGTH 8

DEFINE_ORDER(by_value, uint64_t, compare_numbers(*a, *b))

static bool next_long_number(struct tokens *tokens, uint64_t *hash)
{
	struct token token;

	while (tokens_next(tokens, &token))
		if (token.length >= TELLING_LENGTH && token_step(&token) > 0) {
			*hash = token_hash(&token);
			return true;
		}
	return false;
}

static int take_line(struct build_log *log, const struct line *line)
{
	struct tokens tokens = tokens_of(line);
	uint64_t hash;

	while (next_long_number(&tokens, &hash))
		if (array_append(&log->numbers, hash))
			return -ENOMEM;
	return test_log_add(&log->tests, line);
}

/* The tests that fail in @tests, and not in the log. */
static size_t count_others(const struct build_log *log,
			   const struct test_log *tests)
{
	size_t count = 0;

	array_for_each(name, &tests->failures)
		count += !test_log_has(&log->tests, *name);
	return count;
}

/* As these @runners would have written it; without any, as whichever did. */
static int read_as(struct build_log *log, int fd, const struct noise *noise,
		   uint32_t runners)
{
	struct lines first CLEANUP_LINES = lines_open(fd);
	struct lines second CLEANUP_LINES = lines_open(fd);
	struct line line;
	int ret = 0;

	test_log_free(&log->tests);
	log->numbers.count = 0;
	log->tests.runners = runners;
	while (!runners && paste_next_line(noise, &first, &line))
		test_log_identify(&log->tests, &line);
	while (!ret && log->tests.runners &&
	       paste_next_line(noise, &second, &line))
		ret = take_line(log, &line);
	test_log_finish(&log->tests);
	array_sort(&log->numbers, by_value);
	return first.error ?: second.error ?: ret;
}

/*
 * Runners nest, as GoogleTest does in CTest, and a builder shows every level. So
 * the levels that count are those that the program shows here.
 */
int build_log_read(struct build_log *log, int fd, const struct noise *noise,
		   const struct test_log *native)
{
	int ret = read_as(log, fd, noise, native->runners);

	if (!ret && native->runners && !log->tests.failures.count)
		ret = read_as(log, fd, noise, 0);
	log->native_others = count_others(log, native);
	return ret;
}

void build_log_free(struct build_log *log)
{
	test_log_free(&log->tests);
	array_free(&log->numbers);
	test_change_pool_free(&log->changes);
}

static int count_numbers(const struct build_log *log, const struct trial *run,
			 size_t *count)
{
	bool *seen CLEANUP_FREE = array_alloc(log->numbers.count, sizeof(bool));
	int ret = seen ? 0 : -ENOMEM;

	for_each_output(stream, run) {
		struct lines lines CLEANUP_LINES =
			lines_open(run->output[stream]);
		struct line line;

		while (!ret && lines_next(&lines, &line)) {
			struct tokens tokens = tokens_of(&line);
			uint64_t hash, *found;

			while (next_long_number(&tokens, &hash)) {
				found = array_search(&log->numbers, &hash,
						     by_value);
				if (!found || seen[found - log->numbers.items])
					continue;
				seen[found - log->numbers.items] = true;
				++*count;
			}
		}
		ret = ret ?: lines.error;
	}
	return ret;
}

int build_log_match(struct build_log *log, const struct trial *run,
		    struct match *match)
{
	struct test_changes *changes;

	if (!log->tests.failures.count)
		return 0;
	changes = test_changes_create(&log->changes);
	if (!changes)
		return -ENOMEM;
	*match = (struct match){ .difference.tests = changes };
	array_for_each(name, &log->tests.failures) {
		bool fails = test_log_has(&run->tests, *name);

		if (text_list_add(fails ? &changes->failing : &changes->passing,
				  "%s", *name))
			return -ENOMEM;
		match->hash = hash_word(match->hash, fails);
	}
	match->distance = (double)changes->passing.count;
	if (changes->passing.count)
		return 0;
	match->grade = MATCH_TESTS;
	match->fails_many_more = count_others(log, &run->tests) >
				 log->native_others + log->tests.failures.count;
	return count_numbers(log, run, &match->numbers);
}
