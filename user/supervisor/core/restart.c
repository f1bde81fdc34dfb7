// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A traced task is woken by signals that it ignores, and by the supervisor.
 * The kernel restarts most system calls afterwards, but some would fail with an
 * EINTR that the program never sees when it runs alone: epoll_wait(), any call
 * on a socket that has a time-out, many of a driver's.
 *
 * EINTR says that nothing was done, so every such call is made again. Only
 * close() has done its work by then.
 */
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

#define NEVER UINT64_MAX

enum timeout_form {
	TIMEOUT_MILLISECONDS,
	TIMEOUT_TIMESPEC,
	TIMEOUT_RING, /* in a struct io_uring_getevents_arg */
	TIMEOUT_RECEIVING, /* the argument is a descriptor, perhaps a socket's */
	TIMEOUT_SENDING,
};

/* Where calls have a time-out that would begin anew. */
static const struct timed_call {
	long number;
	enum timeout_form form;
	unsigned int argument;
	long timed_out; /* its result then */
} timed_calls[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, 0 },
#endif
	{ SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0 },
	{ SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0 },
	{ SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN },
	{ SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN },
	{ SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0 },
	{ SYS_io_uring_enter, TIMEOUT_RING, 4, -ETIME },
	{ SYS_read, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_readv, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_preadv2, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_accept, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_accept4, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_recvfrom, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_recvmsg, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_recvmmsg, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_splice, TIMEOUT_RECEIVING, 0, -EAGAIN },
	{ SYS_splice, TIMEOUT_SENDING, 2, -EAGAIN },
	{ SYS_write, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_writev, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_pwritev2, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_sendto, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_sendmsg, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_sendmmsg, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_sendfile, TIMEOUT_SENDING, 0, -EAGAIN },
	{ SYS_connect, TIMEOUT_SENDING, 0, -EINPROGRESS },
};

static uint64_t in_ns(uint64_t seconds, uint64_t nanoseconds)
{
	return seconds > UINT32_MAX ? 0 : seconds * 1000000000 + nanoseconds;
}

/* These give zero if there is no time-out that we can tell. */
static uint64_t timespec_ns(const struct task *task, uint64_t address,
			    size_t field_size)
{
	uint64_t seconds = 0;
	uint32_t nanoseconds;

	if (!address || task_read(task, address, &seconds, field_size) ||
	    task_read(task, address + field_size, &nanoseconds,
		      sizeof(nanoseconds)))
		return 0;
	return in_ns(seconds, nanoseconds);
}

static uint64_t ring_timeout_ns(const struct task *task, uint64_t address,
				uint32_t flags)
{
	struct io_uring_getevents_arg extra;

	/* Higher flags make the time absolute, or the address an index. */
	if ((flags & ~(IORING_ENTER_REGISTERED_RING | 7)) !=
		    IORING_ENTER_EXT_ARG ||
	    task_read(task, address, &extra, sizeof(extra)))
		return 0;
	return timespec_ns(task, extra.ts, sizeof(uint64_t));
}

/* Closing a copy of any other file could have effects, so look first. */
static int copy_socket(const struct task *task, int fd)
{
	char name[32], path[PROC_PATH_MAX];
	struct stat file;

	snprintf(name, sizeof(name), "fd/%d", fd);
	if (stat(proc_path(path, task->tid, name), &file) ||
	    !S_ISSOCK(file.st_mode))
		return -ENOTSOCK;
	return process_copy_file(task->process->pid, fd);
}

static uint64_t socket_timeout_ns(struct task *task, int fd, int option)
{
	int socket CLEANUP_CLOSE = copy_socket(task, fd), domain = 0;
	struct timeval timeout = { 0 };
	socklen_t size = sizeof(timeout);

	getsockopt(socket, SOL_SOCKET, option, &timeout, &size);
	size = sizeof(domain);
	getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size);
	/* A local connection is never left in progress. */
	if (domain == AF_UNIX)
		task->timed_out = -EAGAIN;
	return in_ns(timeout.tv_sec, timeout.tv_usec * 1000);
}

static uint64_t timeout_ns(struct task *task, const struct timed_call *kind,
			   const struct system_call *call)
{
	uint64_t argument = call->args[kind->argument];

	switch (kind->form) {
	case TIMEOUT_MILLISECONDS:
		return MAX((int)argument, 0) * 1000000ULL;
	case TIMEOUT_TIMESPEC:
		return timespec_ns(task, argument, arch_time_size(task));
	case TIMEOUT_RING:
		return ring_timeout_ns(task, argument, call->args[3]);
	case TIMEOUT_RECEIVING:
		return socket_timeout_ns(task, (int)argument, SO_RCVTIMEO);
	default:
		return socket_timeout_ns(task, (int)argument, SO_SNDTIMEO);
	}
}

/*
 * A restart begins the time-out anew, and a stream of signals would put it off
 * for ever. So the call is followed until it ends, and ended once it is due.
 */
static void start_following(struct task *task, const struct system_call *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(timed_calls); i++) {
		const struct timed_call *kind = &timed_calls[i];
		uint64_t timeout;

		if (kind->number != call->number)
			continue;
		task->timed_out = kind->timed_out;
		timeout = timeout_ns(task, kind, call);
		task->deadline_ns = timeout ? monotonic_ns() + timeout : NEVER;
		if (timeout)
			return;
	}
}

void restart_interrupted_call(struct task *task)
{
	struct user_regs_struct regs;
	struct system_call call;

	task->woken = task->stop_again = false;
	if (task_get_registers(task, &regs) ||
	    !arch_interrupted_call(task, &regs, &call) ||
	    call.number == SYS_close)
		return;
	if (!task->deadline_ns && !task->supervisor->detaching)
		start_following(task, &call);
	if (task->deadline_ns && monotonic_ns() >= task->deadline_ns) {
		arch_set_call_result(&regs, task->timed_out);
		task->deadline_ns = 0;
	} else {
		arch_restart_call(task, &regs, &call);
	}
	task_set_registers(task, &regs);
}

/*
 * On AArch64 a call must be seen before it is broken. One ignored signal can be
 * foreseen, and it is the usual one: a traced @child's parent gets SIGCHLD only
 * once we have reaped it. Gives the thread to interrupt after that, or NULL.
 */
struct task *restart_expect_sigchld(struct supervisor *supervisor, pid_t child)
{
	const struct task *dead = task_find(supervisor, child);
	struct task *parent;

	if (!dead || !dead->process || dead->process->pid != child)
		return NULL;
	parent = task_find(supervisor, dead->process->creator);
	if (!parent || !parent->process || parent->queued || parent->held ||
	    parent->woken)
		return NULL;
	arch_prepare_interrupt(parent);
	parent->woken = parent->slept_in.number >= 0 &&
			parent->slept_in.number != SYS_wait4;
	if (!parent->woken)
		parent->slept_in.number = -1;
	return parent->woken ? parent : NULL;
}

void restart_note_result(struct task *task, long result)
{
	struct user_regs_struct regs;

	/* This stop has taken the place of ours, and is too early to restart. */
	task->stop_again |= result == -EINTR && task->woken;
	task->woken = false;
	if (!task->deadline_ns || result == -EINTR)
		return;
	task->deadline_ns = 0;
	/* That is how the second connect() of a socket times out. */
	if (result == -EALREADY && task->timed_out == -EINPROGRESS &&
	    !task_get_registers(task, &regs)) {
		arch_set_call_result(&regs, -EINPROGRESS);
		task_set_registers(task, &regs);
	}
}
