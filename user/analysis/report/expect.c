// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Matches a run's output against a report. Lines are matched by their hashes,
 * in order, from standard output and standard error as a terminal would have
 * mixed them. Only the lines that are then still missing are looked at field by
 * field.
 */
#include "analysis/report/expect.h"
#include "analysis/report/line_distance.h"
#include "analysis/report/paste.h"
#include "base/hash.h"
#include "base/util.h"

/* So many missing lines are each held against every line of the output. */
#define UNMATCHED_MAX 32

struct report_line {
	uint64_t hash; /* never zero */
	uint32_t left[STREAM_COUNT]; /* times that it is yet to be printed */
};

/* Matches are cached, as a search meets the same few outputs again and again. */
struct known_match {
	uint64_t run; /* a hash of its output and end */
	struct match match;
};

struct expectation {
	int fd;
	const struct noise *noise;
	ARRAY(uint64_t) hashes; /* of its lines */
	struct report_line *table; /* the same, by open addressing */
	size_t table_size;
	uint32_t *fallback; /* as in Knuth, Morris and Pratt's search */
	bool *missing;
	ARRAY(struct known_match) known;
};

/* A missing line, and the nearest to it so far. */
struct unmatched {
	struct fields fields;
	struct line_distance nearest;
	enum stream stream;
	struct line printed; /* a copy of that line, if it may have to be shown */
};

struct matching {
	struct expectation *expected;
	const struct trial *run;
	struct match *match;
	uint64_t printed[STREAM_COUNT];
	size_t missing;
	size_t wrong_fields;
	double gap;
	struct fields fields; /* of the line of output in hand */
};

static uint64_t line_hash(const struct expectation *e, const struct line *line)
{
	return paste_hash(e->noise, line) ?: 1;
}

/* Its entry, or the empty one where it would go. */
static struct report_line *look_up(const struct expectation *e, uint64_t hash)
{
	size_t i = (__uint128_t)hash * e->table_size >> 64;

	while (e->table[i].hash && e->table[i].hash != hash)
		i = i + 1 < e->table_size ? i + 1 : 0;
	return &e->table[i];
}

/* How much of the report is matched after one more line. */
static size_t advance(const struct expectation *e, size_t matched,
		      uint64_t hash)
{
	while (matched &&
	       (matched == e->hashes.count || e->hashes.items[matched] != hash))
		matched = e->fallback[matched - 1];
	return matched + (e->hashes.items[matched] == hash);
}

static void free_index(struct expectation *e)
{
	array_free(&e->known);
	array_free(&e->hashes);
	free(e->table);
	free(e->fallback);
	free(e->missing);
	*e = (struct expectation){ .fd = e->fd, .noise = e->noise };
}

int expectation_refresh(struct expectation *e)
{
	struct lines lines CLEANUP_LINES = lines_open(e->fd);
	struct line line;

	free_index(e);
	while (paste_next_line(e->noise, &lines, &line))
		if (array_append(&e->hashes, line_hash(e, &line)))
			lines.error = -ENOMEM;
	if (lines.error || !e->hashes.count)
		return lines.error ?: -ENODATA;
	e->table_size = e->hashes.count * 3 / 2 + 1;
	e->table = calloc(e->table_size, sizeof(*e->table));
	e->fallback = calloc(e->hashes.count, sizeof(*e->fallback));
	e->missing = calloc(e->hashes.count, sizeof(*e->missing));
	if (!e->table || !e->fallback || !e->missing)
		return -ENOMEM;
	for (size_t i = 0; i < e->hashes.count; i++) {
		uint64_t hash = e->hashes.items[i];

		look_up(e, hash)->hash = hash;
		if (i)
			e->fallback[i] = advance(e, e->fallback[i - 1], hash);
	}
	return 0;
}

int expectation_open(struct expectation **expectation, const char *path,
		     const struct noise *noise, struct error *error)
{
	struct expectation *new = calloc(1, sizeof(*new));
	int ret;

	if (!new)
		return error_no_memory(error);
	new->noise = noise;
	new->fd = paste_load(path, error);
	ret = new->fd < 0 ? new->fd : expectation_refresh(new);
	if (ret == -ENODATA)
		error_format(
			error,
			"%s has no output in it; paste there what the program printed",
			path);
	else if (ret && new->fd >= 0)
		error_format(error, "cannot read %s: %s", path, strerror(-ret));
	if (ret)
		expectation_free(new);
	else
		*expectation = new;
	return ret;
}

void expectation_free(struct expectation *e)
{
	if (!e)
		return;
	free_index(e);
	if (e->fd >= 0)
		close(e->fd);
	free(e);
}

