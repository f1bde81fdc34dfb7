/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_X86_VIEW_H
#define FPMODE_SUPERVISOR_DEBUG_X86_VIEW_H

#include "supervisor/arch/x86/fxsave.h"
#include "supervisor/debug/session.h"

#define XSAVE_MAX 12288
#define X87_REGISTER_STRIDE 16

/* The parts of an XSAVE image, by their numbers. */
enum xsave_part {
	PART_X87,
	PART_SSE,
	PART_YMM_HIGH,
	PART_MASKS = 5,
	PART_ZMM_HIGH,
	PART_ZMM_MORE,
};

/* All of a thread's registers. */
struct cpu_state {
	struct user_regs_struct regs;
	size_t xsave_size;
	union {
		struct fxsave fpu;
		uint8_t xsave[XSAVE_MAX];
	};
};

bool xsave_has(enum xsave_part part);
/* The start of that part, which is then no longer in its initial state if @writes. */
uint8_t *xsave_part(struct cpu_state *state, enum xsave_part part, bool writes);

/* What gdb sees and has changed. NULL unless the thread is stopped. */
struct cpu_state *view_get(struct debugged *thread, bool writes);

#endif
