// SPDX-License-Identifier: LGPL-2.1-or-later
/* Adds up a trace's log by line, function or object. */
#include "analysis/trace/report.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/order.h"
#include "base/util.h"
#include "isa/x86.h"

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

/* NULL without memory. */
static struct opened_source *opened_for(struct trace_report *report,
					const struct trace_object *object)
{
	struct opened_source *new;

	array_for_each(known, &report->sources)
		if (known->object == object)
			return known;
	new = array_push(&report->sources);
	if (new)
		*new = (struct opened_source){ .object = object,
					       .source = open_source(object) };
	return new;
}

static int locate(struct trace_report *report, struct code_address at,
		  struct source_location *location)
{
	struct opened_source *opened;

	if (!at.object)
		return source_locate(NULL, at.address, location);
	opened = opened_for(report, at.object);
	return opened ? source_locate(opened->source, at.address, location) :
			-ENOMEM;
}

/* The function that holds @at, by the file's unwind tables; or an empty one. */
static struct function function_at(struct trace_report *report,
				   struct code_address at)
{
	struct opened_source *opened =
		at.object ? opened_for(report, at.object) : NULL;

	if (opened && !opened->has_tried_binary) {
		opened->has_tried_binary = true;
		if (!binary_open_fd(&opened->binary, at.object->fd,
				    at.object->path, NULL))
			opened->functions.binary = opened->binary;
	}
	if (!opened || !opened->functions.binary)
		return (struct function){};
	return function_around(&opened->functions, at.address);
}

static bool find_function(struct trace_report *report, struct trace_row *row)
{
	struct function function;

	if (row->source.symbol) {
		/* A JIT recompiles, so its addresses say little. */
		if (row->at.object)
			row->start = row->at.address - row->source.offset;
		return true;
	}
	function = function_at(report, row->at);
	row->start = function.address;
	return function.size;
}

/* Whether the function that holds @at may compute on the x87. */
static bool is_beside_x87(struct trace_report *report, struct code_address at)
{
	struct function function = function_at(report, at);
	struct opened_source *opened;
	ZydisDecodedInstruction decoded;
	const uint8_t *code;

	if (!function.size)
		return true;
	opened = opened_for(report, at.object);
	if (opened->without_x87 == function.address)
		return false;
	code = binary_bytes(opened->binary, function.address, function.size);
	for (size_t done = 0; done < function.size; done += decoded.length)
		if (!code ||
		    !x86_decode(code + done, function.size - done,
				opened->binary->header.e_machine == EM_386,
				&decoded) ||
		    (x86_is_x87(&decoded) && x86_operation(&decoded)))
			return true;
	opened->without_x87 = function.address;
	return false;
}

/* Keep the name of the function that the others were inlined in, and no line. */
static void keep_function(struct source_location *location)
{
	struct source_frame *frames = location->frames.items;
	char *outermost = frames[location->frames.count - 1].function;

	frames[location->frames.count - 1].function = NULL;
	array_for_each(frame, &location->frames) {
		free(frame->function);
		free(frame->file);
	}
	*frames = (struct source_frame){ .function = outermost };
	location->frames.count = 1;
}

