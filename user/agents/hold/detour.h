/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_HOLD_DETOUR_H
#define FPMODE_AGENTS_HOLD_DETOUR_H

#include "supervisor/task.h"

/*
 * The task is at a breakpoint on a write of MXCSR or FPCR. Replace that with a
 * jump to code that writes all but the @pinned bits. -ENOSPC if no free page is
 * in reach, and -EOPNOTSUPP for a form of the instruction that is not known.
 */
int detour_install(struct task *task, uint32_t pinned);

/* Whether @code starts with the opcode of a detour's own write. */
bool detour_ends_with(const uint8_t *code, size_t size);

#endif
