/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_DEBUG_H
#define FPMODE_CONTROL_DEBUG_H

/*
 * Stopping a program for gdb. Each call gives a stream on which its supervisor
 * serves gdb's remote protocol, or a negative errno.
 */
#include "control/launch.h"

/*
 * Start it as a child, up to its first instruction. It ends with the stream, unless
 * gdb has detached. @launch has been prepared, and has its agents.
 */
int debug_launch(struct launch *launch, struct error *error);

/* Stop a process that is supervised already. It runs on when the stream ends. */
int debug_attach(pid_t pid, struct error *error);

#endif
