// SPDX-License-Identifier: LGPL-2.1-or-later
/* The total and the rows of `fpmode trace`, for people. */
#include <inttypes.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/commands/trace/trace.h"
#include "cli/print/location.h"

const char *const coverage_names[] = {
	[COVERAGE_ALL] = "all",
	[COVERAGE_PARTLY] = "at-least",
	[COVERAGE_SAMPLED] = "sampled",
};

static const char *const event_words[EVENT_COUNT] = {
	"inputs", "results", "invalid", "divide", "overflow", "convert",
};

/* The last column takes several lines, which wrap between names. */
struct layout {
	FILE *stream;
	const struct trace_row *total;
	int count_width, seen_width;
	char prefix[LINE_COLUMNS];
};

/* It lasts until the next call. */
static const char *cells(struct layout *layout, const char *share,
			 const char *count, const char *seen)
{
	snprintf(layout->prefix, sizeof(layout->prefix), "%6.6s %*s %-*s ",
		 share, layout->count_width, count, layout->seen_width, seen);
	return layout->prefix;
}

/* Rounding makes no share nothing, and none everything. */
static struct error share_text(uint64_t part, uint64_t whole)
{
	double percent = 100.0 * (double)part / (double)whole;
	struct error share;

	if (percent < 0.05)
		error_format(&share, "<0.1%%");
	else
		error_format(&share, "%.1f%%",
			     part < whole ? MIN(percent, 99.9) : 100);
	return share;
}

/* "inputs=13 results=14 in multiply=14". */
static struct error details_of(const struct trace_row *row)
{
	const char *separator = "";
	struct error details = { "" };

	for_each_event(e) {
		if (!row->total.events[e])
			continue;
		error_append(&details, "%s%s=%" PRIu64, separator,
			     event_words[e], row->total.events[e]);
		separator = " ";
	}
	separator = " in ";
	for (size_t i = 0; i < OPERATION_COUNT; i++) {
		if (!row->by_operation[i].operations)
			continue;
		error_append(&details, "%s%s=%" PRIu64, separator,
			     operation_labels[i],
			     row->by_operation[i].operations);
		separator = " ";
	}
	return details;
}

static void put_place(FILE *stream, const char *prefix,
		      const struct trace_row *row)
{
	const struct source_frame *frame = row->source.frames.items;
	const char *function = function_name(&row->source, 0);
	const char *path = row->at.object ? row->at.object->path :
					    GENERATED_CODE;
	char address[24] = "";

	if (row->kind == BY_ADDRESS && frame->file)
		snprintf(address, sizeof(address), "+0x%" PRIx64 " ",
			 row->start);
	if (row->kind == BY_OBJECT)
		write_fitted(stream, prefix, "%s", short_path(path));
	else if (row->kind == BY_FUNCTION && function)
		write_fitted(stream, prefix, "%s (%s)", function,
			     basename(path));
	else if (row->kind == BY_FUNCTION)
		write_fitted(stream, prefix, "function at +0x%" PRIx64 " (%s)",
			     row->start, basename(path));
	else
		write_fitted(stream, prefix, "%s%s%s%s (%s)", address,
			     position_text(frame, row->at),
			     function ? " in " : "", function ?: "",
			     basename(path));
}

static void put_row(struct layout *layout, const struct trace_row *row)
{
	const struct source_location *source = &row->source;
	char count[24], below[LINE_COLUMNS + 2];

	snprintf(below, sizeof(below), "%s  ", cells(layout, "", "", ""));
	snprintf(count, sizeof(count), "%" PRIu64, row->total.operations);
	put_place(layout->stream,
		  cells(layout,
			share_text(row->total.operations,
				   layout->total->total.operations)
				.text,
			count, coverage_names[row->coverage]),
		  row);
	for (size_t i = 1; i < source->frames.count; i++)
		write_fitted(layout->stream, below, "inlined at %s in %s",
			     position_text(&source->frames.items[i], row->at),
			     function_name(source, i) ?: "?");
	write_fitted(layout->stream, below, "%s", details_of(row).text);
}

static void put_total(const struct trace_session *session, FILE *stream)
{
	const struct trace_row *total = &session->report.total;
	uint64_t operations = total->total.operations;

	write_fitted(stream, "", "%s%" PRIu64 " operation%s with %s",
		     total->coverage == COVERAGE_ALL ? "" : "At least ",
		     operations, operations == 1 ? "" : "s",
		     session->options.events == EVENTS_SUBNORMAL ?
			     "subnormals" :
			     "events");
	write_fitted(stream, "  ", "%s", details_of(total).text);
	if (total->coverage == COVERAGE_SAMPLED)
		fputs("This is a sample, so the shares are of what was seen, not of what happened.\n",
		      stream);
}

void print_trace_table(const struct trace_session *session, size_t top,
		       FILE *stream)
{
	const struct trace_report *report = &session->report;
	uint64_t operations = report->total.total.operations, left = operations;
	struct layout layout = {
		.stream = stream,
		.total = &report->total,
		.count_width = MAX(snprintf(NULL, 0, "%" PRIu64, operations),
				   (int)strlen("OPERATIONS")),
		.seen_width =
			(int)strlen(report->total.coverage == COVERAGE_ALL ?
					    "SEEN" :
					    coverage_names[COVERAGE_PARTLY]),
	};

	put_total(session, stream);
	fprintf(stream, "\n%sPLACE\n",
		cells(&layout, "SHARE", "OPERATIONS", "SEEN"));
	for (size_t i = 0; i < MIN(top, report->rows.count); i++) {
		put_row(&layout, &report->rows.items[i]);
		left -= report->rows.items[i].total.operations;
	}
	if (left)
		write_fitted(
			stream, "",
			"%zu more row%s, with %s; --top=all shows every row.",
			report->rows.count - top,
			report->rows.count - top == 1 ? "" : "s",
			share_text(left, operations).text);
}
