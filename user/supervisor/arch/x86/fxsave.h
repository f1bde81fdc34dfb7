/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_ARCH_X86_FXSAVE_H
#define FPMODE_SUPERVISOR_ARCH_X86_FXSAVE_H

/* x86's registers, as ptrace and signal frames have them. */
#include "supervisor/task.h"

#define X87_ERROR_SUMMARY 0x8080 /* in the status word */

/* The start of an FXSAVE image. */
struct fx_control {
	uint16_t cw;
	uint16_t sw;
	uint8_t tags; /* a bit for each x87 register in use */
	uint8_t reserved;
	uint16_t opcode;
	uint64_t instruction, operand; /* of the last x87 instruction */
	uint32_t mxcsr;
	uint32_t mxcsr_mask;
};

/* All of it: what ptrace gives, and the start of a frame's floating-point part. */
struct fxsave {
	struct fx_control control;
	uint32_t x87[32];
	uint8_t vectors[256];
	uint8_t reserved[96];
};

_Static_assert(sizeof(struct fxsave) == 512, "the processor's layout");

static inline struct fp_state fx_state(const struct fx_control *fx)
{
	return (struct fp_state){
		.control = { fx->cw, fx->mxcsr & ~EXCEPTION_ALL },
		.raised = (fx->sw | fx->mxcsr) & EXCEPTION_ALL,
	};
}

void fx_change(struct fx_control *fx, const struct register_change *change);

/* Of a stopped task, be it a 32-bit one. After a failure @image is all zero. */
int fxsave_get(const struct task *task, struct fxsave *image);
int fxsave_set(const struct task *task, const struct fxsave *image);

#endif
