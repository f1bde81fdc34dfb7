/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SIGNALS_DISPOSITION_H
#define FPMODE_SUPERVISOR_SIGNALS_DISPOSITION_H

/*
 * When a trap raises a signal that is blocked or ignored, the kernel unblocks
 * it and resets its action, before a tracer gets to suppress it. So the actions
 * of the signals that our traps raise are remembered, and put back afterwards.
 *
 * These calls may run the task: see remote.h.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct object;
struct task;

struct disposition {
	enum {
		ACTION_DEFAULT,
		ACTION_IGNORE,
		ACTION_CATCH
	} kind;
	uint64_t action[4]; /* the kernel's struct sigaction, of any ABI */
	bool is_postponed; /* the kernel has the default one meanwhile */
};

#define TRAP_SIGNALS 4

struct dispositions {
	struct disposition all[TRAP_SIGNALS];
	/* Somebody calls dispositions_read() after each change. */
	bool followed;
	/*
	 * Better: somebody calls dispositions_serve_call(), and each thread keeps
	 * its mask, or else MASK_UNKNOWN, at the address in task.mask_record.
	 */
	bool reported;
	bool expects_faults; /* SIGSEGV may be ours, reported or not */
};

#define MASK_UNKNOWN UINT64_MAX /* no real one has SIGKILL */

/* Learns only what is ignored, and so does not run the task. */
void dispositions_init(struct task *task);
int dispositions_read(struct task *task);

enum follow_means {
	FOLLOW_BY_FILTER =
		1, /* x86-64 only, and it cannot be taken out again */
	FOLLOW_BY_BREAKPOINT = 2, /* which stops the program at every call */
};

/* Follow the sigaction() of @object, if it has one, by the first of @means that works. */
void dispositions_follow(struct task *task, const struct object *object,
			 unsigned int means);

/* Bring the record up to date, after a change that the task has not made. */
int dispositions_record_mask(const struct task *task);

/* Its next instruction calls rt_sigaction(), with the new action at @action. */
int dispositions_serve_call(struct task *task, int signal, uint64_t action);

/* After a trap of ours has raised @signal. */
int dispositions_repair(struct task *task, int signal);

/* The same, for a caller that knows what the mask was, as after remote_step(). */
int dispositions_put_back(struct task *task, int signal, bool was_blocked);

/* For the core. If a waiting signal has taken a trap's place, describe the trap. */
void dispositions_uncover_trap(const struct task *task, siginfo_t *info);
/* Like agent_ops.signal, for a signal that is the program's. */
int dispositions_prepare_delivery(struct task *task, const siginfo_t *info);
void dispositions_note_handler(struct task *task, int signal);

#endif
