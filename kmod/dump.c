// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dump pauses whenever its buffer is full, for as long as the reader likes.
 * So its cursor is made of numbers and holds nothing, and each part checks
 * permission afresh.
 */
#include <linux/fpmode.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "access.h"
#include "dump.h"
#include "fpu.h"
#include "live.h"
#include "message.h"
#include "netlink.h"
#include "retry.h"

/* The last thread that was visited; a zero id is before the first. */
struct thread_cursor {
	pid_t tid;
	u64 start_time;
};

struct cursor {
	bool opened;
	pid_t pid;
	struct thread_cursor thread;
	u64 began; /* or a process that keeps making threads would never end */
};

static_assert(sizeof(struct cursor) <=
	      sizeof_field(struct netlink_callback, ctx));

static struct task_struct *thread_after(struct task_struct *process,
					const struct thread_cursor *cursor)
{
	struct task_struct *thread =
		pid_task(find_vpid(cursor->tid), PIDTYPE_PID);

	if (thread && same_thread_group(thread, process) &&
	    thread->start_time == cursor->start_time)
		return list_next_or_null_rcu(&process->signal->thread_head,
					     &thread->thread_node,
					     struct task_struct, thread_node);

	/* It has gone, but the list is in order of age. */
	fpmode_for_each_thread(process, thread)
		if (!cursor->tid || thread->start_time > cursor->start_time)
			return thread;
	return NULL;
}

/* Advances @cursor; the caller puts the thread. */
static struct task_struct *get_next_thread(struct task_struct *process,
					   struct cursor *cursor)
{
	struct task_struct *thread;

	cond_resched();
	rcu_read_lock();
	thread = thread_after(process, &cursor->thread);
	if (thread && thread->start_time <= cursor->began) {
		/* One that has just lost its id is then found by its age. */
		cursor->thread.tid = task_pid_vnr(thread) ?: -1;
		cursor->thread.start_time = thread->start_time;
		get_task_struct(thread);
	} else {
		thread = NULL;
	}
	rcu_read_unlock();
	return thread;
}

static bool is_unusual(struct task_struct *thread)
{
	struct fpmode_report report;

	if (!fpmode_is_user_thread(thread) || fpmode_live_read(thread, &report))
		return false;
	fpmode_for_each_register(r)
		if ((report.state.control[r] ^ fpmode_fpu_defaults[r]) &
		    fpmode_fpu_writable[r])
			return true;
	return !fpmode_change_is_empty(&report.policy);
}

/* Comes before the real check, which Yama logs each time that it refuses. */
static bool has_unusual_thread(struct cursor cursor)
{
	struct task_struct *process = fpmode_access_find(cursor.pid, 0, NULL);
	struct task_struct *thread;
	bool found = false;

	if (IS_ERR(process))
		return false;
	if (fpmode_access_is_conceivable(process)) {
		while (!found && (thread = get_next_thread(process, &cursor))) {
			found = is_unusual(thread);
			put_task_struct(thread);
		}
	}
	put_task_struct(process);
	return found;
}

static int put_thread(struct sk_buff *message,
		      struct netlink_callback *callback,
		      struct task_struct *thread)
{
	pid_t pid = task_tgid_vnr(thread), tid = task_pid_vnr(thread);
	struct fpmode_report report;
	void *header;
	int err;

	err = fpmode_live_read(thread, &report);
	if (!fpmode_is_user_thread(thread))
		return 0;
	if (err)
		return err;

	header = genlmsg_put(message, NETLINK_CB(callback->skb).portid,
			     callback->nlh->nlmsg_seq, &fpmode_family,
			     NLM_F_MULTI, FPMODE_CMD_GET);
	if (!header)
		return -EMSGSIZE;
	if (nla_put_u32(message, FPMODE_A_PID, pid) ||
	    nla_put_u32(message, FPMODE_A_TID, tid) ||
	    fpmode_message_put_registers(message, FPMODE_A_CONTROL,
					 report.state.control) ||
	    nla_put_u32(message, FPMODE_A_RAISED, report.state.raised) ||
	    fpmode_message_put_change(message, &report.policy) ||
	    (report.dormant && nla_put_flag(message, FPMODE_A_DORMANT))) {
		genlmsg_cancel(message, header);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);
	return 0;
}

