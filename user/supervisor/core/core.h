/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_CORE_CORE_H
#define FPMODE_SUPERVISOR_CORE_CORE_H

/* What the files of the supervisor's core share. Agents do not include this. */
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/util.h"
#include "mode/programs.h"
#include "supervisor/requests/get_set.h"
#include "supervisor/signals/frames.h"
#include "supervisor/space/space.h"
#include "supervisor/supervisor.h"

#define ESCAPES_MAX 1024
#define CLIENTS_MAX 16
#define EXPECTED_MAX 8

struct supervisor {
	struct supervisor_options options;
	struct program_rules rules;

	void *tasks_by_tid; /* for tsearch() */
	LIST_HEAD(, task) tasks;
	/* Those that have stopped before their parent told of them. */
	LIST_HEAD(, task) unclaimed;
	size_t task_count;
	TAILQ_HEAD(, task) stops; /* not yet served */

	pid_t expected[EXPECTED_MAX]; /* the tasks most likely to stop next */
	unsigned int next_expected;
	uint64_t next_search_ns; /* for the stops of the others */
	bool needs_search;

	/* The hooks of one stop all ask for these. NULL once it has gone on. */
	const struct task *registers_of;
	struct user_regs_struct registers;

	pid_t root;
	int root_status;
	bool root_is_launcher; /* it has yet to execute PROG */
	bool anything_selected;
	bool has_inner_run; /* whose programs are out of sight */
	bool detaching;
	uint64_t clock; /* counts the changes to all address spaces */
	struct file_cache files;
	ARRAY(struct breakpoint_user)
	breakpoint_users; /* each that there has been */
	uint64_t next_tick_ns[AGENTS_MAX];

	struct error failure; /* from task_fail() */
	uint64_t escapes[ESCAPES_MAX]; /* hashes of the texts already given */
	unsigned int escape_count;

	LIST_HEAD(, debugger) debuggers;
	int listener;
	int clients[CLIENTS_MAX];
	unsigned int next_client;
};

static inline struct agent *agent_at(const struct supervisor *supervisor,
				     unsigned int slot)
{
	const struct agent_list *list = &supervisor->options.agents;

	return slot < list->count ? list->agents[slot] : NULL;
}

#define for_each_agent(each, supervisor)                         \
	for (struct agent *each = agent_at(supervisor, 0); each; \
	     each = agent_at(supervisor, each->slot + 1))

static inline bool task_has_agents(const struct task *task)
{
	return task_space(task) && !task_space(task)->is_bare;
}

/* Call @hook of each agent in @slots that has it, until one fails. */
#define call_some_agents(task, slots, hook, ...)                            \
	({                                                                  \
		int result = 0;                                             \
		for_each_agent(agent_, (task)->supervisor)                  \
			if (!result && task_has_agents(task) &&             \
			    (slots)&BIT(agent_->slot) && agent_->ops->hook) \
				result = check_hook(                        \
					task, agent_,                       \
					agent_->ops->hook(agent_, task,     \
							  ##__VA_ARGS__));  \
		result;                                                     \
	})

#define call_agents(task, ...) call_some_agents(task, ~0U, __VA_ARGS__)

static inline struct task *any_task(const struct supervisor *supervisor)
{
	if (!LIST_EMPTY(&supervisor->tasks))
		return LIST_FIRST(&supervisor->tasks);
	return LIST_FIRST(&supervisor->unclaimed);
}

static inline bool task_is_stopped(const struct task *task)
{
	return task->queued || task->held;
}

static inline int stop_event(int status)
{
	return status >> 16;
}

static inline bool is_spawn_stop(int status)
{
	return stop_event(status) == PTRACE_EVENT_FORK ||
	       stop_event(status) == PTRACE_EVENT_VFORK ||
	       stop_event(status) == PTRACE_EVENT_CLONE;
}

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* supervisor.c */
/* Like calloc(), with the agents' data behind it and their data[] at @offset. */
void *record_create(const struct supervisor *supervisor, enum agent_data kind,
		    size_t size, size_t offset);
bool agents_are_essential(const struct supervisor *supervisor);
unsigned long trace_options(const struct supervisor *supervisor);

/* notice.c */
bool task_was_killed(const struct task *task);
void task_kill(struct task *task, const char *reason);
int check_hook(struct task *task, const struct agent *agent, int result);

/* tasks.c */
struct task *task_find(const struct supervisor *supervisor, pid_t tid);
struct task *task_create(struct supervisor *supervisor, pid_t tid);
struct process *process_create(pid_t pid, const char *executable);
void task_join(struct task *task, struct process *process);
void task_destroy(struct task *task);
void process_forget_image(struct task *task);
void task_queue(struct task *task, int status);
void task_dequeue(struct task *task);

/* wait.c */
void stops_expect(struct supervisor *supervisor, pid_t tid);
/* Queue some or all of those that are ready. -ECHILD if none ever will be. */
int stops_collect(struct supervisor *supervisor);
/* The time until that must be called again, even without a SIGCHLD; or zero. */
uint64_t stops_time_to_search(const struct supervisor *supervisor);
int collect_stop(struct supervisor *supervisor, pid_t which, int flags);
int task_await(struct task *task);

/* task.c */
void task_forget_registers(const struct task *task);
/* Any ptrace @request that ends its stop. */
int task_release(const struct task *task, int request, int signal);
int task_request_stop(struct task *task);
int process_open_files(struct process *process);
void process_close_files(struct process *process);
int process_copy_file(pid_t pid, int fd);
int task_read_exec_name(const struct task *task, char name[PATH_MAX]);
long task_call_number(const struct task *task);
/* What PTRACE_GETEVENTMSG tells of its stop, or -ESRCH. */
long task_event_message(const struct task *task);

/* remote.c */
bool remote_has_signal_waiting(const struct task *task, bool shared_too);
int open_undumpable_child(struct task *child);

/* stop.c */
void serve_stop(struct task *task);
void task_resume(struct task *task, int signal);
int task_settle(struct task *task, struct unwinder *unwinder);

/* fork.c */
long memory_compare(pid_t a, pid_t b);
int serve_spawn(struct task *parent);
uint64_t rescue_unclaimed(struct supervisor *supervisor);

/* exec.c: these return STOP_DETACHED if the task has been let go. */
#define STOP_DETACHED 1
int serve_exec(struct task *task);
int process_read_executable(struct process *process);

/* privileged.c */
int release_if_privileged(struct task *task);

/* restart.c */
void restart_interrupted_call(struct task *task);
struct task *restart_expect_sigchld(struct supervisor *supervisor, pid_t child);
void restart_note_result(struct task *task, long result);

/* attach.c */
void process_stop(struct process *process, const struct task *except,
		  pid_t only);
struct process *process_seize(struct supervisor *supervisor,
			      const struct live_request *request, int *code,
			      struct error *error);
int task_adopt(struct task *task);
bool task_is_alive(const struct task *task);
void task_detach(struct task *task);

/* get_set.c */
int live_serve(struct process *process, const struct live_request *request,
	       thread_list *threads, struct error *error);

/* nesting.c */
int serve_nesting(struct task *task, const siginfo_t *info);

/* server.c */
/* Make @fd non-blocking, and have it wake the supervisor. */
void signal_when_ready(int fd);
void server_start(struct supervisor *supervisor);
void server_serve(struct supervisor *supervisor);
void server_stop(struct supervisor *supervisor);

#endif
