/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_BREAKPOINT_H
#define FPMODE_SUPERVISOR_SPACE_BREAKPOINT_H

/*
 * Breakpoints, which the agents share. They hold for all threads, are inherited
 * by fork, and go at exec and detach. One that is left behind kills the program,
 * so an agent that sets any in a program that it launched is essential.
 */
#include "supervisor/agent.h"

/* It returns what hooks of agent_ops do. */
typedef int breakpoint_fn(struct agent *agent, struct task *task,
			  uint64_t address);

/* Either is optional. */
struct breakpoint_ops {
	/* The task is at @address. To skip the instruction, move it on. */
	breakpoint_fn *before;
	/* The instruction has been run, or else a signal is on its way. */
	breakpoint_fn *after;
};

/*
 * @task only names the process, and need not be stopped. Those at one address
 * are called in the order of setting; to set the same again does nothing.
 */
int breakpoint_set(struct task *task, uint64_t address, struct agent *agent,
		   const struct breakpoint_ops *ops);
void breakpoint_clear(struct task *task, uint64_t address,
		      const struct breakpoint_ops *ops);

/*
 * Make known all of @addresses, which ascend and are not yet known. Setting many
 * without this would move the later ones in the table once for each.
 */
int breakpoints_prepare(struct task *task, const uint64_t *addresses,
			size_t count);

/* How often the process has hit it, counting a hit that is being served. */
uint64_t breakpoint_hits(const struct task *task, uint64_t address);

/*
 * Change the instruction under a breakpoint, which is safe while other threads
 * run. If @code is longer, it must end with the bytes that are there already.
 */
int breakpoint_replace(struct task *task, uint64_t address, const uint8_t *code,
		       size_t size);

/* Whether one has ever been prepared or set there. */
bool breakpoint_is_known(const struct task *task, uint64_t address);

/*
 * @code is about to be written at @address. Each breakpoint there goes to where
 * @place_of says, and keeps its name; zero ends it. Any that stay are put into
 * @code.
 */
void breakpoints_cover(struct task *task, uint64_t address, uint8_t *code,
		       size_t size,
		       uint64_t (*place_of)(uint64_t address,
					    const void *context),
		       const void *context);

/* The memory from @start up to @end has been unmapped. */
void breakpoints_drop(struct task *task, uint64_t start, uint64_t end);

/* Take the breakpoints out of @code, which was read from @address. */
void breakpoints_hide(const struct task *task, uint64_t address, void *code,
		      size_t size);

/* Like remote_step(), also where the next instruction has a breakpoint. */
int breakpoints_step(struct task *task);

/*
 * For the core, if process->breakpoints is set. They are weak so that a program
 * without agents links no decoder. The first is like agent_ops.signal.
 */
__attribute__((weak)) int breakpoints_serve(struct task *task,
					    const siginfo_t *info);
__attribute__((weak)) int breakpoints_inherit(struct task *parent,
					      struct task *child,
					      bool shares_memory);
__attribute__((weak)) void breakpoints_detach(struct task *task);
__attribute__((weak)) void breakpoints_forget(struct process *process);

#endif
