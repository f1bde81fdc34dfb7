// SPDX-License-Identifier: GPL-2.0-only
/*
 * A signal frame holds the registers from before its handler, so returning
 * through one that is older than a set would undo the set. The only hook there
 * is sys_exit, which slows every system call on the machine. So each thread
 * that a set touches is watched, and a periodic review ends the watch, and with
 * the last one the hook, once the thread has no such frame.
 */
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/workqueue.h>
#include <asm/syscall.h>

#include "hooks.h"
#include "pending.h"
#include "record.h"
#include "stack.h"

#define REVIEW_PERIOD (HZ / 10)

/* Reviews rest this many times as long as they work. */
#define REVIEW_REST 50

/* How long a frame is believed in although the signal mask denies it. */
#define DOUBTFUL_FRAME_TIME (10 * HZ)

static void review_all(struct work_struct *work);

static DECLARE_DELAYED_WORK(review_work, review_all);
static bool stopped;

static void enter_stage(struct fpmode_record *record,
			enum fpmode_watch_stage stage)
{
	record->watch.stage = stage;
	record->watch.left_syscall = false;
	record->watch.user_time = READ_ONCE(record->task->utime);
}

void fpmode_watch_start(struct fpmode_record *record,
			const struct fpmode_change *change)
{
	struct fpmode_watch *watch = &record->watch;

	if (watch->stage == FPMODE_WATCH_OFF) {
		fpmode_hooks_hold(&fpmode_syscall_hooks);
		watch->change = (struct fpmode_change){};
	}
	fpmode_change_merge(&watch->change, change);
	memset(watch->new_frames, 0, sizeof(watch->new_frames));
	watch->started = jiffies;
	enter_stage(record, FPMODE_WATCH_STARTED);
}

/* A new frame holds the set already, and perhaps the program's later choice. */
static bool is_new_frame(const struct fpmode_watch *watch, struct pt_regs *regs)
{
	for (int i = 0; i < FPMODE_WATCH_FRAMES; i++)
		if (watch->new_frames[i] == user_stack_pointer(regs))
			return true;
	return false;
}

void fpmode_watch_note_frame(struct fpmode_record *record)
{
	struct fpmode_watch *watch = &record->watch;
	struct pt_regs *regs = current_pt_regs();

	if (watch->stage != FPMODE_WATCH_OFF && !is_new_frame(watch, regs))
		watch->new_frames[watch->next_frame++ % FPMODE_WATCH_FRAMES] =
			user_stack_pointer(regs);
}

void fpmode_watch_syscall_exit(struct pt_regs *regs)
{
	struct fpmode_record *record = fpmode_record_lock(current);
	struct fpmode_watch *watch;

	if (!record)
		return;
	watch = &record->watch;
	watch->left_syscall = true;

	/* Sigreturn erases its own number, so that it is never restarted. */
	if (watch->stage != FPMODE_WATCH_OFF &&
	    syscall_get_nr(current, regs) == -1 && !is_new_frame(watch, regs))
		record->pending = watch->change;
	fpmode_flush_current(record);
	fpmode_record_unlock(record);
}

/* Whether a signal delivery, sigreturn or fork of an earlier stage is over. */
static bool has_settled(const struct fpmode_record *record)
{
	struct task_struct *task = record->task;

	if (fpmode_has_pending(record))
		return false;
	return record->watch.left_syscall ||
	       READ_ONCE(task->utime) != record->watch.user_time ||
	       fpmode_is_resting(task);
}

/* A handler runs with its signal blocked, unless it has asked otherwise. */
static bool mask_allows_handler(struct task_struct *task)
{
	struct sighand_struct *handlers;
	bool allows = !sigisemptyset(&task->blocked) ||
		      !sigisemptyset(&task->real_blocked) ||
		      (test_tsk_restore_sigmask(task) &&
		       !sigisemptyset(&task->saved_sigmask));

	rcu_read_lock();
	handlers = rcu_dereference(task->sighand);
	for (int i = 0; handlers && i < _NSIG; i++)
		if (READ_ONCE(handlers->action[i].sa.sa_flags) & SA_NODEFER)
			allows = true;
	rcu_read_unlock();
	return allows;
}

static void search(struct task_struct *task, unsigned long started,
		   unsigned long stack_pointer)
{
	bool plausible = time_before(jiffies, started + DOUBTFUL_FRAME_TIME) ||
			 mask_allows_handler(task);
	struct fpmode_record *record;

	if (plausible && fpmode_stack_may_hold_frame(task, stack_pointer))
		return;
	record = fpmode_record_lock(task);
	if (!record)
		return;
	if (record->watch.stage == FPMODE_WATCH_SEARCHING)
		enter_stage(record, FPMODE_WATCH_ENDING);
	fpmode_record_unlock(record);
}

/* Returns whether @task is still watched. */
static bool advance(struct task_struct *task)
{
	enum fpmode_watch_stage before, after;
	struct fpmode_record *record;
	unsigned long started, stack_pointer = 0;

	record = fpmode_record_lock(task);
	if (!record)
		return false;
	before = record->watch.stage;
	if (before == FPMODE_WATCH_STARTED && has_settled(record))
		enter_stage(record, FPMODE_WATCH_SEARCHING);
	else if (before == FPMODE_WATCH_ENDING && has_settled(record))
		enter_stage(record, FPMODE_WATCH_OFF);
	after = record->watch.stage;
	started = record->watch.started;

	/* A task that is watched has not exited, so it has its kernel stack. */
	if (after == FPMODE_WATCH_SEARCHING)
		stack_pointer = user_stack_pointer(task_pt_regs(task));
	fpmode_record_unlock(record);

	if (after == FPMODE_WATCH_SEARCHING)
		search(task, started, stack_pointer);
	else if (after == FPMODE_WATCH_OFF && before != after)
		fpmode_hooks_put(&fpmode_syscall_hooks);
	return after != FPMODE_WATCH_OFF;
}

static void review(struct task_struct *task)
{
	if (READ_ONCE(stopped) || !advance(task))
		return;

	/* It may have fallen asleep before the setter's interrupt came. */
	fpmode_flush_sleeper(task);

	/*
	 * On a CPU without a tick, a thread's user time and saved stack pointer
	 * stand still until something makes it enter the kernel.
	 */
	kick_process(task);
}

static void review_all(struct work_struct *work)
{
	static u64 rested_at; /* nanoseconds */
	u64 cpu_time = current->se.sum_exec_runtime;

	if (READ_ONCE(stopped))
		return;
	if (ktime_get_ns() >= rested_at) {
		fpmode_record_visit_tasks(review);
		cpu_time = current->se.sum_exec_runtime - cpu_time;
		rested_at = ktime_get_ns() + cpu_time * REVIEW_REST;
	}
	if (atomic_read(&fpmode_syscall_hooks.users))
		fpmode_watch_schedule_review();
}

void fpmode_watch_schedule_review(void)
{
	if (!READ_ONCE(stopped))
		queue_delayed_work(system_dfl_wq, &review_work, REVIEW_PERIOD);
}

void fpmode_watch_stop(void)
{
	WRITE_ONCE(stopped, true);
	cancel_delayed_work_sync(&review_work);
}
