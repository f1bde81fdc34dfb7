/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_HOOKS_H
#define FPMODE_HOOKS_H

#include <linux/atomic.h>
#include <linux/workqueue.h>

struct fpmode_probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

/* Probes that are attached only while something needs them. */
struct fpmode_hooks {
	struct fpmode_probe *probes;
	unsigned int count;
	unsigned long linger; /* jiffies from the last put to the detach */

	atomic_t users;
	bool attached;
	struct delayed_work detach;
};

/* Fork, exec, exit, signals and context switches; each record holds them. */
extern struct fpmode_hooks fpmode_task_hooks;

/* The end of every system call on the machine; each watch holds them. */
extern struct fpmode_hooks fpmode_syscall_hooks;

int fpmode_hooks_get(struct fpmode_hooks *hooks);

/* Neither sleeps. A hold is for one who knows that the hooks are attached. */
void fpmode_hooks_hold(struct fpmode_hooks *hooks);
void fpmode_hooks_put(struct fpmode_hooks *hooks);

int fpmode_hooks_init(struct fpmode_hooks *hooks, struct fpmode_probe *probes,
		      unsigned int count);

/* Detaches everything and waits for the probes that are running. */
void fpmode_hooks_stop(void);
void fpmode_hooks_exit(void);

#endif
