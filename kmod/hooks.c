// SPDX-License-Identifier: GPL-2.0-only
/* The module's probes. While no task has a policy, none is attached. */
#include <linux/binfmts.h>
#include <linux/mutex.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>

#include "hooks.h"
#include "live.h"
#include "policy.h"
#include "record.h"
#include "watch.h"

static DEFINE_MUTEX(attach_mutex);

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

/* Attaching just after a detach waits for a grace period, so both linger. */
struct fpmode_hooks fpmode_task_hooks = {
	.probes = task_probes,
	.count = ARRAY_SIZE(task_probes),
	.linger = 5 * HZ,
};

struct fpmode_hooks fpmode_syscall_hooks = {
	.probes = syscall_probes,
	.count = ARRAY_SIZE(syscall_probes),
	.linger = HZ / 2,
};

static struct fpmode_hooks *const all_hooks[] = {
	&fpmode_task_hooks,
	&fpmode_syscall_hooks,
};

static void detach_probes(struct fpmode_probe *probes, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint,
					    probes[count].function, NULL);
}

static int attach(struct fpmode_hooks *hooks)
{
	for (unsigned int i = 0; i < hooks->count; i++) {
		struct fpmode_probe *probe = &hooks->probes[i];
		int err = tracepoint_probe_register(probe->tracepoint,
						    probe->function, NULL);

		if (err) {
			detach_probes(hooks->probes, i);
			return err;
		}
	}
	hooks->attached = true;
	return 0;
}

static void detach(struct fpmode_hooks *hooks)
{
	if (hooks->attached)
		detach_probes(hooks->probes, hooks->count);
	hooks->attached = false;
}

static void detach_if_unused(struct work_struct *work)
{
	struct fpmode_hooks *hooks = container_of(to_delayed_work(work),
						  struct fpmode_hooks, detach);

	mutex_lock(&attach_mutex);
	if (!atomic_read(&hooks->users))
		detach(hooks);
	mutex_unlock(&attach_mutex);
}

int fpmode_hooks_get(struct fpmode_hooks *hooks)
{
	int err = 0;

	mutex_lock(&attach_mutex);
	if (!hooks->attached)
		err = attach(hooks);
	if (!err)
		fpmode_hooks_hold(hooks);
	mutex_unlock(&attach_mutex);
	return err;
}

void fpmode_hooks_hold(struct fpmode_hooks *hooks)
{
	atomic_inc(&hooks->users);
}

void fpmode_hooks_put(struct fpmode_hooks *hooks)
{
	if (atomic_dec_and_test(&hooks->users))
		mod_delayed_work(system_dfl_wq, &hooks->detach, hooks->linger);
}

/* Most of these tracepoints are not exported, but all can be listed. */
static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct fpmode_probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static int __init prepare(struct fpmode_hooks *hooks)
{
	INIT_DELAYED_WORK(&hooks->detach, detach_if_unused);
	for (unsigned int i = 0; i < hooks->count; i++) {
		struct fpmode_probe *probe = &hooks->probes[i];

		for_each_kernel_tracepoint(match_tracepoint, probe);
		if (!probe->tracepoint) {
			pr_err("no tracepoint %s\n", probe->name);
			return -ENOENT;
		}
	}
	return 0;
}

int __init fpmode_hooks_init(void)
{
	/* These only make the compiler check each probe's signature. */
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_exit(on_exit);
	check_trace_callback_type_signal_deliver(on_signal);
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sys_exit(on_syscall_exit);

	return prepare(&fpmode_task_hooks) ?: prepare(&fpmode_syscall_hooks);
}

void fpmode_hooks_stop(void)
{
	mutex_lock(&attach_mutex);
	for (int i = 0; i < ARRAY_SIZE(all_hooks); i++)
		detach(all_hooks[i]);
	mutex_unlock(&attach_mutex);
	tracepoint_synchronize_unregister();
}

void fpmode_hooks_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(all_hooks); i++) {
		cancel_delayed_work_sync(&all_hooks[i]->detach);
		WARN_ON(atomic_read(&all_hooks[i]->users));
	}
}
