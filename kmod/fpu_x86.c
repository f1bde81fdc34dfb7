// SPDX-License-Identifier: GPL-2.0-only
/*
 * The x87 control word and MXCSR.
 *
 * A change may have to fill in a whole component of the saved image (xsave.c),
 * so it must never meet another writer. It is made in three situations only:
 *
 *  1. by the thread itself, on its return to user mode or in a probe. None of
 *     these places lies within the kernel's floating-point code;
 *  2. for a thread that is asleep, or has never run, and cannot start;
 *  3. for a thread in a virtual CPU's ioctl, at a switch, or in an interrupt
 *     that finds fpregs_lock() free.
 *
 * This is what Linux 6.1, 6.12 and 7.3 do to the image without that lock:
 *
 * Sigreturn	A 32-bit one copies the frame into the image, header last, and
 *		may sleep on a page fault meanwhile. That is the only sleep
 *		among these; fpmode_fpu_is_half_restored() takes it out of 2.
 *		A 64-bit one loads the registers under the lock.
 * Delivery	A 32-bit frame's x87 part is read from the image. The watch
 *		(watch.c) makes up for an old control word in it.
 * ptrace	The regsets read and write a stopped thread's image while
 *		JOBCTL_PTRACE_FROZEN is set, which 2 excludes under siglock.
 * Exec		fpstate_reset() points the thread at its built-in image, which
 *		is then filled under the lock. It does not sleep in between,
 *		and the exec probe writes every control bit afterwards.
 * Fork		The child's image is complete before the child can be found.
 * XFD		fpstate_realloc() sleeps only before and after it swaps images,
 *		under the lock and with the registers loaded. We keep no
 *		pointer to an image.
 * KVM		fpu_swap_kvm_fpstate() takes the lock. What the ioctls do
 *		without it concerns the guest's image, which we never touch.
 * SIGFPE, core	These only read. An exception that has just been masked is
 *		taken for a spurious one, and its instruction runs again.
 *
 * A reader excludes none of these. It may get the registers from before a
 * sigreturn or an exec that is under way, and never more than control bits.
 */
#include <linux/cpu.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/user-return-notifier.h>
#include <linux/workqueue.h>
#include <asm/fpu/api.h>
#include <asm/sigcontext.h>
#include <asm/syscall.h>

#include "fpu.h"
#include "xsave.h"

#define X87_CW_CONTROL 0x0f3f
#define MXCSR_CONTROL 0xffc0
#define MXCSR_MASK_WITHOUT_DAZ 0xffbf

struct return_notifier {
	struct user_return_notifier notifier;
	bool registered;
};

const u32 fpmode_fpu_defaults[FPMODE_REGISTERS] = {
	[FPMODE_X87_CW] = FPMODE_X87_CW_DEFAULT,
	[FPMODE_MXCSR] = FPMODE_MXCSR_DEFAULT,
};
u32 fpmode_fpu_writable[FPMODE_REGISTERS] __ro_after_init;

static DEFINE_PER_CPU(struct return_notifier, return_notifiers);
static void (*return_handler)(void) __ro_after_init;

/* The kernel's stack is not aligned well enough for FXSAVE. */
static DEFINE_PER_CPU(struct fpmode_fxsave, scratch_images);

static struct fpmode_fxsave *save_live_registers(void)
{
	struct fpmode_fxsave *image = this_cpu_ptr(&scratch_images);

	asm volatile("fxsaveq %0" : "=m"(*image));
	return image;
}

/* While a thread runs a guest, KVM has put its own registers aside. */
static union fpregs_state *saved_registers(struct task_struct *task)
{
	struct fpu *fpu = compat_task_fpu(task);
	struct fpstate *own = READ_ONCE(fpu->__task_fpstate);

	return &(own ?: READ_ONCE(fpu->fpstate))->regs;
}

static bool registers_are_live(void)
{
	return !test_thread_flag(TIF_NEED_FPU_LOAD) &&
	       !compat_task_fpu(current)->__task_fpstate;
}

static bool has_header(void)
{
	return cpu_feature_enabled(X86_FEATURE_XSAVE);
}

