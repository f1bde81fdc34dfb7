// SPDX-License-Identifier: LGPL-2.1-or-later
/* The report of `fpmode trace`, for people. */
#include <inttypes.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/commands/trace/trace.h"
#include "cli/print/location.h"

#define NANS_SHOWN 3
#define CHANGE_FRAMES_SHOWN 4

const char *const coverage_names[] = {
	[COVERAGE_ALL] = "all",
	[COVERAGE_PARTLY] = "at-least",
	[COVERAGE_SAMPLED] = "sampled",
};

static const char *const event_titles[EVENT_COUNT] = {
	"INPUTS", "RESULTS", "INVALID", "DIVIDE", "OVERFLOW", "CONVERT",
};

static const char *object_name(const struct trace_object *object)
{
	return object ? basename(object->path) : "[generated code]";
}

static const char *function_name(const struct source_location *location,
				 size_t frame)
{
	const char *name = location->frames.items[frame].function;

	if (!name)
		name = location->symbol;
	return name ?: "?";
}

/* "a.c:12", or the address. It lasts until the next call. */
static const char *position_text(const struct source_frame *frame,
				 struct code_address at)
{
	static char text[PATH_MAX + 16];

	if (frame->file)
		snprintf(text, sizeof(text), "%s:%d", short_path(frame->file),
			 frame->line);
	else
		snprintf(text, sizeof(text), "%s0x%" PRIx64,
			 at.object ? "+" : "", at.address);
	return text;
}

static struct error list_kinds(const struct trace_row *row)
{
	struct error kinds = { "" };

	for (size_t i = 0; i < OPERATION_COUNT; i++)
		if (row->by_operation[i].operations)
			error_append(&kinds, "%s%s %" PRIu64,
				     *kinds.text ? ", " : "",
				     operation_labels[i],
				     row->by_operation[i].operations);
	return kinds;
}

/* Each call that inlined the line gets a row with only its position in it. */
static void put_row(struct text_table *table, const struct trace_row *row,
		    unsigned int events)
{
	table_cell(table, "%" PRIu64, row->total.operations);
	table_cell(table, "%s", coverage_names[row->coverage]);
	for_each_event(e)
		if (events & BIT(e))
			table_cell(table, "%" PRIu64, row->total.events[e]);
	for (size_t i = 0; i < row->source.frames.count; i++) {
		for (int n = 2 + __builtin_popcount(events); i && n; n--)
			table_cell(table, "%s", "");
		table_cell(table, "%s%s", i ? "  inlined at " : "",
			   position_text(&row->source.frames.items[i],
					 row->at));
		table_cell(table, "%s", function_name(&row->source, i));
		table_cell(table, "%s", i ? "" : object_name(row->at.object));
		table_cell(table, "%s", i ? "" : list_kinds(row).text);
	}
}

static void put_table(const struct trace_session *session, FILE *stream)
{
	static const char *const last_titles[] = { "LOCATION", "FUNCTION",
						   "OBJECT", "KINDS" };
	struct column columns[EVENT_COUNT + 7] = {
		{ "OPERATIONS", SCOLS_FL_RIGHT }, { "SEEN", 0 }
	};
	struct column *next = &columns[2];
	struct text_table table;

	for_each_event(e)
		if (session->options.events & BIT(e))
			*next++ = (struct column){ event_titles[e],
						   SCOLS_FL_RIGHT };
	for (size_t i = 0; i < ARRAY_SIZE(last_titles); i++)
		next++->title = last_titles[i];
	table = table_create(columns);
	array_for_each(row, &session->report.rows)
		put_row(&table, row, session->options.events);
	table_print(&table, stream);
}

static const char *frame_words(unsigned int frame, size_t inlining)
{
	if (inlining)
		return "inlined in";
	return frame ? "called from" : "at";
}

static void put_backtrace(struct trace_report *report,
			  const struct backtrace *backtrace, unsigned int most,
			  FILE *stream)
{
	bool in_main = false;

	for (unsigned int i = 0; !in_main && i < MIN(backtrace->count, most);
	     i++) {
		struct code_address at = backtrace->frames[i];
		const char *object = object_name(NULL);
		struct source_location location;

		if (at.object)
			object = short_path(at.object->path);
		must_succeed(
			trace_report_frame(report, backtrace, i, &location));
		for (size_t n = 0; n < location.frames.count; n++) {
			print_line(stream, "    %s %s (%s) in %s",
				   frame_words(i, n),
				   function_name(&location, n),
				   position_text(&location.frames.items[n], at),
				   object);
			in_main |= !strcmp(function_name(&location, n), "main");
		}
		source_location_free(&location);
	}
}

/* To whole settings, though only a bit of one may have changed. */
static uint32_t widen(uint32_t mask, enum fp_register r)
{
	for_each_setting(id) {
		const struct setting *setting = &setting_table[id];

		if (mask & setting->mask[r] &&
		    (setting->syntax == SYNTAX_CHOICE ||
		     setting->syntax == SYNTAX_SET))
			mask |= setting->mask[r];
	}
	return mask;
}

char *change_options(const struct mode_change *change)
{
	struct register_change made =
		fp_state_difference(&change->before, &change->after);
	struct mode mode;

	for_each_register(r) {
		made.mask[r] = widen(made.mask[r], r);
		made.value[r] = change->after.control[r] & made.mask[r];
	}
	mode_from_change(&mode, &made, HOST_ARCH);
	/* A whole register says what did not change, too. */
	for_each_register(r)
		if (mode_names(&mode, SETTING_X87_CW + r))
			mode.value[SETTING_X87_CW + r] =
				change->after.control[r];
	return must(mode_format(&mode));
}

static void put_change(struct trace_session *session,
		       const struct mode_change *change, FILE *stream)
{
	char *options CLEANUP_FREE = change_options(change);
	struct error text = { "" };

	for_each_register(r)
		if (change->before.control[r] != change->after.control[r])
			error_append(&text, ", %s 0x%04x -> 0x%04x",
				     register_table[r].title,
				     change->before.control[r],
				     change->after.control[r]);
	if (change->count > 1)
		error_append(&text, ", %" PRIu64 " times", change->count);
	if (change->pid != session->pid)
		error_append(&text, ", in process %d", change->pid);
	fputc('\n', stream);
	print_line(stream, "Mode changed%s: %s%s",
		   change->in_constructor ? " by a library's constructor" : "",
		   options, text.text);
	if (!change->backtrace.count)
		print_line(
			stream,
			"    by generated or unwatched code, or by a jump out of a signal handler");
	put_backtrace(&session->report, &change->backtrace, CHANGE_FRAMES_SHOWN,
		      stream);
}

void print_trace(struct trace_session *session, FILE *stream)
{
	const struct trace_log *log = &session->log;

	if (session->report.rows.count)
		put_table(session, stream);
	else if (session->options.events == EVENTS_SUBNORMAL)
		fputs("No subnormal operation was seen.\n", stream);
	else
		fputs("No events were seen.\n", stream);
	for (size_t i = 0; i < MIN(log->nans.count, NANS_SHOWN); i++) {
		const struct trace_nan *nan = &log->nans.items[i];

		fprintf(stream, "\n%s NaN, made by %s:\n",
			i ? "A later place's first" : "First",
			operation_labels[nan->operation]);
		put_backtrace(&session->report, &nan->backtrace, BACKTRACE_MAX,
			      stream);
	}
	array_for_each(change, &log->changes)
		if (change->count)
			put_change(session, change, stream);
	if (session->notes.count)
		fputc('\n', stream);
	array_for_each(note, &session->notes)
		print_line(stream, "Note: %s.", *note);
}
