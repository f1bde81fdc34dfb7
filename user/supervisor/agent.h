/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_AGENT_H
#define FPMODE_SUPERVISOR_AGENT_H

/* The hooks through which the supervisor drives an agent. */
#include <signal.h>

#include "supervisor/arch/abi.h"

struct copy_state;
struct mapped_file;
struct object;

/*
 * An agent does the work that needs a program's memory: rewriting, holding,
 * tracing. It starts with this structure, and keeps its state for each task,
 * address space, object and file in their data[slot].
 */
struct agent {
	const struct agent_ops *ops;
	struct supervisor *supervisor; /* this and @slot are filled in for it */
	unsigned int slot;
	/* The program would go wrong without it: it dies with the supervisor. */
	bool essential;
	/* Call tick() this often; zero for never. May change at any time. */
	unsigned int tick_us;
	bool needs_executing; /* that hook costs a stop, so it is off without this */
	/* The core has its decoder from here, so that the launcher links none. */
	typeof(abi_is_movable) *is_movable;
};

enum signal_verdict {
	SIGNAL_DELIVER, /* not mine: ask the next agent, then deliver it */
	SIGNAL_CONSUMED, /* the program never sees it */
};

/* The core allocates an agent's data for each of these, all zero at first. */
enum agent_data {
	DATA_OF_TASK,
	DATA_OF_SPACE,
	DATA_OF_FILE,
	DATA_KINDS
};

/*
 * Every hook is optional. Its task is stopped and is resumed afterwards. Only
 * processes that --program selects are shown to an agent.
 *
 * A hook that returns -ESRCH says that the task has died. Any other negative
 * errno is a NOTICE_FAILURE, which task_fail() words, and kills the process if
 * the agent is essential.
 */
struct agent_ops {
	size_t data_size[DATA_KINDS];
	/*
	 * Before the other hooks: the task has a new address space. After a fork
	 * it is a copy of that of @parent, objects and all. Otherwise @parent is
	 * NULL, and loaded() will tell of each object.
	 */
	int (*new_space)(struct agent *agent, struct task *task,
			 const struct task *parent);
	/* Next, for each task of such a space. It may yet have to stop. */
	int (*new_task)(struct agent *agent, struct task *task);
	/* Before its constructors have run, unless the process was adopted. */
	int (*loaded)(struct agent *agent, struct task *task,
		      struct object *object);
	/* It has been unmapped, and is about to be forgotten. */
	int (*unloaded)(struct agent *agent, struct task *task,
			const struct object *object);
	/* A new image, with its registers set, before its first instruction. */
	int (*exec)(struct agent *agent, struct task *task);
	/* A thread that was already running when it was seized. */
	int (*adopt)(struct agent *agent, struct task *task);
	/*
	 * A new thread or process, before its first instruction. Both tasks
	 * are stopped. For a thread, child->process == parent->process.
	 */
	int (*spawn)(struct agent *agent, struct task *parent,
		     struct task *child, bool shares_memory);
	/* A signal is about to be delivered. Returns an enum signal_verdict. */
	int (*signal)(struct agent *agent, struct task *task,
		      const siginfo_t *info);
	/* At the first instruction of a handler, with its registers set. */
	int (*handler)(struct agent *agent, struct task *task, int signal);
	/* A system call's entry or exit, after task_trace_syscalls(). */
	int (*syscall)(struct agent *agent, struct task *task);
	/* The stop that task_interrupt() asked for. */
	int (*interrupted)(struct agent *agent, struct task *task);
	/* `fpmode set` has changed the task's registers and policy. */
	int (*changed)(struct agent *agent, struct task *task,
		       const struct register_change *change);
	/* `fpmode get` has read @state: take out what is the agent's doing. */
	int (*shown)(struct agent *agent, struct task *task,
		     struct fp_state *state);
	/* For a debugger or a core dump: fill in state->displaced. */
	int (*describe)(struct agent *agent, struct task *task,
			struct copy_state *state);
	/* It is about to call execve(), which may fail. */
	int (*executing)(struct agent *agent, struct task *task);
	/* It is about to exit; registers and memory are still there. */
	int (*exiting)(struct agent *agent, struct task *task);
	/* After that, for one thread: the whole process is about to end. */
	int (*ending)(struct agent *agent, struct task *task);
	/*
	 * PROG and all selected processes have ended or are about to, and no
	 * inner run has taken any. @task, the last, may not be selected itself.
	 */
	void (*conclude)(struct agent *agent, const struct task *task);
	/*
	 * It is about to run on untraced: leave it as it was found. All threads
	 * of its process are stopped, and each gets this call.
	 */
	int (*detach)(struct agent *agent, struct task *task);
	/* No task is stopped for this one. */
	void (*tick)(struct agent *agent);

	/* Free what data[slot] points to, which may be all zero still. */
	void (*forget_task)(struct agent *agent, struct task *task);
	void (*forget_space)(struct agent *agent, struct task *task);
	void (*forget_file)(struct agent *agent, struct mapped_file *file);
	/* The same for the agent itself, which the core then gives to free(). */
	void (*destroy)(struct agent *agent);
};

static inline void agent_init(struct agent *agent, const struct agent_ops *ops)
{
	*agent = (struct agent){ .ops = ops, .is_movable = abi_is_movable };
}

struct agent_list {
	unsigned int count;
	struct agent *agents[AGENTS_MAX];
};

#endif
