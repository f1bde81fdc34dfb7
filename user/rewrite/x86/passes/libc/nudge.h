/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_LIBC_NUDGE_H
#define FPMODE_REWRITE_X86_PASSES_LIBC_NUDGE_H

#include "rewrite/x86/passes/libc/routine.h"

/*
 * What a caller leaves in THREAD_MATHS_CALL, so that --only, --skip and bisect can
 * choose among calls. While the function runs, the word has the address of its frame.
 */
enum maths_call {
	CALL_UNMARKED, /* through a pointer: the function's own site decides */
	CALL_NUDGED,
	CALL_SPARED,
};

bool is_nudged(const char *name);

#endif
