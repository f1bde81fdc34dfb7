/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_DEATH_H
#define FPMODE_SUPERVISOR_DEBUG_DEATH_H

/* What a program that a signal is about to end leaves for its user. */
#include "supervisor/task.h"

/* Like agent_ops.signal, for a signal that will be delivered. */
int death_prepare(struct task *task, const siginfo_t *info);

/* Give the notice for task->trap. This links a decoder and libdw's lines. */
void trap_report(struct task *task);

/* Each architecture has these. The first makes them what gdb would be shown. */
int registers_make_original(struct task *task);
/* The instruction that has raised the trap which the task has met at @pc. */
uint64_t trap_culprit(const struct task *task, uint64_t pc);

#endif
