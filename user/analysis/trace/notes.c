// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a trace has not seen, in words. */
#include <elf.h>

#include "base/util.h"
#include "binary/elf/traits.h"
#include "analysis/trace/session.h"

/* It lasts until the next call. */
static const char *exception_words(uint32_t exceptions)
{
	static const struct {
		uint32_t exceptions;
		const char *words;
	} kinds[] = {
		{ EXCEPTION_DENORMAL | EXCEPTION_UNDERFLOW, "subnormals" },
		{ EXCEPTION_INVALID, "invalid operations" },
		{ EXCEPTION_DIVIDE, "divisions by zero" },
		{ EXCEPTION_OVERFLOW, "overflows" },
	};
	static struct error list;

	*list.text = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!(exceptions & kinds[i].exceptions))
			continue;
		exceptions &= ~kinds[i].exceptions;
		if (*list.text)
			error_append(&list, exceptions ? ", " : " and ");
		error_append(&list, "%s", kinds[i].words);
	}
	return list.text;
}

static bool moved_to_x87(const struct trace_session *session)
{
	const struct plan *plan = session->options.plan;

	return plan && plan->arithmetic.of[SETTING_X87];
}

static void note_flags(struct trace_session *session,
		       const struct trace_log *log)
{
	if (HOST_ARCH == ARCH_ARM64)
		trace_note(
			session,
			"AArch64 seldom has traps, so this is a sample of short runs of instructions, which misses most rare events");
	if (HOST_ARCH == ARCH_ARM64 && log->flagged)
		trace_note(session,
			   "the cumulative flags show that there were %s",
			   exception_words(log->flagged));
	else if (log->flagged && moved_to_x87(session))
		trace_note(
			session,
			"the x87's flags show that there were %s; arithmetic that was moved to the x87 is only sampled, which misses rare events",
			exception_words(log->flagged));
	else if (log->flagged)
		trace_note(
			session,
			"the x87's flags show that there were %s; its instructions cannot safely trap, so they were watched only at their first executions and in samples",
			exception_words(log->flagged));
}

/* Whether --count would be accepted, and would reach all the dense instructions. */
static bool could_count(const struct trace_session *session)
{
	const struct trace_options *options = &session->options;
	const struct trace_object *checked = NULL;
	struct program_traits traits;

	if (options->attached || options->count ||
	    (options->plan && plan_changes_arithmetic(options->plan)))
		return false;
	array_for_each(insn, &session->log.insns) {
		const struct trace_object *object = (*insn)->at.object;

		if (!(*insn)->sampled || (object && object == checked))
			continue;
		if (!object)
			return false;
		program_traits_read(&traits, object->path, object->path);
		if (traits.machine == EM_386)
			return false;
		checked = object;
	}
	return true;
}

void trace_note_coverage(struct trace_session *session)
{
	const struct trace_log *log = &session->log;
	uint32_t unasked =
		log->raised & ~exceptions_of_events(session->options.events) &
		(EXCEPTION_INVALID | EXCEPTION_DIVIDE | EXCEPTION_OVERFLOW);
	const struct trace_options *options = &session->options;
	uint32_t sampled = log->sampled, masked = log->masked & ~sampled;
	bool can_count = sampled & EXCEPTION_UNDERFLOW && could_count(session);

	if (options->count && !log->uncounted) {
		sampled &= ~exceptions_of_events(EVENTS_SUBNORMAL);
		masked &= ~exceptions_of_events(EVENTS_SUBNORMAL);
	}
	/* The notes so far are of code that was out of reach. */
	if (session->notes.count || (log->flagged && moved_to_x87(session)))
		session->report.missed = options->events;
	for_each_event(e)
		if (exceptions_of_events(BIT(e)) & (sampled | masked))
			session->report.missed_by_traps |= BIT(e) &
							   options->events;
	if (sampled)
		trace_note(
			session,
			"%s were too dense to see them all, so they were sampled, and rare ones in their midst may be missing%s",
			exception_words(sampled),
			can_count ? "; --count gives exact numbers" : "");
	if (masked)
		trace_note(
			session,
			"the program kept turning the traps off by loading MXCSR, so rare %s may be missing",
			exception_words(masked));
	note_flags(session, log);
	session->complete = !session->notes.count;
	if (log->changes_missed)
		trace_note(
			session,
			"some functions set the mode too often to watch every time, so a change may be missing");
	if (unasked)
		trace_note(session,
			   "there were also %s; --events=all finds them",
			   exception_words(unasked));
}
