/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_COMMANDS_TRACE_TRACE_H
#define FPMODE_CLI_COMMANDS_TRACE_TRACE_H

#include "analysis/trace/session.h"

extern const char *const coverage_names[];

/* table.c: the total, and the first @top rows. */
void print_trace_table(const struct trace_session *session, size_t top,
		       FILE *stream);

/* names.c. "a.c:12", or the address; it lasts until the next call. */
const char *position_text(const struct source_frame *frame,
			  struct code_address at);
/* NULL if it has no name. */
const char *function_name(const struct source_location *location, size_t frame);
#define GENERATED_CODE "[generated code]"

/* write_wrapped(), without the middle of any name that is too long for a line. */
void write_fitted(FILE *stream, const char *prefix, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The options that would make @change: "--flush". The caller frees them. */
char *change_options(const struct mode_change *change);

/* These give only the first @top rows. */
void print_trace(struct trace_session *session, size_t top, FILE *stream);
void print_trace_json(struct trace_session *session, size_t top, FILE *stream);

#endif
