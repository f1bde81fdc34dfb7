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

#endif
