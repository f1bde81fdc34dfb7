/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_SUSPEND_H
#define FPMODE_ANALYSIS_TRIAL_SUSPEND_H

#include <sys/types.h>

struct monitor;

/* fork() for a monitor, whose run Ctrl-Z then stops, until suspend_forget(). */
pid_t suspend_fork_monitor(struct monitor *monitor);
void suspend_forget(struct monitor *monitor);

/* clock_seconds(), less the time that this process has been suspended. */
double running_seconds(void);

#endif
