/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_AGENT_H
#define FPMODE_SUPERVISOR_AGENT_H

#include <signal.h>

#include "supervisor/task.h"

/*
 * An agent does the work that needs a program's memory: rewriting, holding,
 * tracing. It embeds this structure, and keeps its state for each task and
 * process in their data[slot].
 */
struct agent {
	const struct agent_ops *ops;
	struct supervisor *supervisor; /* this and @slot are filled in for it */
	unsigned int slot;
	/* The program would go wrong without it: it dies with the supervisor. */
	bool essential;
	/* Call tick() this often; zero for never. May change at any time. */
	unsigned int tick_us;
};

enum signal_verdict {
	SIGNAL_DELIVER, /* not mine: ask the next agent, then deliver it */
	SIGNAL_CONSUMED, /* the program never sees it */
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
	/* For task_code_use(); the task need not be stopped. */
	enum code_use (*uses)(const struct agent *agent,
			      const struct task *task, uint64_t address);

	/* Free data[slot], which is not NULL: on death, exec and detach. */
	void (*forget_task)(struct agent *agent, struct task *task);
	void (*forget_process)(struct agent *agent, struct process *process);
	void (*destroy)(struct agent *agent);
};

struct agent_list {
	unsigned int count;
	struct agent *agents[AGENTS_MAX];
};

#endif
