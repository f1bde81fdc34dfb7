/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_MONITOR_H
#define FPMODE_ANALYSIS_TRIAL_MONITOR_H

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdnoreturn.h>
#include <sys/queue.h>

#include "analysis/trial/trial.h"

#define ESCAPES_MAX 16

/*
 * The record of one run and of the process that looks after it. It is mapped in
 * the caller, the monitor, the launcher and the supervisor alike.
 */
struct monitor {
	pid_t pid;
	int done; /* reads as ended once the monitor has exited */
	struct subject subject;
	struct site_log *log; /* if sites are listed */
	LIST_ENTRY(monitor) link; /* for suspend.c */

	/* The caller's trial, for the others to fill in. Its pointers stay as they are. */
	struct trial trial;
	int ret; /* why there could be no run; trial.failure has the words */
	bool complete; /* the monitor has seen the run to its end */
	atomic_bool suspended; /* the caller is, so the run is to be */
	double start;
	bool refused; /* the mode cannot be had here */
	bool failed; /* fpmode has failed */
	bool applied; /* some program has run with the mode in force */
	bool hides_features;
	size_t escape_count;
	struct error escapes[ESCAPES_MAX];
};

/* In a new child of @parent. SIGTERM makes it clean up and exit. */
noreturn void monitor_main(struct monitor *monitor, pid_t parent);

/* In a new child of the monitor: become the program. */
noreturn void monitor_launch(struct monitor *monitor);

/* input.c: one run's progress through the input. */
struct feed {
	const struct replayed_input *input;
	int pipe; /* negative once there is nothing to do */
	off_t offset;
};

/* Returns the descriptor that the run is to read. */
int feed_start(struct feed *feed, const struct replayed_input *input);

/*
 * Pass on what can be without blocking, and say in @wait what to wait for. If
 * that is the source, another run may take the bytes first: so look again soon.
 */
int feed_advance(struct feed *feed, struct pollfd *wait);

/* fork() for a monitor, whose run Ctrl-Z then stops, until suspend_forget(). */
pid_t suspend_fork_monitor(struct monitor *monitor);
void suspend_forget(struct monitor *monitor);

#endif
