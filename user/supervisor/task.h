/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_TASK_H
#define FPMODE_SUPERVISOR_TASK_H

/* Threads and processes, and what agents can do to a stopped one. */
#include <elf.h>
#include <sys/queue.h>
#include <sys/user.h>

#include "base/array.h"
#include "base/clock.h"
#include "mode/registers.h"
#include "supervisor/notice.h"
#include "supervisor/signals/disposition.h"

#define AGENTS_MAX 4

struct address_space;
struct awaited_return;
struct debugged;
struct supervisor;

/* A thread group, from one exec to the next. */
struct process {
	pid_t pid;
	bool compat; /* a 32-bit program */
	bool selected; /* by --program */
	bool first; /* PROG's own image */
	char *executable;
	LIST_HEAD(, task) tasks;
	struct address_space *space; /* NULL without agents or a debugger */
	struct dispositions dispositions;

	/* The rest is the core's. */
	unsigned int staying; /* threads that have not begun to exit */
	pid_t creator; /* the thread that gets SIGCHLD for it; zero if unknown */
	int memory_fd;
	int maps_fd; /* only while it has a space */
	uint64_t auxv[AT_SYSINFO_EHDR + 1]; /* by type; zero until it is read */
	struct reload_search {
		unsigned long long library_size; /* at the last look */
		unsigned int looks; /* since that changed */
		bool are_found;
	} reloads;
	bool ending;
	bool is_dying; /* of a signal; only the thread that takes it may run */
};

struct system_call {
	long number; /* in the 64-bit table; -1 if it is not there */
	uint64_t args[6];
};

/* A floating-point exception that has trapped. Addresses are the original's. */
struct fp_trap {
	int code; /* its si_code; zero if there has been none */
	uint64_t pc; /* where the thread stopped */
	uint64_t culprit; /* the x87 traps only at its next instruction */
};

struct task {
	pid_t tid;
	struct supervisor *supervisor;
	struct process *process;
	LIST_ENTRY(task) thread_link;
	struct register_change policy;
	void *data[AGENTS_MAX];
	uint64_t mask_record; /* see disposition.h; zero if it keeps none */

	/* The rest is the core's. */
	LIST_ENTRY(task) link;
	TAILQ_ENTRY(task) queue_link;
	struct register_change in_force; /* the policy, unless it is dormant */
	struct register_change pending; /* to be made at its next stop */
	struct register_change child_missed; /* made while it was cloning */
	struct system_call slept_in; /* AArch64: when it was last interrupted */
	uint64_t deadline_ns; /* of a restarted system call, or to be claimed */
	uint64_t resumed_at; /* supervisor.clock when it last was */
	long timed_out; /* the result of that call once it is due */
	ARRAY(struct awaited_return) returns; /* of signal handlers */
	uint64_t interrupted_sp; /* the stack pointer before @delivering */
	int delivering; /* a signal whose handler may start at the next stop */
	int status; /* from waitpid(), while @queued */
	int parting_signal; /* to deliver on detaching, while @held */
	uint8_t syscall_tracers; /* BIT(slot) */
	uint8_t interrupters;
	bool in_sigaction; /* the dispositions are to be read after it */
	bool woken; /* by our request to stop, which may have broken a call */
	bool stop_again; /* this stop is no place to leave it */
	bool is_unadopted; /* seized, but the agents have yet to hear of it */
	bool exiting;
	bool queued;
	/* Its stop has been served, and it waits: for a debugger, or to be detached. */
	bool held;
	bool is_stepped; /* by a debugger, which must hear when a system call ends */
	struct debugged *debugged; /* NULL unless a debugger has it */
	struct fp_trap trap; /* its last */
};

#define for_each_thread(task, process) \
	LIST_FOREACH(task, &(process)->tasks, thread_link)

struct agent;

/* Of a pointer or a long. */
static inline size_t task_word_size(const struct task *task)
{
	return task->process->compat ? 4 : 8;
}

/* ptrace() with integers for arguments, and a negative errno for failure. */
int trace_request(int request, pid_t tid, uintptr_t address, uintptr_t data);

/* These need a stopped task, and return -ESRCH if it has been killed. */

/* On x86-64, a 32-bit task's registers come in the 64-bit layout. */
int task_get_registers(const struct task *task, struct user_regs_struct *regs);
int task_set_registers(const struct task *task,
		       const struct user_regs_struct *regs);
/* PTRACE_GETREGSET or PTRACE_SETREGSET, for the register @set. */
int task_transfer(const struct task *task, int request, int set, void *data,
		  size_t size);
int task_get_fp(const struct task *task, struct fp_state *state);
/* Vector registers are untouched. Flags of traps that it enables are cleared. */
int task_change_fp(const struct task *task,
		   const struct register_change *change);

/*
 * All of @size or an error. Private pages are written whatever their protection.
 * Code is written with task_patch().
 * The task may be running, but on some kernels a write then stops its process.
 */
int task_read(const struct task *task, uint64_t address, void *buffer,
	      size_t size);
int task_write(const struct task *task, uint64_t address, const void *buffer,
	       size_t size);

/* As much of @size as is mapped. */
ssize_t task_read_some(const struct task *task, uint64_t address, void *buffer,
		       size_t size);

int task_read_word(const struct task *task, uint64_t address, uint64_t *value);

/* An entry of the auxiliary vector; zero if there is none. */
int task_auxv(const struct task *task, uint64_t type, uint64_t *value);

/*
 * Resume a task from inside a hook with the ptrace @request, and wait for its
 * next stop, which is the caller's to handle. If it dies instead, the result
 * is -ESRCH and the supervisor sees to the rest.
 */
int task_step(struct task *task, int request, int signal, int *status);

/* Stop the other threads of the process. They go on after the hook returns. */
void task_stop_siblings(struct task *task);

/*
 * The same, and give the children that they have forked their records now. For
 * a change that journal_catch_up() cannot make up for: memory that comes or goes.
 */
void task_settle_forks(struct task *task);

/* Ask for agent_ops.interrupted. A sleeping task sees no EINTR from it. */
int task_interrupt(struct task *task, const struct agent *agent);

/* Turn agent_ops.syscall on or off for this task. Exec turns it off. */
void task_trace_syscalls(struct task *task, const struct agent *agent, bool on);

void task_notice(const struct task *task, enum notice_kind kind,
		 const char *format, ...) __attribute__((format(printf, 3, 4)));

/*
 * A NOTICE_ESCAPE that @text is true of the file @path. It may be true of every file
 * of a package, so only the first few are named unless the user asks for detail.
 */
void task_notice_file(const struct task *task, const char *path,
		      const char *text);

/* For a hook to return: gives @code, and the words for its NOTICE_FAILURE. */
int task_fail(const struct task *task, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
