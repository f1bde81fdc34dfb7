/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_CORE_DAEMON_H
#define FPMODE_SUPERVISOR_CORE_DAEMON_H

#include "supervisor/supervisor.h"

/*
 * Put the calling process, which must have one thread, under a supervisor that
 * is a detached copy of it. The copy holds no descriptor but @keep_fd, if that
 * is above 2. It has the program's standard error while it gives a notice, and
 * never for long after the program has let go of that.
 */
int supervisor_start_daemon(const struct supervisor_options *options,
			    int keep_fd, struct error *error);

/* Why this process, or a new child of it, could not be seized. */
int supervisor_explain_refusal(int code, struct error *error);

#endif
