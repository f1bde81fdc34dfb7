/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_ARCH_ARCH_H
#define FPMODE_SUPERVISOR_ARCH_ARCH_H

/* What the core needs to know of an architecture, besides abi.h. */
#include "supervisor/arch/abi.h"
#include "supervisor/signals/frames.h"

/* Whether the task runs 32-bit code. */
bool arch_is_compat(const struct task *task);

/* Called just before the task is interrupted. */
void arch_prepare_interrupt(struct task *task);

/* Whether the interruption found it asleep in a system call. */
bool arch_was_asleep(const struct task *task);

/* Whether a system call has just failed with EINTR, and can be made again. */
bool arch_interrupted_call(struct task *task, struct user_regs_struct *regs,
			   struct system_call *call);

/* Have it start again, unless a handler runs first. */
void arch_restart_call(const struct task *task, struct user_regs_struct *regs,
		       const struct system_call *call);

/* The system call that it is in, as struct system_call numbers it. */
long arch_call_number(const struct task *task,
		      const struct user_regs_struct *regs);

/* Of each field of the struct timespec that this call takes. */
size_t arch_time_size(const struct task *task);

long arch_call_result(const struct task *task,
		      const struct user_regs_struct *regs);
void arch_set_call_result(struct user_regs_struct *regs, long result);

/* The instruction that makes a system call: SYSCALL_SIZE bytes. */
const char *arch_call_instruction(const struct task *task);

/* Prepare @regs for that instruction to make @call. */
void arch_load_call(const struct task *task, struct user_regs_struct *regs,
		    const struct system_call *call);

/* At the entry of a system call: make it @call instead. */
int arch_replace_call(const struct task *task, const struct system_call *call);

/* Given the registers at a call's entry: have the program make it again. */
void arch_rewind_call(struct user_regs_struct *regs);

/* A signal frame's floating-point part has this word at a fixed alignment. */
extern const struct frame_mark {
	uint32_t magic;
	unsigned int offset;
	unsigned int alignment;
} arch_frame_mark;

/* False unless a frame seems to have that part at @fp_image. */
bool arch_find_frame(const struct task *task, uint64_t fp_image,
		     struct signal_frame *frame);

/* False unless one seems to have its struct sigcontext at @context. */
bool arch_read_frame(const struct task *task, uint64_t context,
		     struct signal_frame *frame);

/* Only for a frame that is proved live. */
void arch_change_frame(const struct task *task,
		       const struct signal_frame *frame,
		       const struct register_change *change);

/*
 * Where that context is: at a handler's first instruction; if @call is at the
 * code that handlers return to; at the entry of a sigreturn. Otherwise zero.
 */
uint64_t arch_context_at_handler(const struct task *task);
uint64_t arch_context_at_return(const struct task *task,
				const struct call_frame *call);
uint64_t arch_context_of_sigreturn(const struct task *task, uint64_t number,
				   uint64_t sp);

/* Where unwinding starts, and where it goes on after a signal frame. */
int arch_innermost_call(const struct task *task, struct call_frame *call);
int arch_interrupted_call_frame(const struct task *task,
				const struct signal_frame *frame,
				struct call_frame *call);

/* A return address without its signature. */
uint64_t arch_code_address(const struct task *task, uint64_t address);

#endif