/* Decide what the row of one instruction is a part of. */
static int place_row(struct trace_report *report, struct trace_row *row)
{
	enum grouping by = report->by;

	row->kind = by;
	if (by == BY_OBJECT)
		return source_locate(NULL, 0, &row->source);
	if (locate(report, row->at, &row->source) ||
	    (!row->at.object && name_generated(report, row)))
		return -ENOMEM;
	if (by == BY_LINE_OR_ADDRESS)
		by = row->source.frames.items->file || !row->at.object ?
			     BY_LINE :
			     BY_ADDRESS;
	if (by == BY_LINE && row->source.frames.items->file) {
		row->kind = BY_LINE;
	} else if (by != BY_ADDRESS && find_function(report, row)) {
		row->kind = BY_FUNCTION;
		keep_function(&row->source);
	} else {
		row->kind = BY_ADDRESS;
		row->start = row->at.address;
	}
	return 0;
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

/*
 * What was missed may be of a kind that the row has none of, or on another of its
 * instructions. A counted function has counters throughout, but an object may not.
 */
static enum coverage coverage_of(struct trace_report *report,
				 const struct trace_log *log,
				 const struct trace_insn *insn)
{
	bool is_object = report->by == BY_OBJECT;
	unsigned int missed = report->missed_by_traps;

	if (insn->counted && !is_object)
		missed &= ~EVENTS_SUBNORMAL;
	if (insn->sampled)
		return COVERAGE_SAMPLED;
	if (insn->by_flags || missed || report->missed ||
	    (log->flagged && (is_object || is_beside_x87(report, insn->at))))
		return COVERAGE_PARTLY;
	return COVERAGE_ALL;
}

static const char *object_path(const struct trace_row *row)
{
	return row->at.object ? row->at.object->path : "";
}

/* Lines are one if the calls that inlined them are too. */
static int compare_places(const struct trace_row *a, const struct trace_row *b)
{
	int order = strcmp(object_path(a), object_path(b)) ?:
			    BY(kind)			   ?:
							     BY(start);

	if (order || a->kind == BY_LINE)
		return order ?: source_location_compare(&a->source, &b->source);
	return strcmp(a->source.symbol ?: "", b->source.symbol ?: "");
}

DEFINE_ORDER(by_place, struct trace_row,
	     compare_places(a, b)	   ?:
		     -BY(total.operations) ?:
					     BY(at.address))
DEFINE_ORDER(by_density, struct trace_row,
	     -BY(total.operations) ?: compare_places(a, b))

static void add_row(struct trace_row *sum, const struct trace_row *row)
{
	add_counts(&sum->total, &row->total);
	for (size_t n = 0; n < OPERATION_COUNT; n++)
		add_counts(&sum->by_operation[n], &row->by_operation[n]);
	sum->coverage = MAX(sum->coverage, row->coverage);
}

static void merge_rows(struct trace_report *report)
{
	struct trace_row *last = report->rows.items;

	array_sort(&report->rows, by_place);
	for (size_t i = 1; i < report->rows.count; i++) {
		struct trace_row *row = &report->rows.items[i];

		if (compare_places(last, row)) {
			*++last = *row;
			continue;
		}
		add_row(last, row);
		source_location_free(&row->source);
	}
	report->rows.count = last - report->rows.items + 1;
	array_sort(&report->rows, by_density);
}

int trace_report_build(struct trace_report *report, const struct trace_log *log)
{
	if (report->missed || report->missed_by_traps || log->flagged)
		report->total.coverage = COVERAGE_PARTLY;
	array_for_each(each, &log->insns) {
		const struct trace_insn *insn = *each;
		struct trace_row *row;

		if (!insn->counts.operations)
			continue;
		row = array_push(&report->rows);
		if (!row)
			return -ENOMEM;
		row->at = insn->at;
		row->total = row->by_operation[insn->operation] = insn->counts;
		row->coverage = coverage_of(report, log, insn);
		row->pid = insn->pid;
		if (place_row(report, row))
			return -ENOMEM;
		add_row(&report->total, row);
	}
	if (report->rows.count)
		merge_rows(report);
	return 0;
}

void trace_report_free(struct trace_report *report)
{
	array_for_each(row, &report->rows)
		source_location_free(&row->source);
	array_for_each(opened, &report->sources) {
		source_close(opened->source);
		array_free(&opened->functions.list);
		if (opened->binary)
			binary_close(opened->binary);
	}
	array_for_each(generated, &report->generated) {
		text_list_free(&generated->names);
		spans_free(&generated->code);
	}
	array_free(&report->generated);
	array_free(&report->rows);
	array_free(&report->sources);
}
