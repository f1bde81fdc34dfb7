/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_DEBUGGER_H
#define FPMODE_SUPERVISOR_DEBUG_DEBUGGER_H

/*
 * The supervisor as gdb's server: what the core tells it. It is no agent, since it
 * may come to any process at any time, and decides whether a task goes on at all.
 * Every stop is first served as it would be without it.
 */
#include "base/error.h"
#include "supervisor/task.h"

/* Why no program can be debugged on this machine, or NULL. */
extern const char *const debugger_obstacle;

/*
 * Serve the gdb at the other end of the stream @fd, which is then the debugger's
 * to close. It is sent a "+" once the process of @task has stopped; a launcher first
 * executes PROG. @client is a process that shares gdb's terminal.
 */
int debugger_attach(struct task *task, int fd, pid_t client,
		    struct error *error);

/* Answer what has been asked, and tell of stops. No stop may be in service. */
void debuggers_serve(struct supervisor *supervisor);
void debuggers_end(struct supervisor *supervisor);

/* Like agent_ops.signal. One comes before all agents, and the other after. */
int debuggers_take_signal(struct task *task, const siginfo_t *info);
int debugger_stop_for_signal(struct task *task, const siginfo_t *info);

/* The rest is only for a task that has task.debugged. */

/* It has hit a breakpoint. True if gdb has one there. */
bool debugger_takes_hit(struct task *task);

/* It is about to go on. True if it must not: it is held, or has stopped anew. */
bool debugger_keeps(struct task *task);

void debugger_note_spawn(struct task *parent, struct task *child);
void debugger_note_exec(struct task *task);
/* It has ended, or is no longer traced. */
void debugger_forget(struct task *task);

#endif
