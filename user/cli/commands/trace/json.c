// SPDX-License-Identifier: LGPL-2.1-or-later
/* The report of `fpmode trace`, for programs. */
#include "base/util.h"
#include "cli/command.h"
#include "cli/commands/trace/trace.h"
#include "cli/print/location.h"

static const char *const event_keys[EVENT_COUNT] = {
	"subnormal_inputs", "subnormal_results", "invalid",
	"divide",	    "overflow",		 "convert",
};

static json_t *with_counts(json_t *value, const struct event_counts *counts,
			   unsigned int events)
{
	json_put(value, "operations", json_integer(counts->operations));
	for_each_event(e)
		if (events & BIT(e))
			json_put(value, event_keys[e],
				 json_integer(counts->events[e]));
	return value;
}

static json_t *json_instruction(const struct source_location *location,
				struct code_address at)
{
	return json_location(location, at.object ? at.object->path : NULL,
			     at.address);
}

static json_t *with_totals(json_t *value, const struct trace_row *row,
			   unsigned int events)
{
	json_t *kinds = json_object();

	for (size_t i = 0; i < OPERATION_COUNT; i++)
		if (row->by_operation[i].operations)
			json_put(kinds, operation_labels[i],
				 with_counts(json_object(),
					     &row->by_operation[i], events));
	json_put(value, "seen", json_string(coverage_names[row->coverage]));
	json_put(with_counts(value, &row->total, events), "kinds", kinds);
	return value;
}

static json_t *json_row(const struct trace_session *session,
			const struct trace_row *row)
{
	json_t *value = json_instruction(&row->source, row->at);

	json_put(value, "pid", json_integer(row->pid));
	json_put(value, "share",
		 json_real((double)row->total.operations /
			   (double)session->report.total.total.operations));
	return with_totals(value, row, session->options.events);
}

static json_t *json_backtrace(struct trace_report *report,
			      const struct backtrace *backtrace)
{
	json_t *frames = json_array();

	for (unsigned int i = 0; i < backtrace->count; i++) {
		struct source_location location;

		must_succeed(
			trace_report_frame(report, backtrace, i, &location));
		json_add(frames,
			 json_instruction(&location, backtrace->frames[i]));
		source_location_free(&location);
	}
	return frames;
}

static json_t *json_nan(struct trace_report *report,
			const struct trace_nan *nan)
{
	return json_of(
		{ "kind", json_string(operation_labels[nan->operation]) },
		{ "pid", json_integer(nan->pid) },
		{ "backtrace", json_backtrace(report, &nan->backtrace) });
}

static json_t *json_change(struct trace_report *report,
			   const struct mode_change *change)
{
	return json_of({ "mode", json_take_text(change_options(change)) },
		       { "before", json_registers(&change->before) },
		       { "after", json_registers(&change->after) },
		       { "count", json_integer(change->count) },
		       { "pid", json_integer(change->pid) },
		       { "constructor", json_boolean(change->in_constructor) },
		       { "backtrace",
			 json_backtrace(report, &change->backtrace) });
}

void print_trace_json(struct trace_session *session, size_t top, FILE *stream)
{
	struct trace_report *report = &session->report;
	const struct trace_log *log = &session->log;
	json_t *places = json_array();
	json_t *nans = json_each(nan, &log->nans, json_nan(report, nan));
	json_t *changes = json_array();
	enum answer outcome = session->complete ? ANSWER_NOT_FOUND :
						  ANSWER_INCONCLUSIVE;

	for (size_t i = 0; i < MIN(top, report->rows.count); i++)
		json_add(places, json_row(session, &report->rows.items[i]));
	array_for_each(change, &log->changes)
		if (change->count)
			json_add(changes, json_change(report, change));
	array_for_each(note, &session->notes)
		caveat("%s", *note);
	if (json_array_size(places) || log->nans.count ||
	    json_array_size(changes))
		outcome = ANSWER_FOUND;
	json_print(json_of({ "pid", json_integer(session->pid) },
			   { "complete", json_boolean(session->complete) },
			   { "total", with_totals(json_object(), &report->total,
						  session->options.events) },
			   { "rows", json_integer(report->rows.count) },
			   { "places", places }, { "first_nans", nans },
			   { "mode_changes", changes },
			   { "notes", json_texts(&session->notes) }),
		   outcome, stream);
}
