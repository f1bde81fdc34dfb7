/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_RUNNERS_H
#define FPMODE_ANALYSIS_OUTPUT_RUNNERS_H

#include "analysis/output/lines.h"
#include "base/text.h"

/* What the lines of test runners say in one log. All zero for any other text. */
struct test_log {
	uint32_t runners; /* a bit for each that wrote it */
	text_list failures; /* the names of tests; sorted, and each once */
	text_list in_brief; /* until it is finished: names that may stand in */
	uint64_t hash; /* of all that they say, without its order and timings */
};

/* A log is read twice: to find its runners, and then to take in their lines. */
void test_log_identify(struct test_log *log, const struct line *line);
int test_log_add(struct test_log *log, const struct line *line);
void test_log_finish(struct test_log *log);
void test_log_free(struct test_log *log);

/* Whether @line is one of those. */
bool is_runner_line(uint32_t runners, const struct line *line);

/* The part of a name that does not depend on the folder. */
const char *test_short_name(const char *name);

/* Whether a test with the same short name fails. */
bool test_log_has(const struct test_log *log, const char *name);

/* The same for a name as typed, which may lack its file, module or suite. */
bool test_log_has_typed(const struct test_log *log, const char *typed);

/* Append the tests that fail in @log but not in @other. */
int test_log_subtract(const struct test_log *log, const struct test_log *other,
		      text_list *names);

bool test_logs_fail_alike(const struct test_log *a, const struct test_log *b);

/* Between two runs; or of a report's failing tests, what a run makes of them. */
struct test_changes {
	text_list failing, passing;
};

/* Owns them, so that what points to one can be copied freely. */
typedef ARRAY(struct test_changes *) test_change_pool;

struct test_changes *test_changes_create(test_change_pool *pool);
void test_change_pool_free(test_change_pool *pool);

#endif
