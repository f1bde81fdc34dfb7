// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads and changes the registers of threads without stopping them.
 *
 * A set marks the change as pending in each thread's record. The setter puts it
 * into the saved registers of a thread that is asleep. Any other thread may be
 * anywhere in the kernel, which does not always lock the registers while it
 * rewrites them. So on x86 the context switch and the setter's interrupt write
 * nothing, and only have the thread make the change itself when it returns to
 * user mode. On arm64 a change is one word, and they write it. Each
 * architecture's file goes through the kernel's unlocked accesses.
 */
#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "access.h"
#include "fpu.h"
#include "hooks.h"
#include "live.h"
#include "pending.h"
#include "record.h"
#include "retry.h"

struct read_request {
	struct task_struct *task;
	struct fpmode_report *report;
	bool done;
};

/* One set at a time, so that all threads see two of them in the same order. */
static DEFINE_MUTEX(set_mutex);
static struct cpumask cpus_to_interrupt, cpus_in_transit;

/* The set in progress, for the threads that are created meanwhile. */
static DEFINE_SPINLOCK(announcement_lock);
static const struct signal_struct *announced_process;
static struct fpmode_change announced_change;

static unsigned int unflushed_at_exit;

static void read_registers(struct task_struct *task,
			   struct fpmode_report *report)
{
	struct fpmode_record *record = fpmode_record_lock(task);
	struct fpmode_change due = {};

	*report = (struct fpmode_report){};
	if (task == current)
		fpmode_fpu_read_current(&report->state);
	else
		fpmode_fpu_read_saved(task, &report->state);
	if (!record)
		return;

	if (record->entering_handler)
		due = record->active;
	fpmode_change_merge(&due, &record->pending);
	fpmode_for_each_register(r)
		report->state.control[r] =
			fpmode_change_apply(&due, r, report->state.control[r]);
	report->policy = record->policy.change;
	report->dormant = record->dormant;
	fpmode_record_unlock(record);
}

static void read_on_this_cpu(void *data)
{
	struct read_request *request = data;

	if (current != request->task || fpmode_fpu_in_transit())
		return;
	read_registers(current, request->report);
	request->done = true;
}

