// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Passes Ctrl-Z and `fg` on to the monitors. Their runs are in other sessions,
 * where the terminal's signals do not reach.
 */
#include <stdatomic.h>

#include "analysis/trial/monitor.h"
#include "base/clock.h"
#include "base/util.h"

/* The handler walks this, so it changes only while SIGTSTP is blocked. */
static LIST_HEAD(, monitor) monitors;
static atomic_uint_least64_t suspended_ns;

static void tell_monitors(bool suspended)
{
	struct monitor *monitor;

	LIST_FOREACH(monitor, &monitors, link) {
		monitor->suspended = suspended;
		/* This wakes it, and does no harm before it is ready. */
		kill(monitor->pid, SIGCHLD);
	}
}

static void on_stop(int number)
{
	struct sigaction ours, by_default = { .sa_handler = SIG_DFL };
	uint64_t since = monotonic_ns();
	int saved_errno = errno;

	tell_monitors(true);
	sigaction(number, &by_default, &ours);
	raise(number);
	mask_signal(SIG_UNBLOCK, SIGTSTP);
	/* We have been continued. */
	mask_signal(SIG_BLOCK, SIGTSTP);
	sigaction(number, &ours, NULL);
	tell_monitors(false);
	suspended_ns += monotonic_ns() - since;
	errno = saved_errno;
}

static void catch_stop(void)
{
	struct sigaction old,
		ours = { .sa_handler = on_stop, .sa_flags = SA_RESTART };

	if (!sigaction(SIGTSTP, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(SIGTSTP, &ours, NULL);
}

pid_t suspend_fork_monitor(struct monitor *monitor)
{
	sigset_t mask;
	pid_t pid;

	mask = mask_signal(SIG_BLOCK, SIGTSTP);
	catch_stop();
	pid = fork();
	if (pid > 0) {
		monitor->pid = pid;
		LIST_INSERT_HEAD(&monitors, monitor, link);
	} else if (!pid) {
		LIST_INIT(&monitors);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return pid;
}

void suspend_forget(struct monitor *monitor)
{
	sigset_t mask = mask_signal(SIG_BLOCK, SIGTSTP);

	LIST_REMOVE(monitor, link);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

double running_seconds(void)
{
	return (double)(monotonic_ns() - suspended_ns) * 1e-9;
}
