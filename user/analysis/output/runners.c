// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads the logs of test runners, by a table of patterns for their lines. */
#include <regex.h>

#include "analysis/output/runners.h"
#include "base/hash.h"

/* As much of a line as the patterns look at. */
#define HEAD_BYTES 1024
#define GROUPS_MAX 4

enum runner {
	GO,
	TAP,
	PYTEST,
	CTEST,
	CARGO,
	MESON,
	AUTOMAKE, /* and Python's unittest, which writes failures alike */
	GOOGLETEST,
};

enum {
	FAILS = 1, /* the group names a test that has failed */
	TELLS = 2, /* nothing but this runner writes such a line */
	IN_BRIEF =
		4, /* with FAILS: the name counts only if no other row gives one */
};

#define GO_EVENT "^\\{\"Time\":\"[^\"]*\",\"Action\":\""
#define PYTEST_NAME "([^ []+(\\[([^]]|]+[^] ])*]+)?)"
#define CTEST_TEST "^[0-9]+/[0-9]+ Test +#[0-9]+: (.+) \\.+"
#define MESON_TEST "^[0-9]+/[0-9]+ +(.*[^ ]) +"

/*
 * The first row that matches counts. Of its line only one group is kept, so
 * that leaves out timings and progress. A line has no indent here.
 */
static const struct pattern {
	enum runner runner;
	unsigned int flags;
	const char *needle; /* is in every such line, and quick to look for */
	const char *expression;
	unsigned int group; /* or zero to keep nothing */
} patterns[] = {
	/* clang-format off */
	{ GO, FAILS | TELLS, "--- FAIL", "^--- FAIL: ([^ ]+) \\(", 1 },
	{ GO, TELLS, "--- ", "^--- ((PASS|SKIP): [^ ]+) \\(", 1 },
	{ GO, TELLS, "ok  ", "^(ok)  \\s+\\S+\\s+([0-9.]+s|\\(cached)", 1 },
	{ GO, 0, "FAIL", "^(FAIL)\\s+\\S+\\s+[0-9.]+s", 1 },
	{ GO, 0, "=== ", "^=== (RUN|PAUSE|CONT|NAME) ", 0 },
	{ GO, FAILS, "\"fail\"", GO_EVENT "fail\",.*\"Test\":\"([^\"]+)", 1 },
	{ GO, 0, "\"Output\"", GO_EVENT ".*\"Output\":\"( *---|===|ok  |FAIL)", 0 },
	{ GO, 0, "\"Output\"", GO_EVENT ".*\"Output\":(.*)", 1 },
	{ GO, TELLS, "\"Action\"", GO_EVENT "([a-z]+)\",\"Package\":", 1 },

	{ TAP, TELLS, "1..", "^(1\\.\\.[0-9]+)( +#|$)", 1 },
	{ TAP, 0, "not ok", "^not ok.*# *(TODO|todo)", 0 },
	{ TAP, FAILS, "not ok", "^not ok( +[0-9]+)? +(- +)?([^# -][^#]*)", 3 },
	{ TAP, 0, "ok", "^(ok( [^#]*)?)(#|$)", 1 },
	{ TAP, FAILS, "Bail out!", "^Bail out! \\S*:[0-9]+:([[:alnum:]_]+): ", 1 }, /* GLib */
	{ TAP, FAILS, "Bail out!", "^(Bail out!)", 1 },
	{ TAP, FAILS, "Failed test", "^# +Failed test '(.*)'$", 1 },
	{ TAP, FAILS, "(Wstat", "^(\\S+) +\\(Wstat: ([1-9]|.*Failed: [1-9])", 1 },
	{ TAP, TELLS, "wallclock", "^(Files=[0-9]+, Tests=[0-9]+),", 1 },

	{ PYTEST, FAILS, "", "^(FAILED|ERROR) " PYTEST_NAME "( - |$)", 2 },
	{ PYTEST, FAILS, "::", "^" PYTEST_NAME " (FAILED|ERROR)( |$)", 1 },
	{ PYTEST, FAILS | IN_BRIEF, "_ ", "^_+ (ERROR at [a-z]+ of )?([^_ ].*) _+$", 2 },
	{ PYTEST, 0, "%]", "\\[ *[0-9]+%]", 0 },
	{ PYTEST, TELLS, "ed", "^(=+ )?([0-9]+ (passed|failed)[^=]*) in [0-9.]+ ?s", 2 },
	{ PYTEST, TELLS, "session starts", "^=+ test session starts", 0 },

	{ CTEST, TELLS, " Test ", CTEST_TEST "( +Passed|.*(Skipped|Disabled))", 1 },
	{ CTEST, FAILS | TELLS, " Test ", CTEST_TEST ".*\\*\\*\\*", 1 },
	{ CTEST, FAILS, " - ", "^[0-9]+ - (.+) \\((Failed|Timeout|[A-Z_]+|.* aborted)\\)", 1 },
	{ CTEST, 0, "t", "^(Start +[0-9]+: |Total Test time)", 0 },

	{ CARGO, FAILS, "FAILED", "^test (.+) - should panic \\.\\.\\. FAILED", 1 },
	{ CARGO, FAILS, "FAILED", "^test (.+) \\.\\.\\. FAILED", 1 },
	{ CARGO, FAILS, "FAILED", "^(.+) --- FAILED$", 1 },
	{ CARGO, 0, " ... ", "^test (.+ \\.\\.\\. [a-z]+)", 1 },
	{ CARGO, TELLS, "test result", "^test result: (.* passed; [0-9]+ failed);", 1 },
	{ CARGO, 0, "Finished", "^Finished .* target\\(s\\) in ", 0 },

	{ MESON, FAILS, "/", MESON_TEST "(FAIL|ERROR|TIMEOUT|UNEXPECTEDPASS) +[0-9.]+s", 1 },
	{ MESON, 0, "/", MESON_TEST "(OK|SKIP|EXPECTEDFAIL) +[0-9.]+s", 1 },
	{ MESON, TELLS, "Fail:", "^(Expected )?Fail: {4,}[0-9]+$", 0 },
	{ MESON, 0, "MALLOC_PERTURB_", "^(>>> )?[A-Z_]+=", 0 },

	{ AUTOMAKE, FAILS, " - ", "^ERROR: (\\S+) - ", 1 },
	{ AUTOMAKE, FAILS, ": ", "^(FAIL|XPASS|ERROR): ([^(]*[^( ]( \\([[:alnum:]_.]+\\))?)", 2 },
	{ AUTOMAKE, 0, ": ", "^((PASS|XFAIL|SKIP): .*)", 1 },
	{ AUTOMAKE, TELLS, "# TOTAL", "^(# TOTAL: [0-9]+)$", 1 },
	{ AUTOMAKE, TELLS, "Ran ", "^(Ran [0-9]+ tests?) in [0-9.]+s$", 1 },

	{ GOOGLETEST, FAILS | TELLS, "[  FAILED", "^\\[  FAILED  ] ([^ ,]+\\.[^ ,]+)", 1 },
	{ GOOGLETEST, TELLS, "OK ]", "^\\[       OK ] (\\S+)", 1 },
	{ GOOGLETEST, 0, "ms total", "^\\[[=-]{10}] ", 0 },
	/* clang-format on */
};