static int count_lines(struct matching *m, enum stream stream)
{
	struct expectation *e = m->expected;
	struct lines lines CLEANUP_LINES = lines_open(m->run->output[stream]);
	struct line line;
	size_t matched = 0;

	for (size_t i = 0; i < e->table_size; i++)
		e->table[i].left[stream] = 0;
	while (paste_next_line(e->noise, &lines, &line)) {
		uint64_t hash = line_hash(e, &line);

		look_up(e, hash)->left[stream]++;
		m->printed[stream]++;
		matched = advance(e, matched, hash);
		if (matched == e->hashes.count)
			m->match->grade = MATCH_ADJACENT;
	}
	return lines.error;
}

static void read_up_to(struct expectation *e, struct lines *lines,
		       enum stream stream, const struct report_line *wanted)
{
	struct report_line *entry = NULL;
	struct line line;

	while (entry != wanted && paste_next_line(e->noise, lines, &line)) {
		entry = look_up(e, line_hash(e, &line));
		entry->left[stream]--;
	}
}

static int find_missing(struct matching *m)
{
	struct expectation *e = m->expected;
	struct lines out CLEANUP_LINES = lines_open(m->run->output[STREAM_OUT]);
	struct lines err CLEANUP_LINES = lines_open(m->run->output[STREAM_ERR]);

	for (size_t i = 0; i < e->hashes.count; i++) {
		const struct report_line *entry =
			look_up(e, e->hashes.items[i]);

		e->missing[i] = !entry->left[STREAM_OUT] &&
				!entry->left[STREAM_ERR];
		if (entry->left[STREAM_OUT])
			read_up_to(e, &out, STREAM_OUT, entry);
		else if (entry->left[STREAM_ERR])
			read_up_to(e, &err, STREAM_ERR, entry);
		else
			m->missing++;
	}
	return err.error ?: out.error;
}

static int split_printed(struct matching *m, enum stream stream,
			 const struct line *line)
{
	return fields_split(&m->fields, line,
			    noise_of_line(m->expected->noise, stream, line),
			    m->run->wall);
}

/* The copy's text is terminated, and outlasts the reading of the next line. */
static int line_copy(struct line *copy, const struct line *line)
{
	char *text = calloc(1, line->length + 1);

	*copy = *line;
	copy->text = text ? memcpy(text, line->text, line->length) : NULL;
	return text ? 0 : -ENOMEM;
}

/* Take the line of output in hand as the nearest to @unmatched, if it is. */
static int offer(struct matching *m, struct unmatched *unmatched,
		 enum stream stream)
{
	const struct line *line = &m->fields.line;
	struct line_distance *nearest = &unmatched->nearest, found;

	if (!fields_compare(&unmatched->fields, &m->fields, nearest->fields,
			    &found) ||
	    found.fields > nearest->fields ||
	    (found.fields == nearest->fields && found.gap >= nearest->gap))
		return 0;
	*nearest = found;
	/* Only the first line that is wrong is shown. */
	if (!found.fields || m->match->difference.lines)
		return 0;
	free((char *)unmatched->printed.text);
	if (line_copy(&unmatched->printed, line))
		return -ENOMEM;
	unmatched->stream = stream;
	nearest->first[1].text =
		unmatched->printed.text + (found.first[1].text - line->text);
	return 0;
}

static int unmatched_init(struct unmatched *unmatched, const struct line *line)
{
	struct line copy;

	*unmatched = (struct unmatched){ .nearest.fields = SIZE_MAX };
	return line_copy(&copy, line) ?:
		       fields_split(&unmatched->fields, &copy, 0, -1);
}

/* A report may include the shell's "Floating point exception" message. */
static bool tells_of_death(const struct unmatched *unmatched,
			   const struct trial *run)
{
	const char *words =
		run->end == TRIAL_KILLED ? sigdescr_np(run->status) : NULL;

	return words && strcasestr(unmatched->fields.line.text, words);
}

static void describe(const struct unmatched *unmatched,
		     struct difference *difference)
{
	struct line pair[2] = { unmatched->fields.line, unmatched->printed };

	difference->stream = unmatched->stream;
	difference->line = pair[0].number;
	difference->has_text[0] = true;
	if (pair[1].text)
		difference_describe(difference, pair, unmatched->nearest.first);
	else
		line_excerpt(&pair[0], 0, difference->text[0]);
}

/* Add the unmatched line to the result, and free it. */
static void settle(struct matching *m, struct unmatched *unmatched)
{
	struct line_distance *nearest = &unmatched->nearest;
	struct match *match = m->match;

	if (nearest->fields == SIZE_MAX) {
		nearest->fields = unmatched->fields.list.count;
		nearest->gap = (double)nearest->fields;
	}
	if (nearest->fields && !tells_of_death(unmatched, m->run)) {
		m->wrong_fields += nearest->fields;
		m->gap += nearest->gap;
		match->hash =
			hash_word(match->hash + unmatched->fields.line.number,
				  nearest->hash);
		if (!match->difference.lines++)
			describe(unmatched, &match->difference);
	}
	array_free(&unmatched->fields.list);
	free((char *)unmatched->printed.text);
	free((char *)unmatched->fields.line.text);
}

