// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who may read or change whom: exactly those who could attach a debugger.
 *
 * ptrace_may_access() is not exported, and a copy of it would leave out Yama
 * and the other security modules. Opening /proc/TID/mem makes the kernel run
 * the real one. The module has a mount of its own for that, since the sender
 * decides what /proc means in its mount namespace. The sender's own /proc can
 * only count against it.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/netlink.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/seccomp.h>
#include <net/sock.h>

#include "access.h"

#define LOOKUP_TRIES 8

static struct vfsmount *proc_mount;

/*
 * Otherwise a user could make the socket the standard error of a setuid
 * program, or of a process that Yama trusts more, and have it write a request.
 * Threads share their credentials; fork, exec and every change make new ones.
 */
int fpmode_access_check_socket(const struct sk_buff *request,
			       struct netlink_ext_ack *extack)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;

	if (socket && socket->file && socket->file->f_cred == current_cred())
		return 0;
	NL_SET_ERR_MSG(
		extack,
		"the socket was opened by another process or with other credentials");
	return -EPERM;
}

/* The leader may have exited long before the others. */
static struct task_struct *choose_thread(struct task_struct *process, u32 tid)
{
	struct task_struct *thread;

	if (tid) {
		thread = pid_task(find_vpid(tid), PIDTYPE_PID);
		if (thread && same_thread_group(thread, process) &&
		    fpmode_is_user_thread(thread))
			return thread;
		return NULL;
	}
	fpmode_for_each_thread(process, thread)
		if (fpmode_is_user_thread(thread))
			return thread;
	return NULL;
}

struct task_struct *fpmode_access_find(u32 pid, u32 tid,
				       struct netlink_ext_ack *extack)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task && task->flags & PF_KTHREAD) {
		NL_SET_ERR_MSG(extack, "it is a kernel thread");
		task = ERR_PTR(-EPERM);
	} else {
		task = task ? choose_thread(task, tid) : NULL;
		task = task ? get_task_struct(task) : ERR_PTR(-ESRCH);
	}
	rcu_read_unlock();
	if (task == ERR_PTR(-ESRCH))
		NL_SET_ERR_MSG(extack, "no such process or thread");
	return task;
}

bool fpmode_access_is_conceivable(struct task_struct *task)
{
	const struct cred *cred = get_task_cred(task);
	bool conceivable = same_thread_group(task, current) ||
			   uid_eq(cred->uid, current_fsuid()) ||
			   ns_capable_noaudit(cred->user_ns, CAP_SYS_PTRACE);

	put_cred(cred);
	return conceivable;
}

/*
 * The sender's file systems may never answer, so only the cache is asked. That
 * also fails if somebody mounts anything meanwhile.
 */
static bool senders_proc_shows(struct task_struct *task)
{
	struct super_block *proc;
	struct path path;
	int err = -EAGAIN;
	bool shows;

	for (int i = 0; i < LOOKUP_TRIES && err == -EAGAIN; i++)
		err = kern_path("/proc", LOOKUP_FOLLOW | LOOKUP_CACHED, &path);
	if (err)
		return false;
	proc = path.dentry->d_sb;
	shows = proc->s_magic == PROC_SUPER_MAGIC &&
		path.dentry == proc->s_root &&
		task_pid_nr_ns(task, proc_pid_ns(proc));
	path_put(&path);
	return shows;
}

static int open_memory(struct task_struct *task)
{
	struct pid_namespace *ns = proc_pid_ns(proc_mount->mnt_sb);
	struct file *file;
	char path[32];

	/* No module can ask a filter whether it would allow ptrace(). */
	if (seccomp_mode(&current->seccomp) && !senders_proc_shows(task))
		return -EPERM;

	snprintf(path, sizeof(path), "%d/mem", task_pid_nr_ns(task, ns));
	file = file_open_root_mnt(proc_mount, path, O_RDONLY, 0);
	if (IS_ERR(file))
		return PTR_ERR(file) == -ENOMEM ? -ENOMEM : -EPERM;
	fput(file);
	return 0;
}

/* -EBUSY if @task has begun to exit, which leaves nothing to check. */
static int check_may_debug(struct task_struct *task)
{
	int err;

	if (same_thread_group(task, current))
		return 0;
	err = open_memory(task);

	/* If it is not exiting yet, it had its id and its memory all along. */
	smp_rmb();
	return fpmode_is_user_thread(task) ? err : -EBUSY;
}

/*
 * Exec holds this mutex until the new credentials are in place, and
 * PTRACE_ATTACH takes it for the same reason as we do. A user can have it held
 * for ever, so it is never waited for.
 */
static int try_claim(struct task_struct *task)
{
	int err;

	/* A stranger must not even hold up the task's exec. */
	if (!fpmode_access_is_conceivable(task))
		return -EPERM;
	if (!mutex_trylock(&task->signal->cred_guard_mutex))
		return -EBUSY;
	err = check_may_debug(task);
	if (err)
		mutex_unlock(&task->signal->cred_guard_mutex);
	return err;
}

struct task_struct *fpmode_access_claim(u32 pid, u32 tid,
					struct netlink_ext_ack *extack)
{
	struct task_struct *task = fpmode_access_find(pid, tid, extack);
	int err;

	if (IS_ERR(task))
		return task;
	err = try_claim(task);
	if (!err)
		return task;
	put_task_struct(task);
	if (err == -EBUSY)
		NL_SET_ERR_MSG(extack,
			       "it is busy with an exec or another request");
	else if (err == -EPERM)
		NL_SET_ERR_MSG(extack, "you may not debug it");
	return ERR_PTR(err);
}

void fpmode_access_release(struct task_struct *task)
{
	mutex_unlock(&task->signal->cred_guard_mutex);
	put_task_struct(task);
}

int __init fpmode_access_init(void)
{
	struct file_system_type *proc;

	/* The mount shows the PID namespace of whoever makes it. */
	if (task_active_pid_ns(current) != &init_pid_ns) {
		pr_err("load the module from the initial PID namespace\n");
		return -EXDEV;
	}
	proc = get_fs_type("proc");
	if (!proc)
		return -ENODEV;
	proc_mount = kern_mount(proc);
	module_put(proc->owner);
	return PTR_ERR_OR_ZERO(proc_mount);
}

void fpmode_access_exit(void)
{
	kern_unmount(proc_mount);
}
