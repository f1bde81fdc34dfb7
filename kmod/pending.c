// SPDX-License-Identifier: GPL-2.0-only
/* Puts the change that a set has promised into a thread's registers. */
#include <linux/sched/signal.h>

#include "fpu.h"
#include "pending.h"

void fpmode_flush_current(struct fpmode_record *record)
{
	if (!fpmode_has_pending(record))
		return;
	fpmode_fpu_change_current(&record->pending);
	record->pending = (struct fpmode_change){};
}

void fpmode_flush_saved(struct fpmode_record *record)
{
	if (!fpmode_has_pending(record))
		return;
	fpmode_fpu_change_saved(record->task, &record->pending);
	record->pending = (struct fpmode_change){};
}

/* If it is, and wakes now, its switch waits for the record's lock. */
static bool is_asleep(struct task_struct *task)
{
	/* A sleeper may keep on_rq until its turn would have come. */
	if (task_is_runnable(task))
		return false;
	smp_rmb(); /* as in try_to_wake_up(): on_cpu is cleared last */
	return !fpmode_is_on_cpu(task);
}

/* The caller holds siglock, so no debugger can begin a request. */
static bool has_idle_registers(struct task_struct *task)
{
	return is_asleep(task) && !(task->jobctl & JOBCTL_PTRACE_FROZEN) &&
	       !fpmode_fpu_is_half_restored(task);
}

static bool flush_if_idle(struct task_struct *task)
{
	struct fpmode_record *record = fpmode_record_lock(task);
	bool flushed;

	if (!record)
		return true;
	if (has_idle_registers(task))
		fpmode_flush_saved(record);
	flushed = !fpmode_has_pending(record);
	fpmode_record_unlock(record);
	return flushed;
}

/* This is lock_task_sighand(), which is not exported. */
bool fpmode_flush_sleeper(struct task_struct *task)
{
	struct sighand_struct *handlers;
	bool flushed = false;
	unsigned long flags;

	rcu_read_lock();
	handlers = rcu_dereference(task->sighand);
	if (handlers) {
		spin_lock_irqsave(&handlers->siglock, flags);
		if (handlers == rcu_access_pointer(task->sighand))
			flushed = flush_if_idle(task);
		spin_unlock_irqrestore(&handlers->siglock, flags);
	}
	rcu_read_unlock();
	return flushed || !handlers;
}
