// SPDX-License-Identifier: LGPL-2.1-or-later
/* Adds up a trace's log by source line. */
#include "analysis/trace/report.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/order.h"
#include "base/util.h"

static struct source *open_source(const struct trace_object *object)
{
	struct stat status;
	bool in_place = !stat(object->path, &status) &&
			file_is_unchanged(&status, &object->status);

	return source_open(object->fd, in_place ? object->path : NULL);
}

/* A line is "START SIZE NAME". */
static int add_generated(struct generated_code *generated, char *line)
{
	uint64_t start = strtoull(line, &line, 16);
	uint64_t size = strtoull(line, &line, 16);

	line += strspn(line, " ");
	if (text_list_add(&generated->names, "%.*s", (int)strcspn(line, "\r\n"),
			  line))
		return -ENOMEM;
	return spans_add(&generated->code, start, start + size,
			 generated->names.count - 1);
}

/* A JIT lists its functions there for perf. The last at an address is live. */
static int read_perf_map(struct generated_code *generated)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", generated->pid);
	if (lstat(path, &status) || !S_ISREG(status.st_mode) ||
	    (geteuid() && status.st_uid != geteuid()))
		return 0;
	for_each_line(reader, path, '\n')
		if (add_generated(generated, reader.line))
			return -ENOMEM;
	return 0;
}

static struct generated_code *generated_by(struct trace_report *report,
					   pid_t pid)
{
	struct generated_code *new;

	array_for_each(known, &report->generated)
		if (known->pid == pid)
			return known;
	new = array_push(&report->generated);
	if (!new)
		return NULL;
	new->pid = pid;
	return read_perf_map(new) ? NULL : new;
}

static int name_generated(struct trace_report *report, struct trace_row *row)
{
	struct generated_code *generated = generated_by(report, row->pid);
	const struct address_span *function;

	if (!generated)
		return -ENOMEM;
	function = spans_find(&generated->code, row->at.address);
	if (!function)
		return 0;
	row->source.offset = row->at.address - function->start;
	row->source.symbol = strdup(generated->names.items[function->item]);
	return row->source.symbol ? 0 : -ENOMEM;
}

static int locate(struct trace_report *report, struct code_address at,
		  struct source_location *location)
{
	struct opened_source *new;

	if (!at.object)
		return source_locate(NULL, at.address, location);
	array_for_each(known, &report->sources)
		if (known->object == at.object)
			return source_locate(known->source, at.address,
					     location);
	new = array_push(&report->sources);
	if (!new)
		return -ENOMEM;
	*new = (struct opened_source){ at.object, open_source(at.object) };
	return source_locate(new->source, at.address, location);
}

int trace_report_frame(struct trace_report *report,
		       const struct backtrace *backtrace, unsigned int index,
		       struct source_location *location)
{
	struct code_address at = backtrace->frames[index];

	/* A return address may belong to the next line or function. */
	at.address -= index > 0;
	return locate(report, at, location);
}

static void add_counts(struct event_counts *sum,
		       const struct event_counts *more)
{
	sum->operations += more->operations;
	for_each_event(e)
		sum->events[e] += more->events[e];
}

static enum coverage coverage_of(const struct trace_log *log,
				 const struct trace_insn *insn)
{
	unsigned int events = 0;

	for_each_event(e)
		if (insn->counts.events[e])
			events |= BIT(e);
	if (insn->counted)
		events &= ~EVENTS_SUBNORMAL;
	if (insn->sampled)
		return COVERAGE_SAMPLED;
	if (insn->by_flags ||
	    exceptions_of_events(events) & (log->sampled | log->masked))
		return COVERAGE_PARTLY;
	return COVERAGE_ALL;
}

static const char *object_path(const struct trace_row *row)
{
	return row->at.object ? row->at.object->path : "";
}

/* Rows are one if their lines are, with all the calls that inlined them. */
static int compare_lines(const void *first, const void *second)
{
	const struct trace_row *a = first, *b = second;
	int order = strcmp(object_path(a), object_path(b));

	order = order ?: source_location_compare(&a->source, &b->source);
	if (order || a->source.frames.items->file)
		return order;
	/* A JIT unrolls and recompiles, so its addresses say little. */
	if (!a->at.object && (a->source.symbol || b->source.symbol))
		return strcmp(a->source.symbol ?: "", b->source.symbol ?: "");
	return BY(at.address);
}

DEFINE_ORDER(compare_density, struct trace_row,
	     -BY(total.operations) ?: compare_lines(a, b))

static void merge_rows(struct trace_report *report)
{
	struct trace_row *last = report->rows.items;

	array_sort(&report->rows, compare_lines);
	for (size_t i = 1; i < report->rows.count; i++) {
		struct trace_row *row = &report->rows.items[i];

		if (compare_lines(last, row)) {
			*++last = *row;
			continue;
		}
		add_counts(&last->total, &row->total);
		for (size_t n = 0; n < OPERATION_COUNT; n++)
			add_counts(&last->by_operation[n],
				   &row->by_operation[n]);
		last->coverage = MAX(last->coverage, row->coverage);
		source_location_free(&row->source);
	}
	report->rows.count = last - report->rows.items + 1;
	array_sort(&report->rows, compare_density);
}

int trace_report_build(struct trace_report *report, const struct trace_log *log)
{
	*report = (struct trace_report){};
	array_for_each(each, &log->insns) {
		const struct trace_insn *insn = *each;
		struct trace_row *row;

		if (!insn->counts.operations)
			continue;
		row = array_push(&report->rows);
		if (!row || locate(report, insn->at, &row->source))
			return -ENOMEM;
		row->at = insn->at;
		row->total = row->by_operation[insn->operation] = insn->counts;
		row->coverage = coverage_of(log, insn);
		row->pid = insn->pid;
		if (!insn->at.object && name_generated(report, row))
			return -ENOMEM;
	}
	if (report->rows.count)
		merge_rows(report);
	return 0;
}

void trace_report_free(struct trace_report *report)
{
	array_for_each(row, &report->rows)
		source_location_free(&row->source);
	array_for_each(opened, &report->sources)
		source_close(opened->source);
	array_for_each(generated, &report->generated) {
		text_list_free(&generated->names);
		spans_free(&generated->code);
	}
	array_free(&report->generated);
	array_free(&report->rows);
	array_free(&report->sources);
}
