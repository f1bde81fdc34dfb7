/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_REMOTE_H
#define FPMODE_SUPERVISOR_SPACE_REMOTE_H

/*
 * Making a stopped task run a little. Its signals wait meanwhile. A signal that
 * it was stopped for is lost, so the hook must go on to consume that. Not for
 * the parent in agent_ops.spawn, nor at the entry of a system call.
 */
#include <signal.h>
#include <sys/syscall.h>

#include "supervisor/arch/abi.h"

/* The result of the call, or a negative errno. All registers are kept. */
long remote_syscall(struct task *task, const struct system_call *call);

/* Whether a seccomp filter binds it that does not bind the supervisor too. */
bool remote_is_sandboxed(const struct task *task);

#define MAP_ANYWHERE (-1)

/* New memory, for code or else for data. -EEXIST if @address cannot be had. */
long remote_map(struct task *task, int64_t address, uint64_t size,
		bool executable);
void remote_unmap(struct task *task, uint64_t address, uint64_t size);

/*
 * Run the next instruction, which must not be a system call. Gives zero, or the
 * number of a signal that came instead: the task is then stopped for it, with
 * the instruction still to run, and remote_defer_signal() lets it have that.
 */
int remote_step(struct task *task);

/* The same, for @code in place of the next instruction. It must be movable. */
int remote_step_instead(struct task *task,
			const struct instruction_bytes *code);

/* Run the next instruction, a system call that does not sleep: its result. */
long remote_step_call(struct task *task);

void remote_defer_signal(struct task *task, int signal);

/* These are about the thread's own signals, and not its process's. */
void remote_send_signal(const struct task *task, int signal);
bool remote_is_pending(const struct task *task, int signal);

/* Put the @signal that it is stopped for back among those that wait, as it is. */
int remote_requeue_signal(struct task *task, int signal);

/* Whether it is stopped for no signal and in no event, so it is free to run. */
bool remote_is_parked(const struct task *task);

/* Whether an instruction has raised a signal that is yet to be reported. */
bool remote_has_fault_waiting(const struct task *task);

/* The signal mask: bit 0 is signal 1. */
#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))
#define FAULT_SIGNALS \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL))

int remote_get_blocked(const struct task *task, uint64_t *blocked);
int remote_set_blocked(const struct task *task, uint64_t blocked);

#endif