static unsigned long switch_count(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

static bool read_off_cpu(struct task_struct *task, struct fpmode_report *report)
{
	unsigned long switches = switch_count(task);

	/* As with a sequence count: neither test may pass the reads between. */
	smp_rmb();
	if (fpmode_is_on_cpu(task))
		return false;
	read_registers(task, report);
	smp_rmb(); /* see above */
	return !fpmode_is_on_cpu(task) && switch_count(task) == switches;
}

int fpmode_live_read(struct task_struct *task, struct fpmode_report *report)
{
	struct read_request request = { task, report };
	unsigned int tries = 0;

	do {
		if (read_off_cpu(task, report))
			return 0;
		smp_call_function_single(task_cpu(task), read_on_this_cpu,
					 &request, true);
		if (request.done)
			return 0;
	} while (fpmode_retry(&tries));
	return -ETIMEDOUT;
}

/* A thread that runs a virtual CPU need never return to user mode. */
static bool flushes_on_return(const struct task_struct *task)
{
	return FPMODE_FPU_NOTIFIES_ON_RETURN && !fpmode_fpu_hosts_guest(task);
}

static void request_return(const struct fpmode_record *record)
{
	fpmode_fpu_notify_on_return(record && (record->entering_handler ||
					       fpmode_has_pending(record)));
}

void fpmode_live_switch_to(struct task_struct *next)
{
	struct fpmode_record *record = fpmode_record_lock(next);

	if (record && !flushes_on_return(next))
		fpmode_flush_saved(record);
	request_return(record);
	if (record)
		fpmode_record_unlock(record);
}

static void flush_interrupted(struct fpmode_record *record)
{
	if (fpmode_fpu_hosts_guest(current)) {
		record->entering_handler = false;

		/* That leaves it to the end of the system call. */
		if (FPMODE_FPU_HIDDEN_BY_GUEST)
			return;
	}
	if (!fpmode_fpu_in_transit())
		fpmode_flush_current(record);
	else if (fpmode_has_pending(record))
		cpumask_set_cpu(smp_processor_id(), &cpus_in_transit);
}

static void flush_on_this_cpu(void *unused)
{
	struct fpmode_record *record = fpmode_record_lock(current);

	if (!record)
		return;
	if (flushes_on_return(current))
		request_return(record);
	else
		flush_interrupted(record);
	fpmode_record_unlock(record);
}

static int interrupt_cpus(void)
{
	unsigned int tries = 0;

	do {
		cpumask_clear(&cpus_in_transit);
		on_each_cpu_mask(&cpus_to_interrupt, flush_on_this_cpu, NULL,
				 true);
		cpumask_copy(&cpus_to_interrupt, &cpus_in_transit);
		if (cpumask_empty(&cpus_to_interrupt))
			return 0;
	} while (fpmode_retry(&tries));
	return -ETIMEDOUT;
}

/* Returns 1 if the change is still pending. */
static int mark(struct task_struct *task, const struct fpmode_change *change,
		gfp_t gfp)
{
	struct fpmode_record *record = fpmode_record_create(task, gfp);

	if (IS_ERR(record))
		return PTR_ERR(record) == -ESRCH ? 0 : PTR_ERR(record);

	/* It may be past the signal probe, which had nothing to do for it then. */
	if (FPMODE_FPU_RESETS_FOR_HANDLER &&
	    fpmode_change_is_empty(&record->active) && !fpmode_is_resting(task))
		record->entering_handler = true;

	fpmode_change_merge(&record->policy.change, change);
	fpmode_change_merge(&record->active, change);
	fpmode_change_merge(&record->pending, change);
	fpmode_watch_start(record, change);
	fpmode_record_unlock(record);
	return !fpmode_flush_sleeper(task);
}

static int mark_and_locate(struct task_struct *task,
			   const struct fpmode_change *change)
{
	int ret = mark(task, change, GFP_KERNEL);

	if (ret <= 0)
		return ret;

	/*
	 * Pairs with the barrier in __schedule(). A thread whose latest switch
	 * missed the mark has been on this CPU ever since.
	 */
	smp_mb();
	cpumask_set_cpu(task_cpu(task), &cpus_to_interrupt);
	return 0;
}

static void announce(const struct signal_struct *process,
		     const struct fpmode_change *change)
{
	spin_lock(&announcement_lock);
	WRITE_ONCE(announced_process, process);
	announced_change = *change;
	spin_unlock(&announcement_lock);
}

void fpmode_live_fork(struct task_struct *child)
{
	/* Either we see the announcement, or the setter sees the new thread. */
	smp_mb();

	/* Pairs with the last barrier in mark_process(). */
	if (smp_load_acquire(&announced_process) != current->signal)
		return;

	spin_lock(&announcement_lock);
	if (announced_process == current->signal &&
	    mark(child, &announced_change, GFP_ATOMIC) < 0)
		pr_warn_ratelimited("no memory: task %d misses a change\n",
				    task_pid_nr(child));
	spin_unlock(&announcement_lock);
}

/* New threads go to the end of the list, and need not fit. */
static int get_threads(struct task_struct *process,
		       struct task_struct **threads, int capacity)
{
	struct task_struct *thread;
	int count = 0;

	rcu_read_lock();
	fpmode_for_each_thread(process, thread) {
		if (count == capacity)
			break;
		if (fpmode_is_user_thread(thread))
			threads[count++] = get_task_struct(thread);
	}
	rcu_read_unlock();
	return count;
}

static int mark_present_threads(struct task_struct *process,
				const struct fpmode_change *change)
{
	int count = get_nr_threads(process), err = 0;
	struct task_struct **threads;

	threads = kvmalloc_array(count, sizeof(*threads), GFP_KERNEL_ACCOUNT);
	if (!threads)
		return -ENOMEM;
	count = get_threads(process, threads, count);
	for (int i = 0; i < count; i++) {
		err = err ?: mark_and_locate(threads[i], change);
		put_task_struct(threads[i]);
		cond_resched();
	}
	kvfree(threads);
	return err;
}

static int mark_process(struct task_struct *process,
			const struct fpmode_change *change)
{
	int err;

	announce(process->signal, change);
	smp_mb(); /* see fpmode_live_fork() */
	err = mark_present_threads(process, change);
	smp_mb(); /* whoever sees the announcement end also sees the marks */
	announce(NULL, change);
	return err;
}

static int set_with_hooks(struct task_struct *task, bool whole_process,
			  const struct fpmode_change *change)
{
	int marked, flushed;

	if (mutex_lock_killable(&set_mutex))
		return -EINTR;
	cpumask_clear(&cpus_to_interrupt);
	marked = whole_process ? mark_process(task, change) :
				 mark_and_locate(task, change);
	flushed = interrupt_cpus();
	mutex_unlock(&set_mutex);

	fpmode_watch_schedule_review();
	return marked ?: flushed;
}

int fpmode_live_set(struct task_struct *task, bool whole_process,
		    const struct fpmode_change *change)
{
	int err;

	if (fpmode_change_is_empty(change))
		return 0;
	err = fpmode_hooks_get(&fpmode_task_hooks);
	if (err)
		return err;
	err = fpmode_hooks_get(&fpmode_syscall_hooks);
	if (!err) {
		err = set_with_hooks(task, whole_process, change);
		fpmode_hooks_put(&fpmode_syscall_hooks);
	}
	fpmode_hooks_put(&fpmode_task_hooks);
	return err;
}

static void flush_at_exit(struct task_struct *task)
{
	unflushed_at_exit += !fpmode_flush_sleeper(task);
}

/* What is left belongs to threads that are awake: wait for their turn. */
void fpmode_live_exit(void)
{
	unsigned long deadline = jiffies + 10 * HZ;

	do {
		unflushed_at_exit = 0;
		fpmode_record_visit_tasks(flush_at_exit);
		if (!unflushed_at_exit)
			return;
		msleep(20);
	} while (time_before(jiffies, deadline));
	pr_notice("%u threads miss their last change\n", unflushed_at_exit);
}
