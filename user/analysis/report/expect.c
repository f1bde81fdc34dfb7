// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Matches a run's output against a report. Lines are matched by their hashes,
 * in order, from all of the run's streams as a terminal would have mixed
 * them. Only the lines that are then still missing are looked at field by
 * field.
 */
#include "analysis/report/build_log.h"
#include "analysis/report/line_distance.h"
#include "analysis/report/paste.h"
#include "base/hash.h"
#include "base/util.h"

/* So many missing lines are each held against every line of the output. */
#define UNMATCHED_MAX 32

struct report_line {
	uint64_t hash; /* never zero */
	bool in_any_order;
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
	ARRAY(uint64_t) ordered; /* those of them that must come in order */
	struct report_line *table; /* all, by open addressing */
	size_t table_size;
	uint32_t *left; /* see times_left() */
	unsigned int streams;
	uint32_t *fallback; /* as in Knuth, Morris and Pratt's search */
	bool *missing;
	ARRAY(struct known_match) known;
	struct build_log log;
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
	uint64_t printed[STREAMS_MAX];
	uint32_t adjacent; /* the streams that have the ordered lines in a row */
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

/* How often @stream is yet to print the line. */
static uint32_t *times_left(const struct expectation *e,
			    const struct report_line *entry, enum stream stream)
{
	return &e->left[(entry - e->table) * e->streams + stream];
}

/* The first stream that is yet to print the line, or STREAMS_MAX. */
static enum stream stream_with(const struct expectation *e,
			       const struct report_line *entry)
{
	for (enum stream stream = 0; stream < e->streams; stream++)
		if (*times_left(e, entry, stream))
			return stream;
	return STREAMS_MAX;
}

/* How many of the ordered lines are matched after one more line. */
static size_t advance(const struct expectation *e, size_t matched,
		      uint64_t hash)
{
	while (matched && (matched == e->ordered.count ||
			   e->ordered.items[matched] != hash))
		matched = e->fallback[matched - 1];
	return matched +
	       (e->ordered.count && e->ordered.items[matched] == hash);
}

static void free_index(struct expectation *e)
{
	array_free(&e->known);
	array_free(&e->hashes);
	array_free(&e->ordered);
	free(e->table);
	free(e->left);
	free(e->fallback);
	free(e->missing);
	*e = (struct expectation){ .fd = e->fd,
				   .noise = e->noise,
				   .log = e->log };
}

typedef ARRAY(uint64_t) shape_list;

DEFINE_ORDER(by_value, uint64_t, compare_numbers(*a, *b))

static int read_shapes(const struct expectation *e, const struct trial *run,
		       shape_list *shapes)
{
	for_each_output(stream, run) {
		struct lines lines CLEANUP_LINES =
			lines_open(run->output[stream]);
		struct line line;

		while (paste_next_line(e->noise, &lines, &line)) {
			uint64_t shape = line_shape(&line);

			if ((!shapes->count ||
			     shapes->items[shapes->count - 1] != shape) &&
			    array_append(shapes, shape))
				return -ENOMEM;
		}
		if (lines.error)
			return lines.error;
	}
	array_sort(shapes, by_value);
	return 0;
}

/* Only lines of one of the @shapes are ordered; without those, all are. */
static int read_lines(struct expectation *e, const shape_list *shapes)
{
	struct lines lines CLEANUP_LINES = lines_open(e->fd);
	struct line line;

	while (paste_next_line(e->noise, &lines, &line)) {
		uint64_t hash = line_hash(e, &line), shape = line_shape(&line);

		if (array_append(&e->hashes, hash) ||
		    ((!shapes || array_search(shapes, &shape, by_value)) &&
		     array_append(&e->ordered, hash)))
			return -ENOMEM;
	}
	return lines.error ?: e->hashes.count ? 0 : -ENODATA;
}

static int build_index(struct expectation *e)
{
	e->table_size = e->hashes.count * 3 / 2 + 1;
	e->table = calloc(e->table_size, sizeof(*e->table));
	e->left = calloc(e->table_size, e->streams * sizeof(*e->left));
	e->fallback = array_alloc(e->ordered.count, sizeof(*e->fallback));
	e->missing = calloc(e->hashes.count, sizeof(*e->missing));
	if (!e->table || !e->left || !e->fallback || !e->missing)
		return -ENOMEM;
	array_for_each(hash, &e->hashes)
		*look_up(e, *hash) = (struct report_line){ *hash, true };
	for (size_t i = 0; i < e->ordered.count; i++) {
		uint64_t hash = e->ordered.items[i];

		look_up(e, hash)->in_any_order = false;
		if (i)
			e->fallback[i] = advance(e, e->fallback[i - 1], hash);
	}
	return 0;
}

int expectation_refresh(struct expectation *e, const struct trial *native,
			bool unsteady)
{
	shape_list shapes CLEANUP_ARRAY = {};
	int ret = native && !unsteady ? read_shapes(e, native, &shapes) : 0;

	free_index(e);
	e->streams = STREAM_FILES + (native ? native->file_count : 0);
	ret = ret ?: read_lines(e, native ? &shapes : NULL);
	if (!ret && native)
		ret = build_log_read(&e->log, e->fd, e->noise, &native->tests);
	return ret ?: build_index(e);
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
	ret = new->fd < 0 ? new->fd : expectation_refresh(new, NULL, false);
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
	build_log_free(&e->log);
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

	while (paste_next_line(e->noise, &lines, &line)) {
		uint64_t hash = line_hash(e, &line);
		const struct report_line *entry = look_up(e, hash);

		++*times_left(e, entry, stream);
		m->printed[stream]++;
		if (!entry->in_any_order)
			matched = advance(e, matched, hash);
		if (matched == e->ordered.count && (matched || entry->hash))
			m->adjacent |= BIT(stream);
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
		*times_left(e, entry, stream) -= !entry->in_any_order;
	}
}

static int find_missing(struct matching *m)
{
	struct expectation *e = m->expected;
	struct lines lines[STREAMS_MAX] = {};
	int ret = 0;

	for_each_output(stream, m->run)
		lines[stream] = lines_open(m->run->output[stream]);
	for (size_t i = 0; i < e->hashes.count; i++) {
		const struct report_line *entry =
			look_up(e, e->hashes.items[i]);
		enum stream stream = stream_with(e, entry);

		e->missing[i] = stream == STREAMS_MAX;
		if (e->missing[i])
			m->missing++;
		else if (entry->in_any_order)
			--*times_left(e, entry, stream);
		else if (!m->adjacent)
			read_up_to(e, &lines[stream], stream, entry);
	}
	for_each_output(stream, m->run) {
		ret = ret ?: lines[stream].error;
		free(lines[stream].buffer);
	}
	return ret;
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

	if (!fields_compare(&unmatched->fields, &m->fields, m->expected->noise,
			    nearest->fields, &found) ||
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

static void describe(const struct matching *m,
		     const struct unmatched *unmatched, struct spot *spot)
{
	struct line pair[2] = { unmatched->fields.line, unmatched->printed };

	spot->stream = unmatched->stream;
	spot->line = pair[0].number;
	spot->has_text[0] = true;
	if (pair[1].text)
		spot_describe(spot, pair, unmatched->nearest.first,
			      m->run->number_size[spot->stream]);
	else
		line_excerpt(&pair[0], 0, &spot->excerpt[0]);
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
			describe(m, unmatched, &match->difference.first);
	}
	match->is_rounded |= nearest->is_rounded;
	array_free(&unmatched->fields.list);
	free((char *)unmatched->printed.text);
	free((char *)unmatched->fields.line.text);
}

/* With as many lines on each side, the whole stream has been pasted. */
static int pair_by_position(struct matching *m, enum stream stream)
{
	const struct expectation *e = m->expected;
	struct line expected, printed;
	struct lines report CLEANUP_LINES = lines_open(e->fd);
	struct lines out CLEANUP_LINES = lines_open(m->run->output[stream]);
	int ret = 0;

	for (size_t i = 0;
	     !ret && paste_next_line(e->noise, &report, &expected) &&
	     paste_next_line(e->noise, &out, &printed);
	     i++) {
		struct unmatched unmatched;

		if (e->hashes.items[i] == line_hash(e, &printed))
			continue;
		ret = unmatched_init(&unmatched, &expected);
		ret = ret ?: split_printed(m, stream, &printed);
		ret = ret ?: offer(m, &unmatched, stream);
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
	for_each_output(stream, m->run)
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
		if (e->table[i].hash &&
		    stream_with(e, &e->table[i]) == STREAMS_MAX)
			return true;
	return false;
}

/* For a run that has printed every line of the report. */
static enum match_grade grade_complete(const struct matching *m)
{
	size_t count = m->expected->hashes.count;
	uint64_t all = 0;

	for_each_output(stream, m->run) {
		all += m->printed[stream];
		if (stream != STREAM_ERR && m->adjacent & BIT(stream) &&
		    m->printed[stream] == count)
			return MATCH_WHOLE;
	}
	if (all == count)
		return MATCH_WHOLE;
	return m->adjacent ? MATCH_ADJACENT : MATCH_SCATTERED;
}

static int pair_missing(struct matching *m)
{
	const struct expectation *e = m->expected;
	size_t count = e->hashes.count;

	if (e->ordered.count < count && m->missing <= UNMATCHED_MAX)
		return pair_by_distance(m);
	for_each_output(stream, m->run)
		if (m->printed[stream] == count &&
		    (stream >= STREAM_FILES || !m->printed[STREAM_ERR]))
			return pair_by_position(m, stream);
	return pair_by_distance(m);
}

static int grade(struct matching *m, bool quickly)
{
	struct expectation *e = m->expected;
	struct match *match = m->match;
	int ret = 0;

	memset(e->left, 0, e->table_size * e->streams * sizeof(*e->left));
	for_each_output(stream, m->run)
		ret = ret ?: count_lines(m, stream);
	if (!ret && quickly && lacks_a_line(e))
		return 0;
	ret = ret ?: find_missing(m);
	if (!ret && !m->missing)
		match->grade = grade_complete(m);
	if (ret || !m->missing || quickly)
		return ret;
	ret = pair_missing(m);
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
	for_each_output(stream, run) {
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
	if (!ret && !match->grade)
		ret = build_log_match(&expectation->log, run, match);
	return ret   ?:
		       array_append(&expectation->known,
				    (struct known_match){ hash, *match });
}
