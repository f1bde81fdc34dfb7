// SPDX-License-Identifier: GPL-2.0-only
/*
 * FPCR.
 *
 * A change stores that one word, which has a fixed place in the task whatever
 * the layout of the vectors. So it can damage nothing else, wherever it finds
 * the kernel; the worst is that the kernel overwrites it. This is what Linux
 * 6.1, 6.12 and 7.3 do to the saved state outside get_cpu_fpsimd_context():
 *
 * Sigreturn	It stores the frame's FPCR, 32-bit or not, and in 7.3 with
 *		no lock. The watch (watch.c) repeats the change afterwards.
 * Delivery	The frame is filled from the saved state; the watch makes up
 *		for an old FPCR in it. Leaving streaming mode keeps FPCR in 7.3,
 *		and the older two cannot be built with SME.
 * ptrace	The regsets copy the state out and back while the thread has
 *		JOBCTL_PTRACE_FROZEN, which the setter excludes under siglock.
 * Exec		It clears the state under the lock, and the exec probe writes
 *		every control bit afterwards.
 * Fork		The task is copied whole, perhaps with an old FPCR, which the
 *		fork probe brings up to date.
 * SVE, SME	A first use or a new vector length allocates, frees and
 *		converts the vectors only. We never follow their pointers.
 * KVM		The hypervisor's code moves the registers unseen, so an
 *		interrupt leaves a thread that hosts a guest alone.
 * Kernel NEON	It sets TIF_FOREIGN_FPSTATE under the lock, and if preempted
 *		is saved in a place of its own.
 */
#include <linux/compat.h>
#include <linux/preempt.h>
#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/sigcontext.h>
#include <asm/sysreg.h>

#include "fpu.h"

#define FPCR_CONTROL 0x07c8bf07
#define FPSR_EXCEPTIONS 0x9f
#define AARCH32_VFP_MAGIC 0x56465001

/* By number, since the kernel is assembled without floating point. */
#define FPCR sys_reg(3, 3, 4, 4, 0)
#define FPSR sys_reg(3, 3, 4, 4, 1)

const u32 fpmode_fpu_defaults[FPMODE_REGISTERS];
u32 fpmode_fpu_writable[FPMODE_REGISTERS] __ro_after_init;

/* FPCR and FPSR are saved here even when the vectors are in SVE's layout. */
static struct user_fpsimd_state *saved_registers(struct task_struct *task)
{
	return &task->thread.uw.fpsimd_state;
}

static bool registers_are_live(void)
{
	return !test_thread_flag(TIF_FOREIGN_FPSTATE) &&
	       !fpmode_fpu_hosts_guest(current);
}

static void fill_state(struct fpmode_state *state, u32 fpcr, u32 fpsr)
{
	*state = (struct fpmode_state){
		.control[FPMODE_FPCR] = fpcr,
		.raised = fpsr & FPSR_EXCEPTIONS,
	};
}

void fpmode_fpu_read_saved(struct task_struct *task, struct fpmode_state *state)
{
	struct user_fpsimd_state *saved = saved_registers(task);

	fill_state(state, READ_ONCE(saved->fpcr), READ_ONCE(saved->fpsr));
}

void fpmode_fpu_change_saved(struct task_struct *task,
			     const struct fpmode_change *change)
{
	struct user_fpsimd_state *saved = saved_registers(task);

	saved->fpcr = fpmode_change_apply(change, FPMODE_FPCR, saved->fpcr);

	/* Else a CPU that still holds the old registers skips the restore. */
	task->thread.fpsimd_cpu = NR_CPUS;
}

bool fpmode_fpu_is_half_restored(struct task_struct *task)
{
	return false;
}

/* The kernel disables softirqs while it saves or loads the registers. */
bool fpmode_fpu_in_transit(void)
{
	return softirq_count() >= SOFTIRQ_DISABLE_OFFSET;
}

void fpmode_fpu_read_current(struct fpmode_state *state)
{
	if (registers_are_live())
		fill_state(state, read_sysreg_s(FPCR), read_sysreg_s(FPSR));
	else
		fpmode_fpu_read_saved(current, state);
}

void fpmode_fpu_change_current(const struct fpmode_change *change)
{
	u32 fpcr;

	if (!registers_are_live()) {
		fpmode_fpu_change_saved(current, change);
		return;
	}

	fpcr = fpmode_change_apply(change, FPMODE_FPCR, read_sysreg_s(FPCR));
	write_sysreg_s(fpcr, FPCR);

	/* The kernel may have just saved them, and be about to use its copy. */
	saved_registers(current)->fpcr = fpcr;
}

u32 fpmode_fpu_frame_magic(struct task_struct *task)
{
	return is_compat_thread(task_thread_info(task)) ? AARCH32_VFP_MAGIC :
							  FPSIMD_MAGIC;
}

unsigned long fpmode_fpu_thread_pointer(struct task_struct *task)
{
	return READ_ONCE(task->thread.uw.tp_value);
}

int __init fpmode_fpu_init(void (*on_return)(void))
{
	u64 fpcr;

	if (!cpu_have_named_feature(FP))
		return -ENODEV;

	/* Trap enables have no ID register; a missing bit reads as zero. */
	local_irq_disable();
	fpcr = read_sysreg_s(FPCR);
	write_sysreg_s(FPCR_CONTROL, FPCR);
	fpmode_fpu_writable[FPMODE_FPCR] = read_sysreg_s(FPCR) & FPCR_CONTROL;
	write_sysreg_s(fpcr, FPCR);
	local_irq_enable();
	return 0;
}

void fpmode_fpu_exit(void)
{
}
