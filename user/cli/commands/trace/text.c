// SPDX-License-Identifier: LGPL-2.1-or-later
/* The report of `fpmode trace`, for people: the table, NaNs and changes of mode. */
#include <inttypes.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/commands/trace/trace.h"
#include "cli/print/location.h"

#define NANS_SHOWN 3
#define CHANGE_FRAMES_SHOWN 4

static const char *frame_words(unsigned int frame, size_t inlining)
{
	if (inlining)
		return "    inlined in ";
	return frame ? "    called from " : "    at ";
}

static void put_backtrace(struct trace_report *report,
			  const struct backtrace *backtrace, unsigned int most,
			  FILE *stream)
{
	bool in_main = false;

	for (unsigned int i = 0; !in_main && i < MIN(backtrace->count, most);
	     i++) {
		struct code_address at = backtrace->frames[i];
		const char *object = GENERATED_CODE;
		struct source_location location;

		if (at.object)
			object = basename(at.object->path);
		must_succeed(
			trace_report_frame(report, backtrace, i, &location));
		for (size_t n = 0; n < location.frames.count; n++) {
			const char *function = function_name(&location, n) ?:
									     "?";

			write_fitted(stream, frame_words(i, n), "%s (%s) in %s",
				     function,
				     position_text(&location.frames.items[n],
						   at),
				     object);
			in_main |= !strcmp(function, "main");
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
	const struct trace_object *object = change->backtrace.frames->object;
	const char *path = change->backtrace.count && object ? object->path :
							       NULL;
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
	write_fitted(stream, "", "Mode changed%s: %s%s",
		     change->in_constructor ? " by a library's constructor" :
					      "",
		     options, text.text);
	if (!change->backtrace.count)
		print_line(
			stream,
			"    by generated or unwatched code, or by a jump out of a signal handler");
	put_backtrace(&session->report, &change->backtrace, CHANGE_FRAMES_SHOWN,
		      stream);
	if (path && strchr(short_path(path), '/'))
		write_fitted(stream, "    file ", "%s", short_path(path));
}

void print_trace(struct trace_session *session, size_t top, FILE *stream)
{
	const struct trace_log *log = &session->log;

	if (session->report.rows.count)
		print_trace_table(session, top, stream);
	else
		fprintf(stream, "No %s seen%s.\n",
			session->options.events == EVENTS_SUBNORMAL ?
				"subnormal operation was" :
				"events were",
			session->complete ? "" :
					    ", but some may have been missed");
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
		write_fitted(stream, "Note: ", "%s.", *note);
}
