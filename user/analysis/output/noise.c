// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Learns which parts of a program's output vary by themselves. A value that
 * varies in most lines of one shape, such as a column of timings, is left out
 * of all such lines, wherever they turn up. Anything else is left out only at
 * the line where it varied, since its neighbours may be results.
 */
#include <regex.h>
#include <search.h>
#include <string.h>

#include "analysis/output/noise.h"
#include "base/order.h"
#include "base/util.h"

/* Output that varies in more shapes or lone lines is not worth comparing. */
#define RULES_MAX 100000

struct rule {
	uint64_t key; /* a shape, or a line's position */
	uint64_t values;
	/* For a shape, while learning. */
	uint64_t seen_varying;
	uint64_t lines;
	uint64_t varying_lines;
};

struct noise {
	ARRAY(regex_t) patterns;
	void *shapes;
	void *positions;
	size_t rule_count;
	bool has_tolerance;
	double tolerance;
	uint32_t runners;
};

struct lesson {
	struct noise *noise;
	enum stream stream;
	enum repeatability verdict;
	bool anything_stable;
};

/* Two lines with the same number. */
struct pair {
	struct line line[2];
	uint64_t varying; /* values, or NOISE_WHOLE_LINE */
	bool only_timings;
	bool stable_value;
};

int noise_create(struct noise **noise)
{
	*noise = calloc(1, sizeof(**noise));
	return *noise ? 0 : -ENOMEM;
}

void noise_free(struct noise *noise)
{
	if (!noise)
		return;
	array_for_each(pattern, &noise->patterns)
		regfree(pattern);
	array_free(&noise->patterns);
	tdestroy(noise->shapes, free);
	tdestroy(noise->positions, free);
	free(noise);
}

int noise_ignore(struct noise *noise, const char *pattern, struct error *error)
{
	regex_t *compiled = array_push(&noise->patterns);
	char reason[128];
	int failure;

	if (!compiled)
		return error_no_memory(error);
	failure = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB);
	if (!failure)
		return 0;
	regerror(failure, compiled, reason, sizeof(reason));
	noise->patterns.count--;
	return error_set(error, -EINVAL,
			 "--ignore: '%s' is not a regular expression: %s",
			 pattern, reason);
}

void noise_tolerate(struct noise *noise, double tolerance)
{
	noise->has_tolerance = true;
	noise->tolerance = tolerance;
}

bool noise_tolerates(const struct noise *noise, const struct token *a,
		     const struct token *b)
{
	double relative =
		noise && noise->has_tolerance ? tokens_relative(a, b) : -1;

	return relative >= 0 && relative <= noise->tolerance;
}

void noise_set_runners(struct noise *noise, uint32_t runners)
{
	noise->runners = runners;
}

static bool matches_pattern(const struct noise *noise, const char *text)
{
	array_for_each(pattern, &noise->patterns)
		if (!regexec(pattern, text, 0, NULL, 0))
			return true;
	return false;
}

/* A pattern may be written for the line as it is, or as it looks. */
static bool is_ignored(const struct noise *noise, const struct line *line)
{
	size_t length = line->length;
	bool ignored;
	char *text;

	if (!noise || !noise->patterns.count)
		return false;
	while (length && strchr("\r\n", line->text[length - 1]))
		length--;
	text = strndup(line->text, length);
	ignored = text && (matches_pattern(noise, text) ||
			   (strchr(text, '\033') &&
			    line_plain(line, text, strlen(text) + 1) &&
			    matches_pattern(noise, text)));
	free(text);
	return ignored;
}

bool noise_next_line(const struct noise *noise, struct lines *lines,
		     struct line *line)
{
	while (lines_next(lines, line))
		if (!is_ignored(noise, line))
			return true;
	return false;
}

bool noise_next_plain_line(const struct noise *noise, struct lines *lines,
			   struct line *line)
{
	while (noise_next_line(noise, lines, line))
		if (!noise || !is_runner_line(noise->runners, line))
			return true;
	return false;
}

DEFINE_ORDER(by_key, struct rule, BY(key))

static struct rule *find_rule(void *const *tree, uint64_t key)
{
	struct rule wanted = { .key = key };
	struct rule **found = tfind(&wanted, tree, by_key);

	return found ? *found : NULL;
}

static struct rule *add_rule(struct lesson *lesson, void **tree, uint64_t key)
{
	struct rule *rule = find_rule(tree, key);

	if (rule)
		return rule;
	if (lesson->noise->rule_count++ < RULES_MAX)
		rule = calloc(1, sizeof(*rule));
	if (rule) {
		rule->key = key;
		if (tsearch(rule, tree, by_key))
			return rule;
	}
	free(rule);
	lesson->verdict = REPEATS_NOT;
	return NULL;
}

static uint64_t position_key(enum stream stream, const struct line *line)
{
	return line->number * STREAMS_MAX + stream;
}

