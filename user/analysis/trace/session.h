/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRACE_SESSION_H
#define FPMODE_ANALYSIS_TRACE_SESSION_H

#include "agents/trace/agent.h"
#include "analysis/trace/report.h"
#include "control/launch.h"

/* One run of `fpmode trace`. Fill in the first group and zero the rest. */
struct trace_session {
	struct trace_options options;
	/* For a new program, its mode, arguments and back end. */
	struct launch launch;
	pid_t pid; /* given if options.attached is set; else filled in */
	unsigned int duration; /* seconds to stay attached; 0 for no limit */
	notice_fn *notice; /* hears of each notice as it comes */
	void (*on_attach)(void);

	struct trace_log log;
	struct trace_report report; /* the caller chooses its grouping */
	text_list notes; /* on what the numbers do not show */
	bool complete; /* every event that was asked for has been seen */
	bool failed; /* fpmode failed on the way, as a note says */
	bool is_misuse; /* the error is that the options do not go together */
	int status; /* how the program ended, as from waitpid() */
	bool nested; /* the program has started an fpmode of its own */
	bool lost_a_note; /* for lack of memory */
};

/*
 * Trace until the program ends or, if attached, until the time is up or a signal
 * comes; then make the report. Meanwhile this handles the process's signals.
 */
int trace_session_run(struct trace_session *session, struct error *error);
void trace_session_free(struct trace_session *session);

#define trace_note(session, ...)   \
	((session)->lost_a_note |= \
	 !!text_list_add(&(session)->notes, __VA_ARGS__))

/* Add the notes on what the trace may have missed, and tell the report. */
void trace_note_coverage(struct trace_session *session);

/* --hide-cpu changes no arithmetic, only which code runs. */
static inline bool plan_changes_arithmetic(const struct plan *plan)
{
	for_each_setting(id)
		if (id != SETTING_HIDE_CPU && plan->arithmetic.of[id])
			return true;
	return false;
}

#endif
