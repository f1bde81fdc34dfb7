// SPDX-License-Identifier: LGPL-2.1-or-later
/* The supervisor's life and its main loop. */
#include <sys/resource.h>

#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"

/* Under a flood of stops, look at signals and the clock this often. */
#define STOPS_PER_ROUND 64

int supervisor_create(struct supervisor **result,
		      const struct supervisor_options *options)
{
	struct supervisor *supervisor = calloc(1, sizeof(*supervisor));

	if (!supervisor)
		return -ENOMEM;
	supervisor->options = *options;
	supervisor->root_status = supervisor->listener = -1;
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		supervisor->clients[i] = -1;
	TAILQ_INIT(&supervisor->stops);
	TAILQ_INIT(&supervisor->files.spares);
	if (options->plan)
		program_rules_from_plan(&supervisor->rules, options->plan);
	for (unsigned int slot = 0; slot < options->agents.count; slot++) {
		options->agents.agents[slot]->supervisor = supervisor;
		options->agents.agents[slot]->slot = slot;
	}
	*result = supervisor;
	return 0;
}

void supervisor_destroy(struct supervisor *supervisor)
{
	struct task *task;

	debuggers_end(supervisor);
	while ((task = any_task(supervisor)))
		task_destroy(task);
	files_trim(supervisor, 0);
	array_free(&supervisor->breakpoint_users);
	for (unsigned int slot = 0; slot < supervisor->options.agents.count;
	     slot++) {
		struct agent *agent = agent_at(supervisor, slot);

		if (agent->ops->destroy)
			agent->ops->destroy(agent);
		free(agent);
	}
	server_stop(supervisor);
	free(supervisor);
}

void *record_create(const struct supervisor *supervisor, enum agent_data kind,
		    size_t size, size_t offset)
{
	size_t starts[AGENTS_MAX] = { 0 };
	char *record;

	for_each_agent(agent, supervisor) {
		starts[agent->slot] = roundup(size, _Alignof(max_align_t));
		size = starts[agent->slot] + agent->ops->data_size[kind];
	}
	record = calloc(1, size);
	for (size_t slot = 0; record && slot < AGENTS_MAX && starts[slot];
	     slot++)
		((void **)(record + offset))[slot] = record + starts[slot];
	return record;
}

bool agents_are_essential(const struct supervisor *supervisor)
{
	for_each_agent(agent, supervisor)
		if (agent->essential)
			return true;
	return false;
}

unsigned long trace_options(const struct supervisor *supervisor)
{
	const struct plan *plan = supervisor->options.plan;
	unsigned long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
				PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
				PTRACE_O_TRACESYSGOOD;

	if (plan && plan->programs.count)
		options |= PTRACE_O_TRACEEXIT;
	if (agents_are_essential(supervisor))
		options |= PTRACE_O_EXITKILL;
	for_each_agent(agent, supervisor)
		if (agent->ops->exiting || agent->ops->ending)
			options |= PTRACE_O_TRACEEXIT;
	return options;
}

int supervisor_seize_launcher(struct supervisor *supervisor, pid_t pid)
{
	int ret =
		trace_request(PTRACE_SEIZE, pid, 0, trace_options(supervisor));
	struct task *task = ret ? NULL : task_create(supervisor, pid);
	struct process *process = task ? process_create(pid, "fpmode") : NULL;

	if (!process)
		return ret ?: -ENOMEM;
	task_join(task, process);
	if (supervisor->options.plan)
		task->policy = supervisor->options.plan->registers;
	supervisor->root = pid;
	supervisor->root_is_launcher = true;
	return 0;
}

void supervisor_await_exec(struct supervisor *supervisor)
{
	struct task *task;

	while ((task = task_find(supervisor, supervisor->root)) &&
	       (!task_await(task) || task->queued) &&
	       stop_event(task->status) != PTRACE_EVENT_EXEC)
		serve_stop(task);
}

/* Of two waits, where zero stands for none. */
static uint64_t shorter(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a ?: b;
}

/* Do what is due, and give the time until the next; zero if none. */
static uint64_t run_timers(struct supervisor *supervisor)
{
	uint64_t shortest = rescue_unclaimed(supervisor);

	for_each_agent(agent, supervisor) {
		uint64_t *next = &supervisor->next_tick_ns[agent->slot], now;

		if (!agent->tick_us || !agent->ops->tick)
			continue;
		now = monotonic_ns();
		if (now >= *next) {
			agent->ops->tick(agent);
			*next = UINT64_MAX;
		}
		if (!agent->tick_us)
			continue;
		*next = MIN(*next, now + agent->tick_us * 1000ULL);
		shortest = shorter(shortest, *next - now);
	}
	return shorter(shortest, stops_time_to_search(supervisor));
}

/* 1 if there may be more stops, 0 if not, -ECHILD if there never will be. */
static int serve_round(struct supervisor *supervisor)
{
	for (int i = 0; i < STOPS_PER_ROUND; i++) {
		int ret = 0;

		if (TAILQ_EMPTY(&supervisor->stops))
			ret = stops_collect(supervisor);
		if (TAILQ_EMPTY(&supervisor->stops))
			return ret;
		serve_stop(TAILQ_FIRST(&supervisor->stops));
	}
	return 1;
}

/* There are descriptors for each process. The program keeps its own limit. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static bool is_finished(const struct supervisor *supervisor)
{
	return LIST_EMPTY(&supervisor->tasks) && supervisor->root_status != -1;
}

int supervisor_run(struct supervisor *supervisor, const sigset_t *stop_signals)
{
	sigset_t awaited = *stop_signals;
	int more;

	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGIO);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	/* If it is ignored, the kernel sends none for stops. */
	signal(SIGCHLD, SIG_DFL);
	allow_many_files();
	server_start(supervisor);

	while ((more = serve_round(supervisor)) >= 0 &&
	       !is_finished(supervisor)) {
		struct timespec timeout = { 0 };
		uint64_t wait_ns;
		siginfo_t info;
		int received;

		debuggers_serve(supervisor);
		wait_ns = run_timers(supervisor);
		more |= !TAILQ_EMPTY(&supervisor->stops);
		if (!more)
			timeout = (struct timespec){
				(time_t)(wait_ns / 1000000000),
				(long)(wait_ns % 1000000000)
			};
		received = sigtimedwait(&awaited, &info,
					more || wait_ns ? &timeout : NULL);
		if (received == SIGCHLD)
			stops_expect(supervisor, info.si_pid);
		/* SIGCHLD, being lower, comes first and could starve SIGIO. */
		if (received == SIGIO || more)
			server_serve(supervisor);
		if (received > 0 && received != SIGCHLD && received != SIGIO)
			return received;
	}
	return 0;
}

int supervisor_exit_status(const struct supervisor *supervisor)
{
	return supervisor->root_status;
}
