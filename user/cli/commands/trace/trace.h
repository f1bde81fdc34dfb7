/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_COMMANDS_TRACE_TRACE_H
#define FPMODE_CLI_COMMANDS_TRACE_TRACE_H

#include "analysis/trace/session.h"

extern const char *const coverage_names[];

/* The options that would make @change: "--flush". The caller frees them. */
char *change_options(const struct mode_change *change);

void print_trace(struct trace_session *session, FILE *stream);
void print_trace_json(struct trace_session *session, FILE *stream);

#endif