/* With as many lines on each side, the whole output has been pasted. */
static int pair_by_position(struct matching *m)
{
	const struct expectation *e = m->expected;
	struct line expected, printed;
	struct lines report CLEANUP_LINES = lines_open(e->fd);
	struct lines out CLEANUP_LINES = lines_open(m->run->output[STREAM_OUT]);
	int ret = 0;

	for (size_t i = 0;
	     !ret && paste_next_line(e->noise, &report, &expected) &&
	     paste_next_line(e->noise, &out, &printed);
	     i++) {
		struct unmatched unmatched;

		if (e->hashes.items[i] == line_hash(e, &printed))
			continue;
		ret = unmatched_init(&unmatched, &expected);
		ret = ret ?: split_printed(m, STREAM_OUT, &printed);
		ret = ret ?: offer(m, &unmatched, STREAM_OUT);
		settle(m, &unmatched);
	}
	return out.error ?: report.error ?: ret;
}

static int offer_stream(struct matching *m, enum stream stream,
			struct unmatched *list, size_t count)
{
	const struct expectation *e = m->expected;
	struct lines lines CLEANUP_LINES = lines_open(m->run->output[stream]);
	struct line line;
	int ret = 0;

	while (!ret && paste_next_line(e->noise, &lines, &line)) {
		/* Otherwise a line that is out of order would count as its own match. */
		if (look_up(e, line_hash(e, &line))->hash)
			continue;
		ret = split_printed(m, stream, &line);
		for (size_t i = 0; !ret && i < count; i++)
			ret = offer(m, &list[i], stream);
	}
	return lines.error ?: ret;
}

static int pair_by_distance(struct matching *m)
{
	const struct expectation *e = m->expected;
	struct unmatched list[UNMATCHED_MAX];
	struct lines lines CLEANUP_LINES = lines_open(e->fd);
	struct line line;
	size_t count = 0;
	int ret = 0;

	for (size_t i = 0; !ret && count < UNMATCHED_MAX &&
			   paste_next_line(e->noise, &lines, &line);
	     i++)
		if (e->missing[i])
			ret = unmatched_init(&list[count++], &line);
	ret = lines.error ?: ret;
	for_each_stream(stream)
		ret = ret ?: offer_stream(m, stream, list, count);
	for (size_t i = 0; i < count; i++)
		settle(m, &list[i]);
	m->wrong_fields += m->missing - count;
	if (m->match->difference.lines)
		m->match->difference.lines += m->missing - count;
	return ret;
}

static bool lacks_a_line(const struct expectation *e)
{
	for (size_t i = 0; i < e->table_size; i++)
		if (e->table[i].hash && !e->table[i].left[STREAM_OUT] &&
		    !e->table[i].left[STREAM_ERR])
			return true;
	return false;
}

static int grade(struct matching *m, bool quickly)
{
	size_t count = m->expected->hashes.count;
	struct match *match = m->match;
	int ret = count_lines(m, STREAM_OUT) ?: count_lines(m, STREAM_ERR);

	if (!ret && quickly && lacks_a_line(m->expected))
		return 0;
	if (!ret && !match->grade)
		ret = find_missing(m);
	if (ret)
		return ret;
	if (!m->missing) {
		if (count == m->printed[STREAM_OUT] + m->printed[STREAM_ERR] ||
		    (count == m->printed[STREAM_OUT] && match->grade))
			match->grade = MATCH_WHOLE;
		match->grade = match->grade ?: MATCH_SCATTERED;
		return 0;
	}
	if (quickly)
		return 0;
	if (count == m->printed[STREAM_OUT] && !m->printed[STREAM_ERR])
		ret = pair_by_position(m);
	else
		ret = pair_by_distance(m);
	if (!m->wrong_fields)
		match->grade = MATCH_LOOSE;
	else
		match->distance = (double)m->wrong_fields +
				  m->gap / (double)(m->wrong_fields + 1);
	return ret;
}

static int hash_run(const struct trial *run, uint64_t *hash)
{
	int ret = 0;

	*hash = hash_word(hash_word(0, run->end), run->status);
	for_each_stream(stream) {
		struct lines lines CLEANUP_LINES =
			lines_open(run->output[stream]);
		struct line line;

		while (lines_next(&lines, &line))
			*hash = hash_bytes(*hash + stream, line.text,
					   line.length);
		ret = lines.error ?: ret;
	}
	return ret;
}

int expectation_match(struct expectation *expectation, const struct trial *run,
		      bool quickly, struct match *match)
{
	struct matching matching = { .expected = expectation,
				     .run = run,
				     .match = match };
	uint64_t hash;
	int ret;

	*match = (struct match){};
	if (quickly)
		return grade(&matching, true);
	ret = hash_run(run, &hash);
	array_for_each(known, &expectation->known)
		if (!ret && known->run == hash) {
			*match = known->match;
			return 0;
		}
	ret = ret ?: grade(&matching, false);
	array_free(&matching.fields.list);
	return ret   ?:
		       array_append(&expectation->known,
				    (struct known_match){ hash, *match });
}