void fpmode_fpu_read_saved(struct task_struct *task, struct fpmode_state *state)
{
	union fpregs_state *saved = saved_registers(task);
	struct fpmode_xsave_header header = {};
	struct fpmode_fxsave image;

	/* If the task runs after all, a first use of AMX moves the image. */
	memset(&image, 0, sizeof(image));
	copy_from_kernel_nofault(&image, saved,
				 offsetof(struct fpmode_fxsave, x87_registers));
	if (has_header())
		copy_from_kernel_nofault(&header, &saved->xsave.header,
					 sizeof(header));
	fpmode_xsave_read(&image, has_header() ? &header : NULL, state);
}

void fpmode_fpu_change_saved(struct task_struct *task,
			     const struct fpmode_change *change)
{
	union fpregs_state *saved = saved_registers(task);
	void *header = has_header() ? &saved->xsave.header : NULL;

	if (!fpmode_xsave_change((void *)saved, header, change))
		return;

	/* The CPU holds a guest's registers; KVM always loads the task's anew. */
	if (compat_task_fpu(task)->__task_fpstate)
		return;

	/* Else a CPU that still holds the old registers skips the restore. */
	compat_task_fpu(task)->last_cpu = -1;
}

/* Sigreturn erases its number first, and can stop only once it has finished. */
bool fpmode_fpu_is_half_restored(struct task_struct *task)
{
	return task_thread_info(task)->status & TS_COMPAT &&
	       syscall_get_nr(task, task_pt_regs(task)) == -1 &&
	       !task_is_stopped_or_traced(task);
}

bool fpmode_fpu_in_transit(void)
{
	return !irq_fpu_usable();
}

void fpmode_fpu_read_current(struct fpmode_state *state)
{
	if (registers_are_live())
		fpmode_xsave_read(save_live_registers(), NULL, state);
	else
		fpmode_fpu_read_saved(current, state);
}

void fpmode_fpu_change_current(const struct fpmode_change *change)
{
	struct fpmode_fxsave *image;

	if (!registers_are_live()) {
		fpmode_fpu_change_saved(current, change);
		return;
	}

	/*
	 * FLDCW would raise a pending x87 exception here, in the kernel.
	 * FXRSTOR does not, and leaves the upper parts of the vectors alone.
	 */
	image = save_live_registers();
	if (fpmode_xsave_change(image, NULL, change))
		asm volatile("fxrstorq %0" : : "m"(*image));
}

u32 fpmode_fpu_frame_magic(struct task_struct *task)
{
	return FP_XSTATE_MAGIC1;
}

unsigned long fpmode_fpu_thread_pointer(struct task_struct *task)
{
	return READ_ONCE(task->thread.fsbase) ?: READ_ONCE(task->thread.gsbase);
}

static void on_user_return(struct user_return_notifier *notifier)
{
	fpmode_fpu_notify_on_return(false);
	return_handler();
}

void fpmode_fpu_notify_on_return(bool notify)
{
	struct return_notifier *local = this_cpu_ptr(&return_notifiers);

	if (local->registered == notify)
		return;
	local->registered = notify;
	local->notifier.on_user_return = on_user_return;
	if (notify)
		user_return_notifier_register(&local->notifier);
	else
		user_return_notifier_unregister(&local->notifier);
}

int __init fpmode_fpu_init(void (*on_return)(void))
{
	u32 mxcsr_mask;

	BUILD_BUG_ON(sizeof(struct fpmode_fxsave) !=
		     sizeof(struct fxregs_state));

	return_handler = on_return;
	kernel_fpu_begin();
	mxcsr_mask = save_live_registers()->mxcsr_mask;
	kernel_fpu_end();

	fpmode_fpu_writable[FPMODE_X87_CW] = X87_CW_CONTROL;
	fpmode_fpu_writable[FPMODE_MXCSR] =
		(mxcsr_mask ?: MXCSR_MASK_WITHOUT_DAZ) & MXCSR_CONTROL;
	return 0;
}

static long cancel_notifier(void *unused)
{
	local_irq_disable();
	fpmode_fpu_notify_on_return(false);
	local_irq_enable();
	return 0;
}

void fpmode_fpu_exit(void)
{
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		if (READ_ONCE(per_cpu(return_notifiers, cpu).registered))
			work_on_cpu(cpu, cancel_notifier, NULL);
	cpus_read_unlock();

	/* A notifier that is still running has interrupts off. */
	synchronize_rcu();
}
