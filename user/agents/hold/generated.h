/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_HOLD_GENERATED_H
#define FPMODE_AGENTS_HOLD_GENERATED_H

#include "agents/control_writes.h"

/* Whether the program has made code of its own that writes MXCSR or FPCR. */
bool generated_code_writes(const struct task *task, const struct watch *watch);

#endif