/* Leaves the cursor on the last thread that fitted. */
static int put_threads(struct sk_buff *message,
		       struct netlink_callback *callback,
		       struct task_struct *process)
{
	struct cursor *cursor = (void *)callback->ctx, next = *cursor;
	struct task_struct *thread;

	while ((thread = get_next_thread(process, &next))) {
		int err = 0;

		if (fpmode_is_user_thread(thread))
			err = put_thread(message, callback, thread);
		put_task_struct(thread);
		if (err)
			return err;
		*cursor = next;
	}
	return 0;
}

static struct task_struct *claim(u32 pid, u32 tid, unsigned int *tries,
				 struct netlink_ext_ack *extack)
{
	struct task_struct *task;

	do {
		if (extack)
			extack->_msg = NULL;
		task = fpmode_access_claim(pid, tid, extack);
	} while (task == ERR_PTR(-EBUSY) && fpmode_retry(tries));
	return task;
}

static int dump_one(struct sk_buff *message, struct netlink_callback *callback,
		    u32 pid, u32 tid)
{
	struct cursor *cursor = (void *)callback->ctx;
	struct task_struct *task;
	unsigned int tries = 0;
	int err;

	task = claim(pid, tid, &tries, callback->extack);
	if (IS_ERR(task))
		return PTR_ERR(task);
	if (!cursor->thread.tid)
		cursor->began = ktime_get_ns();
	err = tid ? put_thread(message, callback, task) :
		    put_threads(message, callback, task);
	fpmode_access_release(task);
	return err;
}

/* Moves to the first process at or after the cursor. */
static bool seek_process(struct cursor *cursor)
{
	struct pid_namespace *ns = task_active_pid_ns(current);

	for (;; cursor->pid++) {
		bool is_process = false;
		struct pid *pid;

		cond_resched();
		rcu_read_lock();
		pid = find_ge_pid(cursor->pid, ns);
		if (pid) {
			if (pid_nr_ns(pid, ns) != cursor->pid)
				cursor->thread.tid = 0;
			cursor->pid = pid_nr_ns(pid, ns);
			is_process = pid_has_task(pid, PIDTYPE_TGID);
		}
		rcu_read_unlock();
		if (!pid || is_process)
			return is_process;
		cursor->thread.tid = 0;
	}
}

static int dump_every(struct sk_buff *message,
		      struct netlink_callback *callback, bool all)
{
	struct cursor *cursor = (void *)callback->ctx;
	unsigned int tries = 0;

	for (; seek_process(cursor); cursor->pid++, cursor->thread.tid = 0) {
		struct task_struct *process;
		int err;

		if (fatal_signal_pending(current))
			return -EINTR;
		if (!cursor->thread.tid) {
			cursor->began = ktime_get_ns();
			if (!all && !has_unusual_thread(*cursor))
				continue;
		}
		process = claim(cursor->pid, 0, &tries, NULL);
		if (IS_ERR(process))
			continue;
		err = put_threads(message, callback, process);
		fpmode_access_release(process);
		if (err == -EMSGSIZE)
			return err;
	}
	return 0;
}

int fpmode_dump(struct sk_buff *message, struct netlink_callback *callback)
{
	struct nlattr *const *attributes = genl_info_dump(callback)->attrs;
	u32 pid = fpmode_message_u32(attributes[FPMODE_A_PID]);
	u32 tid = fpmode_message_u32(attributes[FPMODE_A_TID]);
	struct cursor *cursor = (void *)callback->ctx;
	int err;

	/*
	 * The first part is made during the send, under a lock that all of
	 * generic netlink needs. The others hold up nobody but their reader.
	 */
	if (!cursor->opened) {
		cursor->opened = true;
		nlmsg_put(message, NETLINK_CB(callback->skb).portid,
			  callback->nlh->nlmsg_seq, NLMSG_NOOP, 0, NLM_F_MULTI);
		return message->len;
	}

	err = pid ? dump_one(message, callback, pid, tid) :
		    dump_every(message, callback, attributes[FPMODE_A_ALL]);
	return err == -EMSGSIZE && message->len ? message->len : err;
}
