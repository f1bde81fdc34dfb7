/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_INTERCEPTOR_H
#define FPMODE_AGENTS_INTERCEPTOR_H

#include "base/rate_limit.h"
#include "binary/control_insns.h"
#include "supervisor/space/space.h"

/* An interceptor's data for a file starts with this. */
struct intercepted_file {
	struct function_finder functions;
	control_insn_list insns;
};

/* A function whose control instructions have been hit. */
struct hit_function {
	uint64_t start;
	struct rate_limit hits;
	unsigned int rests;
	uint64_t until_ns; /* the end of its rest */
	bool resting;
	bool keeps_copy; /* of MXCSR */
};

/* An interceptor's data for an address space, which a fork copies, starts with this. */
struct interception {
	ARRAY(struct hit_function)
	functions; /* in the order of their addresses */
	unsigned int resting; /* functions */
	unsigned int resting_savers; /* those that may keep a copy of MXCSR */
	bool has_rested; /* or has been replaced, after it had its breakpoints */
	bool has_gaps; /* a control instruction has been without its breakpoint */
};

/* An agent that stops at control instructions starts with this. */
struct interceptor {
	struct agent agent;
	unsigned int kinds; /* enum control_kind */
	const struct breakpoint_ops *control_ops;
	/* Optional: a function that may keep a copy of MXCSR is about to rest. */
	void (*before_saver_rests)(struct agent *agent, struct task *task);
};

static inline struct interception *interception_of(const struct agent *agent,
						   const struct task *task)
{
	return task_space(task)->data[agent->slot];
}

static inline struct intercepted_file *
intercepted_file_of(const struct agent *agent, const struct object *object)
{
	return object->file->data[agent->slot];
}

/* For the agent's hooks of the same names. */
int interceptor_new_space(struct agent *agent, struct task *task,
			  const struct task *parent);
int interceptor_loaded(struct agent *agent, struct task *task,
		       struct object *object);
int interceptor_unloaded(struct agent *agent, struct task *task,
			 const struct object *object);
void interceptor_forget_space(struct agent *agent, struct task *task);
void interceptor_forget_file(struct agent *agent, struct mapped_file *file);

/* Whether the code there is the file's, so that it can take a breakpoint. */
bool can_break_at(const struct task *task, const struct object *object,
		  uint64_t address);

/* The control instruction at @address, or NULL. */
struct control_insn *interceptor_insn_at(const struct agent *agent,
					 const struct task *task,
					 uint64_t address);

/* The first one of the function that starts at @start, or NULL. */
struct control_insn *interceptor_first_insn(const struct agent *agent,
					    const struct object *object,
					    uint64_t start);

/* Count a hit of the instruction at @address. True if that starts a rest. */
bool interceptor_charge(struct agent *agent, struct task *task,
			uint64_t address);

/* End the rests that are over, or @all. The task need not be stopped. */
void interceptor_wake(struct agent *agent, struct task *task, bool all);

#endif
