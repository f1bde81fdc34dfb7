/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_CONTROL_WRITES_H
#define FPMODE_AGENTS_CONTROL_WRITES_H

/*
 * Follow the objects that a process loads, and keep breakpoints on their
 * instructions that touch a control register. A function that reaches them too
 * often is given a rest, so the cost stays bounded.
 *
 * This takes the agent's process->data[slot].
 */
#include "binary/landmarks.h"
#include "supervisor/space/breakpoint.h"
#include "supervisor/space/file_cache.h"

/* A file that some process has loaded. */
struct watched_file {
	struct cached_file cached;
	struct landmarks landmarks;
	const void *data; /* the agent's */
};

struct watched_object {
	struct watched_file *file;
	uint64_t inode; /* as the memory map has it */
	uint64_t bias; /* from linked addresses to live ones */
};

struct watched_function {
	uint64_t start;
	uint64_t bias;
	const struct site *sites;
	unsigned int site_count;
	unsigned int hits_left;
	unsigned int rests;
	uint64_t until_ns; /* the end of its rest, or else its last hit */
	bool resting;
};

/* Of one address space. */
struct watch {
	unsigned int references;
	uint64_t generation; /* no other set of objects has the same */
	ARRAY(struct watched_object) objects;
	ARRAY(struct watched_function) functions;
	unsigned int resting; /* functions */
	unsigned int resting_copiers; /* those that may keep a copy of MXCSR */
	bool has_rested; /* or has been replaced, after it was watched */
	uint64_t jvm_stub; /* for the tracer: a write of MXCSR in no object */
	bool has_gaps; /* a control site has been without its breakpoint */
};

/* An agent that watches starts with this. */
struct watcher {
	struct agent agent;
	unsigned int kinds; /* enum site_kind */
	const struct breakpoint_ops *control_ops;
	const struct breakpoint_ops *compute_ops; /* for SITE_COMPUTES_X87 */
	/* Before its constructors have run, unless the process was adopted. */
	int (*loaded)(struct agent *agent, struct task *task,
		      const struct watched_object *object);
	/* Optional: a function that copies MXCSR is about to go unwatched. */
	void (*before_copier_rests)(struct agent *agent, struct task *task);

	struct file_cache files;
	uint64_t generation;
};

static inline struct watch *watch_of(const struct agent *agent,
				     const struct task *task)
{
	return task->process->data[agent->slot];
}

/* For the hooks exec or adopt, spawn, forget_process and destroy. */
int watch_start(struct agent *agent, struct task *task);
int watch_inherit(struct agent *agent, struct task *parent, struct task *child,
		  bool shares_memory);
void watch_forget(struct agent *agent, struct process *process);
void watcher_release(struct watcher *watcher);

/* Look for objects that the dynamic loader has not told of. */
int watch_refresh(struct agent *agent, struct task *task);

/* These give NULL if there is none. */
const struct watched_object *watch_object(const struct watch *watch,
					  uint64_t address);
struct site *watch_site(const struct watch *watch, uint64_t address);

/* Count a hit of the control site at @address. True if that starts a rest. */
bool watch_charge(struct agent *agent, struct task *task, uint64_t address);

/* End the rests that are over, or @all. The task need not be stopped. */
void watch_wake(struct agent *agent, struct task *task, bool all);

#endif