uint64_t noise_of_shape(const struct noise *noise, const struct line *line)
{
	const struct rule *rule = NULL;

	if (noise && noise->shapes)
		rule = find_rule(&noise->shapes, line_shape(line));
	return rule ? rule->values : 0;
}

uint64_t noise_of_line(const struct noise *noise, enum stream stream,
		       const struct line *line)
{
	uint64_t key = position_key(stream, line);
	const struct rule *rule = noise ? find_rule(&noise->positions, key) :
					  NULL;

	return noise_of_shape(noise, line) | (rule ? rule->values : 0);
}

static void compare_pair(const struct noise *noise, struct pair *pair)
{
	struct tokens a = tokens_of(&pair->line[0]);
	struct tokens b = tokens_of(&pair->line[1]);
	struct token x, y;

	pair->only_timings = true;
	while (tokens_next(&a, &x) | tokens_next(&b, &y)) {
		if (token_equal(&x, &y) || noise_tolerates(noise, &x, &y)) {
			pair->stable_value |= x.kind == TOKEN_NUMBER;
		} else if (token_is_value(&x) && token_is_value(&y)) {
			pair->varying |= noise_bit(&x);
			pair->only_timings &= tokens_time_unit(a) > 0;
		} else {
			pair->varying = NOISE_WHOLE_LINE;
			pair->only_timings = false;
			return;
		}
	}
}

static bool varies_in_values(const struct pair *pair)
{
	return pair->varying && pair->varying != NOISE_WHOLE_LINE;
}

static void find_shapes(struct lesson *lesson, const struct pair *pair)
{
	enum repeatability verdict = REPEATS_WITH_NOISE;
	struct rule *rule;

	if (pair->only_timings)
		verdict = REPEATS_BUT_FOR_TIMINGS;
	lesson->anything_stable |= !pair->varying || pair->stable_value;
	if (pair->varying)
		lesson->verdict = MAX(lesson->verdict, verdict);
	if (!varies_in_values(pair))
		return;
	rule = add_rule(lesson, &lesson->noise->shapes,
			line_shape(&pair->line[0]));
	if (rule) {
		rule->seen_varying |= pair->varying;
		rule->lines = rule->varying_lines = 0;
	}
}

static void count_shapes(struct lesson *lesson, const struct pair *pair)
{
	struct rule *rule =
		find_rule(&lesson->noise->shapes, line_shape(&pair->line[0]));

	if (rule) {
		rule->lines++;
		rule->varying_lines += varies_in_values(pair);
	}
}

static void make_rules(struct lesson *lesson, const struct pair *pair)
{
	struct noise *noise = lesson->noise;
	struct rule *rule = NULL;

	if (varies_in_values(pair))
		rule = find_rule(&noise->shapes, line_shape(&pair->line[0]));
	if (rule && 2 * rule->varying_lines > rule->lines) {
		rule->values |= rule->seen_varying;
	} else if (pair->varying) {
		rule = add_rule(lesson, &noise->positions,
				position_key(lesson->stream, &pair->line[0]));
		if (rule)
			rule->values |= pair->varying;
	}
}

static int for_each_pair(struct lesson *lesson, int first, int second,
			 void (*visit)(struct lesson *, const struct pair *))
{
	struct lines a CLEANUP_LINES = lines_open(first);
	struct lines b CLEANUP_LINES = lines_open(second);

	while (lesson->verdict != REPEATS_NOT) {
		struct pair pair = {};
		int more =
			noise_next_plain_line(lesson->noise, &a,
					      &pair.line[0]) +
			noise_next_plain_line(lesson->noise, &b, &pair.line[1]);

		if (more == 1)
			lesson->verdict = REPEATS_NOT;
		if (more < 2)
			break;
		if (!line_equal(&pair.line[0], &pair.line[1]))
			compare_pair(lesson->noise, &pair);
		visit(lesson, &pair);
	}
	return b.error ?: a.error;
}

int noise_learn(struct noise *noise, const struct trial *first,
		const struct trial *second)
{
	static void (*const passes[])(struct lesson *, const struct pair *) = {
		find_shapes, count_shapes, make_rules
	};
	struct lesson lesson = { .noise = noise };
	int ret = 0;

	if (!trial_ends_alike(first, second) ||
	    first->tests.hash != second->tests.hash)
		return REPEATS_NOT;
	for (size_t i = 0; i < ARRAY_SIZE(passes); i++) {
		for_each_output(stream, first) {
			lesson.stream = stream;
			if (!ret)
				ret = for_each_pair(&lesson,
						    first->output[stream],
						    second->output[stream],
						    passes[i]);
		}
		if (lesson.verdict == REPEATS_WITH_NOISE &&
		    !lesson.anything_stable)
			lesson.verdict = REPEATS_NOT;
		if (lesson.verdict == REPEATS_EXACTLY)
			break;
	}
	return ret ?: (int)lesson.verdict;
}
