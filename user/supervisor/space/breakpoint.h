/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_BREAKPOINT_H
#define FPMODE_SUPERVISOR_SPACE_BREAKPOINT_H

/*
 * Breakpoints, which the agents share. They hold for all threads and in the copy
 * of a rewritten function, are inherited by fork, and go at exec and detach. One
 * that is left behind kills the program, so an agent that sets any in a program
 * that it launched is essential.
 */
#include "supervisor/agent.h"

struct installed_copy;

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

#define BREAKPOINT_USERS_MAX 6

struct breakpoint_user {
	struct agent *agent; /* NULL for the core */
	const struct breakpoint_ops *ops;
};

/* It outlives its users, since a thread may have hit it just before the end. */
struct breakpoint {
	uint64_t address;
	uint32_t hits;
	uint8_t beneath[TRAP_SIZE]; /* what the trap covers */
	uint8_t replaced; /* so many bytes, which may take no other breakpoint */
	bool planted;
	bool is_in_copy; /* it serves the users of the original instruction too */
	uint8_t user_count;
	uint8_t users[BREAKPOINT_USERS_MAX]; /* in supervisor.breakpoint_users */
};

/* In the order of their addresses. */
typedef ARRAY(struct breakpoint) breakpoint_list;

/*
 * @task only names the process, and need not be stopped. Those at one address
 * are called in the order of setting; to set the same again does nothing.
 */
int breakpoint_set(struct task *task, uint64_t address, struct agent *agent,
		   const struct breakpoint_ops *ops);
void breakpoint_clear(struct task *task, uint64_t address,
		      const struct breakpoint_ops *ops);
/* Each that was set with @ops. */
void breakpoints_clear(struct task *task, const struct breakpoint_ops *ops);
bool breakpoint_is_set(const struct task *task, uint64_t address,
		       const struct breakpoint_ops *ops);

/* How often the process has hit it, counting a hit that is being served. */
uint64_t breakpoint_hits(const struct task *task, uint64_t address);

/*
 * Change the instruction under a breakpoint, which is safe while other threads
 * run. If @code is longer, it must end with the bytes that are there already.
 * In a copy, the users of the original then no longer stop at it.
 */
int breakpoint_replace(struct task *task, uint64_t address, const uint8_t *code,
		       size_t size);

/* Whether one has ever been set there, and whether its trap is there now. */
bool breakpoint_is_known(const struct task *task, uint64_t address);
bool breakpoint_is_planted(const struct task *task, uint64_t address);

/* task_write() for code. Breakpoints stay, with @code beneath them. */
__attribute__((warn_unused_result)) int task_patch(const struct task *task,
						   uint64_t address,
						   const void *code,
						   size_t size);

/* For object_add_copy(). */
int breakpoints_follow_copy(struct task *task,
			    const struct installed_copy *installed);

/* The memory from @start up to @end has been unmapped. */
void breakpoints_drop(struct task *task, uint64_t start, uint64_t end);

/* Take the breakpoints out of @code, which was read from @address. */
void breakpoints_hide(const struct task *task, uint64_t address, void *code,
		      size_t size);

/* As many bytes as an instruction can have, or up to the end of the page. */
int task_read_instruction(const struct task *task, uint64_t address,
			  struct instruction_bytes *code);

/* Like remote_step(), also where the next instruction has a breakpoint. */
int breakpoints_step(struct task *task);

/* For the core. The first is like agent_ops.signal. */
int breakpoints_serve(struct task *task, const siginfo_t *info);
void breakpoints_detach(struct task *task);

#endif
