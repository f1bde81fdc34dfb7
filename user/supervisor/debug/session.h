/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_SESSION_H
#define FPMODE_SUPERVISOR_DEBUG_SESSION_H

/* What the files of the debugger share. */
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"
#include "supervisor/debug/packet.h"
#include "supervisor/space/remote.h"

#define WATCHPOINTS_MAX 4

enum pace {
	PACE_STOP,
	PACE_CONTINUE,
	PACE_STEP,
};

enum debug_event {
	DEBUG_NONE,
	DEBUG_STEPPED,
	DEBUG_BREAKPOINT,
	/* These cannot be had again by running on, so they wait for their turn. */
	DEBUG_WATCHPOINT,
	DEBUG_SIGNAL,
	DEBUG_FORK,
	DEBUG_VFORK,
	DEBUG_VFORK_DONE,
	DEBUG_EXEC,
};

struct shown_registers;

/* A thread of a process that is being debugged. */
struct debugged {
	struct debugger *debugger;
	struct task *task;
	TAILQ_ENTRY(debugged) link;

	/* What gdb has asked of it. A step goes on while it is in the range. */
	enum pace pace;
	uint64_t range_start, range_end;
	int signal; /* to be delivered when it goes on */
	bool is_signal_passed; /* gdb has agreed to that */

	bool has_moved; /* since the step began */
	/* Which it is at, of the instructions that start at one place in a copy. */
	uint64_t place;
	int passing; /* a signal from gdb that is on its way */
	siginfo_t info; /* of the last one that it stopped for */
	bool in_vfork;
	bool is_unannounced; /* gdb has yet to hear of the fork */
	bool is_watching;

	/* What gdb has yet to be told. */
	enum debug_event event;
	uint64_t event_value; /* the address that is watched, or the child */
	uint64_t event_time;

	struct shown_registers *registers;
};

struct watchpoint {
	pid_t pid; /* zero if it is not in use */
	uint64_t address;
	unsigned int size;
	bool sees_reads;
};

struct ended_process {
	pid_t pid;
	int status;
};

/* One gdb. It stops all its threads whenever one has something to tell. */
struct debugger {
	struct supervisor *supervisor;
	LIST_ENTRY(debugger) link;
	int fd;
	enum {
		DEBUGGER_LAUNCHING,
		DEBUGGER_RUNNING,
		DEBUGGER_STOPPING,
		DEBUGGER_STOPPED,
	} state;
	bool has_launched; /* the program ends with gdb */
	bool is_over;
	bool is_interrupted;
	uid_t owner; /* of the memory that its client has proved access to */
	pid_t terminal_group;

	TAILQ_HEAD(, debugged) threads; /* oldest first */
	ARRAY(struct ended_process) ended; /* that gdb has yet to be told of */
	uint64_t clock; /* counts events */
	struct watchpoint watchpoints[WATCHPOINTS_MAX];

	/* What gdb has set or begun. */
	struct thread_id selected;
	uint64_t passed_signals;
	bool skips_acks, follows_forks;
	size_t threads_listed;
	int file; /* one of the process's in /proc, or -1 */
	uint32_t module_id_offset; /* in the loader's struct link_map */

	struct packet_reader reader;
};

#define for_each_debugged(thread, debugger) \
	TAILQ_FOREACH(thread, &(debugger)->threads, link)

static inline pid_t pid_of(const struct debugged *thread)
{
	return thread->task->process->pid;
}

static inline bool id_names(struct thread_id id, const struct debugged *thread)
{
	return !thread->is_unannounced &&
	       (!id.pid || id.pid == pid_of(thread)) &&
	       (!id.tid || id.tid == thread->task->tid);
}

/* session.c */
void debugger_send(struct debugger *debugger, const struct packet *packet);
/* A line or more for gdb to print, while it waits for an answer. */
void debugger_print(struct debugger *debugger, const char *text);
/* Let the threads of @pid, or all of them, run on as they would without gdb. */
void debugger_detach(struct debugger *debugger, pid_t pid);
void debugger_kill(struct debugger *debugger, pid_t pid);
bool thread_is_alive(const struct debugged *thread);
/* A live one that @id names, or NULL. */
struct debugged *thread_find(const struct debugger *debugger,
			     struct thread_id id);

/* control.c */
extern const struct breakpoint_ops debugger_breakpoint;
void thread_set_event(struct debugged *thread, enum debug_event event,
		      uint64_t value);
/* The address in the original code that it is at. */
uint64_t thread_place(const struct debugged *thread, uint64_t pc);
/* Let a task that is held go on, with @signal unless that is zero. */
void task_unhold(struct task *task, int signal, const siginfo_t *info);

/* stops.c */
void threads_stop(struct debugger *debugger);
/* Each has been given its pace. */
void threads_start(struct debugger *debugger);
void threads_report(struct debugger *debugger);
/* To show the user: one that is in no system call, if there is any. Or NULL. */
struct debugged *thread_at_work(const struct debugger *debugger);
void describe_stop(struct debugged *thread, int signal, struct packet *answer);

/* commands.c and queries.c. An empty answer says that a request is unknown. */
enum {
	ANSWER_GIVEN,
	ANSWER_OK,
	ANSWER_LATER,
};

struct gdb_request {
	struct debugger *debugger;
	struct debugged *thread; /* the one that is selected */
	const char *text; /* what follows the name */
	struct packet answer;
};

struct gdb_command {
	const char *name;
	/* Gives one of the above, or a negative errno. */
	int (*serve)(struct gdb_request *request);
	bool needs_thread;
};

extern const struct gdb_command gdb_queries[]; /* ends with a nameless one */
void command_serve(struct debugger *debugger, const char *text);

/* Each architecture has the rest. */

/* gdb's target description, which numbers the registers. */
void registers_describe(const struct task *task, struct packet *xml);
/* In hexadecimal: all of them, or as "NUMBER:VALUE;" those of the frame. */
int registers_list(struct debugged *thread, struct packet *answer);
void registers_list_frame(struct debugged *thread, struct packet *answer);
int register_store(struct debugged *thread, uint64_t number, const char *hex);
/* Changes reach the thread only here, and must before it runs. */
void registers_commit(struct debugged *thread);
void registers_free(struct debugged *thread);
/* For `monitor x87`. */
int registers_tell_precise(struct debugged *thread, struct packet *text);
/* The address of the thread's block of variables for that module, or zero. */
uint64_t thread_local_block(const struct task *task, uint64_t module);

/* Whether going on would make a system call, or one that was broken off again. */
bool is_at_system_call(const struct task *task,
		       const struct user_regs_struct *regs);
bool is_amid_system_call(const struct user_regs_struct *regs);

/* For the selected process. Either all of the bytes are taken, or none. */
int watchpoint_set(struct debugger *debugger, struct watchpoint whole);
void watchpoint_clear(struct debugger *debugger, struct watchpoint whole);
/* Give the stopped thread those of its process, or none. */
void watchpoints_load(struct debugged *thread, bool on);
/* The address of one that it has hit since the last call, or zero. */
uint64_t watchpoint_hit(struct debugged *thread);

#endif
