// SPDX-License-Identifier: GPL-2.0-only
/* What the module does at each of the kernel's tracepoints that it uses. */
#include <linux/binfmts.h>
#include <linux/mm_types.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>

#include "hooks.h"
#include "live.h"
#include "policy.h"
#include "probes.h"
#include "record.h"
#include "watch.h"

static void on_fork(void *unused, struct task_struct *parent,
		    struct task_struct *child)
{
	/* A set that the first finds finished has marked the parent by then. */
	fpmode_live_fork(child);
	fpmode_policy_fork(child);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *exec)
{
	fpmode_policy_exec(exec);
}

static void on_exit(void *unused, COMPAT_EXIT_PARAMETERS(task))
{
	/* Orders PF_EXITING before the look-up; see insert() in record.c. */
	smp_mb();
	fpmode_record_forget(task);
}

static void on_signal(void *unused, int number, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	if (action->sa.sa_handler != SIG_DFL &&
	    action->sa.sa_handler != SIG_IGN)
		fpmode_policy_deliver_signal();
}

static void on_switch(void *unused, bool preempt, struct task_struct *previous,
		      struct task_struct *next, unsigned int previous_state)
{
	/*
	 * A debugger waits for this switch. It has to find the registers as
	 * user mode would, and what it then writes has to stay.
	 */
	if (previous_state & (__TASK_STOPPED | __TASK_TRACED))
		fpmode_policy_return_to_user();
	fpmode_live_switch_to(next);
}

static void on_syscall_exit(void *unused, struct pt_regs *regs, long result)
{
	fpmode_watch_syscall_exit(regs);
}

static struct fpmode_probe task_probes[] = {
	{ "sched_process_fork", on_fork }, { "sched_process_exec", on_exec },
	{ "sched_process_exit", on_exit }, { "signal_deliver", on_signal },
	{ "sched_switch", on_switch },
};

static struct fpmode_probe syscall_probes[] = {
	{ "sys_exit", on_syscall_exit },
};

int __init fpmode_probes_init(void)
{
	/* These only make the compiler check each probe's signature. */
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_exit(on_exit);
	check_trace_callback_type_signal_deliver(on_signal);
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sys_exit(on_syscall_exit);

	return fpmode_hooks_init(&fpmode_task_hooks, task_probes, ARRAY_SIZE(task_probes)) ?:
		       fpmode_hooks_init(&fpmode_syscall_hooks, syscall_probes,
					 ARRAY_SIZE(syscall_probes));
}