static bool pattern_matches(const struct pattern *pattern, const char *text,
			    regmatch_t groups[GROUPS_MAX])
{
	static regex_t compiled[ARRAY_SIZE(patterns)];
	static bool ready[ARRAY_SIZE(patterns)];
	size_t i = pattern - patterns;

	ready[i] = ready[i] ||
		   !regcomp(&compiled[i], pattern->expression, REG_EXTENDED);
	return ready[i] && !regexec(&compiled[i], text, GROUPS_MAX, groups, 0);
}

/* Among the rows of @runners that have all of @flags. Its group goes to @kept. */
static const struct pattern *find_pattern(const struct line *line,
					  uint32_t runners, unsigned int flags,
					  char kept[HEAD_BYTES])
{
	regmatch_t groups[GROUPS_MAX];
	const char *text;

	line_plain(line, kept, HEAD_BYTES);
	text = kept + strspn(kept, " \t");
	for (const struct pattern *pattern = patterns;
	     pattern < patterns + ARRAY_SIZE(patterns); pattern++) {
		const regmatch_t *group = &groups[pattern->group];
		size_t length = 0;

		if (!(runners & BIT(pattern->runner)) ||
		    flags & ~pattern->flags || !strstr(text, pattern->needle) ||
		    !pattern_matches(pattern, text, groups))
			continue;
		if (pattern->group)
			length = group->rm_eo - group->rm_so;
		memmove(kept, text + group->rm_so, length);
		while (length && kept[length - 1] == ' ')
			length--;
		kept[length] = '\0';
		return pattern;
	}
	return NULL;
}

