/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_FPU_H
#define FPMODE_FPU_H

/* What each architecture provides. */

#include <linux/sched.h>

#include "registers.h"

/* The control registers after an exec. */
extern const u32 fpmode_fpu_defaults[FPMODE_REGISTERS];

/* The control bits that this processor has. */
extern u32 fpmode_fpu_writable[FPMODE_REGISTERS];

/* @on_return is what fpmode_fpu_notify_on_return() asks for. */
int fpmode_fpu_init(void (*on_return)(void));
void fpmode_fpu_exit(void);

/*
 * The current task's user-mode registers, wherever they are kept at the
 * moment. Interrupts are off. An interrupt handler must first ask whether it
 * has caught the kernel in the middle of moving them.
 */
bool fpmode_fpu_in_transit(void);
void fpmode_fpu_read_current(struct fpmode_state *state);
void fpmode_fpu_change_current(const struct fpmode_change *change);

/* In a virtual CPU's ioctl. KVM's preempt notifier is the one sign of that. */
static inline bool fpmode_fpu_hosts_guest(const struct task_struct *task)
{
#ifdef CONFIG_PREEMPT_NOTIFIERS
	return !hlist_empty(&task->preempt_notifiers);
#else
	return false;
#endif
}

/*
 * The registers of a task that is on no CPU. A reader may find out afterwards
 * whether that held; a writer must keep the task from running.
 */
void fpmode_fpu_read_saved(struct task_struct *task,
			   struct fpmode_state *state);
void fpmode_fpu_change_saved(struct task_struct *task,
			     const struct fpmode_change *change);

/* Whether @task, which is asleep, fell asleep while it was rewriting them. */
bool fpmode_fpu_is_half_restored(struct task_struct *task);

/* A word, at a multiple of 8, that is in each of the task's signal frames. */
u32 fpmode_fpu_frame_magic(struct task_struct *task);
unsigned long fpmode_fpu_thread_pointer(struct task_struct *task);

#ifdef CONFIG_X86_64
#define FPMODE_FPU_RESETS_FOR_HANDLER true
#define FPMODE_FPU_HIDDEN_BY_GUEST false
#define FPMODE_FPU_NOTIFIES_ON_RETURN true

/*
 * Whether this CPU calls on_return() when it next returns to user mode.
 * Interrupts are off. KVM edits the same list with them on, so an interrupt
 * handler must not call this for a task that hosts a guest.
 */
void fpmode_fpu_notify_on_return(bool notify);
#else
#define FPMODE_FPU_RESETS_FOR_HANDLER false
#define FPMODE_FPU_NOTIFIES_ON_RETURN false

/* KVM binds a guest's registers to the CPU as though they were the task's. */
#define FPMODE_FPU_HIDDEN_BY_GUEST true

static inline void fpmode_fpu_notify_on_return(bool notify)
{
}
#endif

#endif
