/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SIGNALS_FRAMES_H
#define FPMODE_SUPERVISOR_SIGNALS_FRAMES_H

#include "supervisor/signals/unwinder.h"

/* What looks like a signal frame. It need not be live. */
struct signal_frame {
	uint64_t context; /* the address of its struct sigcontext */
	uint64_t fp_image; /* and of its floating-point part */
	uint64_t interrupted_sp;
	uint64_t alternate_start,
		alternate_size; /* the thread's signal stack */
	struct fp_state state;
};

static inline bool is_on_signal_stack(const struct signal_frame *frame,
				      uint64_t address)
{
	return address - frame->alternate_start < frame->alternate_size;
}

/* frames.c */

/*
 * Make @change in what the task's signal handlers will return to. A frame that
 * cannot be proved live or dead is left to frames_change_on_return().
 */
void frames_change(struct task *task, struct unwinder *unwinder,
		   const struct register_change *change);

/* If the task is in handlers, give the registers that they will return to. */
void frames_read_outermost(const struct task *task, struct unwinder *unwinder,
			   struct fp_state *state);

/* sigreturn.c */

/* Make @change in @frame if the task returns through it. The innermost last. */
void frames_change_on_return(struct task *task,
			     const struct signal_frame *frame,
			     const struct register_change *change);

/* A new process has a copy of its parent's stack. Zero or -ENOMEM. */
int frames_inherit(struct task *child, const struct task *parent);

/* At the first instruction of a handler. */
void frames_enter_handler(struct task *task);

/* There too: have @change in its frame, but only until the handler returns. */
void frames_change_until_return(struct task *task,
				const struct register_change *change);

/* Add @change to what each of those returns will bring. */
void frames_amend_returns(struct task *task,
			  const struct register_change *change);

/* At the entry of system call @number, as the task's own table has it. */
void frames_serve_call(struct task *task, uint64_t number, uint64_t sp);

/* Whether a return that is not caught could undo a `set`. */
bool frames_may_undo_policy(const struct task *task);

#endif