void test_log_identify(struct test_log *log, const struct line *line)
{
	char kept[HEAD_BYTES];
	const struct pattern *pattern =
		find_pattern(line, ~log->runners, TELLS, kept);

	if (pattern)
		log->runners |= BIT(pattern->runner);
}

bool is_runner_line(uint32_t runners, const struct line *line)
{
	char kept[HEAD_BYTES];

	return runners && find_pattern(line, runners, 0, kept);
}

int test_log_add(struct test_log *log, const struct line *line)
{
	char kept[HEAD_BYTES];
	const struct pattern *pattern =
		find_pattern(line, log->runners, 0, kept);

	if (!pattern || !*kept)
		return 0;
	log->hash += hash_bytes(pattern - patterns, kept, strlen(kept));
	if (!(pattern->flags & FAILS))
		return 0;
	return text_list_add(pattern->flags & IN_BRIEF ? &log->in_brief :
							 &log->failures,
			     "%s", kept);
}

/* Packages are tested in a folder of the build's own, as .pybuild/x/a.py::f. */
const char *test_short_name(const char *name)
{
	const char *file_end = strstr(name, ".py::");
	const char *slash = file_end ? memrchr(name, '/', file_end - name) :
				       NULL;

	return slash ? slash + 1 : name;
}

static int by_file(const void *a, const void *b)
{
	return strcmp(test_short_name(*(char *const *)a),
		      test_short_name(*(char *const *)b));
}

static int by_name(const void *a, const void *b)
{
	return by_file(a, b) ?: strcmp(*(char *const *)a, *(char *const *)b);
}

/* In test-suite.log, "FAIL: a" heads what a.sh printed, or "a.test 3 name". */
static bool is_heading(const struct test_log *log, char *const *name)
{
	char *const *end = log->failures.items + log->failures.count;
	size_t length = strlen(*name);

	if (!(log->runners & BIT(AUTOMAKE)))
		return false;
	for (char *const *next = name + 1;
	     next < end && !strncmp(*next, *name, length); next++)
		if ((*next)[length] == '.' || (*next)[length] == ' ')
			return true;
	return false;
}

void test_log_finish(struct test_log *log)
{
	text_list *names = &log->failures;
	size_t kept = 0;

	if (!names->count) {
		text_list_free(names);
		*names = log->in_brief;
		log->in_brief = (text_list){};
	}
	text_list_free(&log->in_brief);
	array_sort(names, by_name);
	array_for_each(name, names) {
		if ((kept && !by_name(name, &names->items[kept - 1])) ||
		    is_heading(log, name))
			free(*name);
		else
			names->items[kept++] = *name;
	}
	names->count = kept;
}

void test_log_free(struct test_log *log)
{
	text_list_free(&log->failures);
	text_list_free(&log->in_brief);
	*log = (struct test_log){};
}

bool test_log_has(const struct test_log *log, const char *name)
{
	return array_search(&log->failures, &name, by_file);
}

bool test_log_has_typed(const struct test_log *log, const char *typed)
{
	size_t length = strlen(typed);

	array_for_each(name, &log->failures)
		for (const char *at = *name; (at = strstr(at, typed)); at++)
			if ((at == *name || strchr(":/. ", at[-1])) &&
			    (!at[length] || at[length] == '[' ||
			     !strncmp(at + length, " (", 2)))
				return true;
	return false;
}

int test_log_subtract(const struct test_log *log, const struct test_log *other,
		      text_list *names)
{
	array_for_each(name, &log->failures)
		if (!array_search(&other->failures, name, by_name) &&
		    text_list_add(names, "%s", *name))
			return -ENOMEM;
	return 0;
}

bool test_logs_fail_alike(const struct test_log *a, const struct test_log *b)
{
	if (a->failures.count != b->failures.count)
		return false;
	for (size_t i = 0; i < a->failures.count; i++)
		if (strcmp(a->failures.items[i], b->failures.items[i]) != 0)
			return false;
	return true;
}

struct test_changes *test_changes_create(test_change_pool *pool)
{
	struct test_changes *changes = calloc(1, sizeof(*changes));

	if (changes && !array_append(pool, changes))
		return changes;
	free(changes);
	return NULL;
}

void test_change_pool_free(test_change_pool *pool)
{
	array_for_each(changes, pool) {
		text_list_free(&(*changes)->failing);
		text_list_free(&(*changes)->passing);
		free(*changes);
	}
	array_free(pool);
}
