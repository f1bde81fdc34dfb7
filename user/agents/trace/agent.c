// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tracing agent's life: threads come and go, and get their turns. */
#include "agents/trace/tracer.h"
#include "base/proc.h"
#include "supervisor/supervisor.h"

/* Running threads are looked at so often: sooner at first, later if dull. */
#define LOOK_US 10000
#define DULL_LOOK_US 100000
#define FIRST_LOOK_US 2000
#define LOOKS_PER_TICK 8
#define PROBES_MAX 4096

static struct traced_thread *create_thread(struct agent *agent,
					   struct task *task)
{
	struct traced_thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return NULL;
	thread->tracer = tracer_of(agent);
	thread->task = task;
	thread->looked_ns = monotonic_ns();
	TAILQ_INSERT_TAIL(&thread->tracer->threads, thread, link);
	task->data[agent->slot] = thread;
	return thread;
}

static void trace_forget_task(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	changes_settle(thread);
	TAILQ_REMOVE(&thread->tracer->threads, thread, link);
	free(thread->pending);
	free(thread->exits);
	free(thread);
}

/* For exec and adopt: whatever the registers hold is the program's own. */
static int trace_start(struct agent *agent, struct task *task)
{
	const struct plan *plan = tracer_of(agent)->options.plan;
	struct traced_thread *thread = create_thread(agent, task);
	int ret = thread ? task_get_fp(task, &thread->expected) : -ENOMEM;

	if (!ret && !watch_of(agent, task))
		ret = watch_start(agent, task);
	if (ret)
		return ret;
	/* The other agents replace instructions that we would watch. */
	if (thread->tracer->rewriter || (plan && plan_holds(plan)))
		watch_of(agent, task)->has_gaps =
			watch_of(agent, task)->has_rested = true;
	traps_adopt(thread, &thread->expected, &thread->expected, false);
	return traps_arm(thread);
}

static int trace_adopt(struct agent *agent, struct task *task)
{
	struct traced_thread *thread;
	int ret;

	/* It is in uninterruptible sleep: take it on when it stops. */
	if (!task->queued)
		return task_interrupt(task, agent);
	ret = trace_start(agent, task);
	thread = thread_of(agent, task);
	if (ret || thread->tracer->adopted == task->process->pid ||
	    !remote_is_parked(task))
		return ret;
	thread->tracer->adopted = task->process->pid;
	return dispositions_read(task);
}

static int trace_spawn(struct agent *agent, struct task *parent,
		       struct task *child, bool shares_memory)
{
	struct traced_thread *original = thread_of(agent, parent), *thread;
	int ret = watch_inherit(agent, parent, child, shares_memory);

	if (ret || !original)
		return ret ?: trace_start(agent, child);
	thread = create_thread(agent, child);
	if (!thread)
		return -ENOMEM;
	jvm_watch(thread);
	thread->own = original->own;
	/* What a new thread inherits has lasted, as far as it can tell. */
	ret = traps_disarm(thread, &thread->expected);
	ret = ret ?: counters_harvest(original, true);
	ret = ret ?: counters_harvest(thread, false);
	return ret ?: traps_arm(thread);
}

static int trace_signal(struct agent *agent, struct task *task,
			const siginfo_t *info)
{
	struct traced_thread *thread = thread_of(agent, task);

	return thread ? traps_serve(thread, info) : SIGNAL_DELIVER;
}

static int trace_handler(struct agent *agent, struct task *task, int signal)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret = 0;

	if (!thread)
		return 0;
	traps_hide_in_frame(thread);
	/* The action may have been for one use only. */
	if ((signal == SIGFPE || signal == SIGTRAP) && remote_is_parked(task))
		ret = dispositions_read(task);
	return ret ?: traps_arm(thread);
}

static int at_sigaction(struct agent *agent, struct task *task,
			uint64_t address __attribute__((unused)))
{
	struct function_call call;
	int ret = abi_read_call(task, &call);

	if (!ret && call.args[1] &&
	    ((int)call.args[0] == SIGFPE || (int)call.args[0] == SIGTRAP))
		task_trace_syscalls(task, agent, true);
	return ret;
}

/* The next system call after at_sigaction() is the one. */
static int trace_syscall(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	thread->in_sigaction = !thread->in_sigaction;
	if (thread->in_sigaction)
		return 0;
	task_trace_syscalls(task, agent, false);
	return dispositions_read(task);
}

/* The counters are about to go with the rest of the memory. */
static int at_execve(struct agent *agent, struct task *task,
		     uint64_t address __attribute__((unused)))
{
	return counters_harvest(thread_of(agent, task), true);
}

static int trace_loaded(struct agent *agent, struct task *task,
			const struct watched_object *object)
{
	static const struct breakpoint_ops sigaction_ops = {
		.before = at_sigaction
	};
	static const struct breakpoint_ops execve_ops = { .before = at_execve };
	const struct landmarks *landmarks = &object->file->landmarks;
	const struct tracer *tracer = tracer_of(agent);

	if (landmarks->sigaction && tracer->trapped &&
	    !breakpoint_set(task, object->bias + landmarks->sigaction, agent,
			    &sigaction_ops))
		task->process->dispositions.followed = true;
	if (landmarks->execve && tracer->options.count)
		breakpoint_set(task, object->bias + landmarks->execve, agent,
			       &execve_ops);
	return 0;
}

static int look(struct traced_thread *thread, bool last)
{
	struct fp_state state;
	int ret = traps_disarm(thread, &state);

	if (ret)
		return ret;
	thread->tracer->log->raised |= state.raised;
	thread->tracer->log->flagged |= steps_flags(thread) &
					thread->tracer->watched;
	changes_look(thread, &state, last);
	return 0;
}

static int trace_interrupted(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	if (!thread)
		return trace_start(agent, task);
	/* It has trapped: that stop is next, and needs these registers. */
	if (remote_has_fault_waiting(task))
		return 0;
	jvm_watch(thread);
	return look(thread, false) ?: traps_arm(thread) ?: steps_sample(thread);
}

static int trace_changed(struct agent *agent, struct task *task,
			 const struct register_change *change)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct fp_state before;

	if (!thread)
		return 0;
	changes_settle(thread);
	before = thread->expected;
	fp_state_apply(&thread->expected, change);
	traps_adopt(thread, &before, &thread->expected, false);
	return traps_arm(thread);
}

static int trace_shown(struct agent *agent, struct task *task,
		       struct fp_state *state)
{
	const struct traced_thread *thread = thread_of(agent, task);

	if (thread)
		traps_hide(thread, state);
	return 0;
}

static int trace_exiting(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret;

	if (!thread)
		return 0;
	thread->cut_short = !abi_is_exiting(task);
	ret = counters_harvest(thread, true);
	return ret ?: look(thread, !thread->cut_short);
}

static int trace_detach(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret;

	if (!thread)
		return 0;
	thread->cut_short = true;
	ret = counters_harvest(thread, true);
	ret = ret ?: look(thread, false);
	return ret ?: traps_leave(thread);
}

/* To interrupt a sleeper would start its time-out again, and show nothing. */
static bool is_running(const struct task *task)
{
	struct proc_status status;

	return !proc_status(task->tid, &status) && status.state == 'R';
}

static bool take_turn(struct traced_thread *thread, uint64_t now,
		      unsigned int period_us)
{
	struct agent *agent = &thread->tracer->watcher.agent;
	bool due = now - thread->looked_ns >= period_us * 900ULL;

	if (thread_watch(thread) &&
	    thread->task == LIST_FIRST(&thread->task->process->tasks))
		watch_wake(agent, thread->task, false);
	if (!thread_watch(thread) || !(budget_wake(thread) || due))
		return false;
	thread->looked_ns = now;
	if (thread->armed != traps_wanted(thread) || is_running(thread->task))
		task_interrupt(thread->task, agent);
	return true;
}

static unsigned int look_period_us(const struct tracer *tracer, uint64_t now)
{
	const struct trace_log *log = tracer->log;
	uint64_t age_us = (now - tracer->started_ns) / 1000;
	bool dull = HOST_ARCH == ARCH_X86 &&
		    !(log->flagged | (log->masked & ~log->sampled)) &&
		    !log->changes_missed;

	if (dull)
		return MIN(FIRST_LOOK_US + age_us / 2, DULL_LOOK_US);
	return MIN(FIRST_LOOK_US + age_us / 8, LOOK_US);
}

/* After its turn a thread goes to the back, so many cost as much as few. */
static void trace_tick(struct agent *agent)
{
	struct tracer *tracer = tracer_of(agent);
	struct traced_thread *thread, *next;
	uint64_t now = monotonic_ns();
	unsigned int period_us = look_period_us(tracer, now);
	unsigned int turns = 0;
	bool resting = false;

	for (thread = TAILQ_FIRST(&tracer->threads);
	     thread && turns < LOOKS_PER_TICK; thread = next) {
		next = TAILQ_NEXT(thread, link);
		resting |= thread->resting;
		if (!take_turn(thread, now, period_us))
			continue;
		turns++;
		TAILQ_REMOVE(&tracer->threads, thread, link);
		TAILQ_INSERT_TAIL(&tracer->threads, thread, link);
	}
	agent->tick_us = resting ? RESTING_TICK_US : period_us;
}

static void trace_destroy(struct agent *agent)
{
	struct tracer *tracer = tracer_of(agent);

	unwinder_release(tracer);
	watcher_release(&tracer->watcher);
	array_free(&tracer->counted);
	free(tracer);
}

static const struct agent_ops trace_ops = {
	.exec = trace_start,
	.adopt = trace_adopt,
	.spawn = trace_spawn,
	.signal = trace_signal,
	.handler = trace_handler,
	.syscall = trace_syscall,
	.interrupted = trace_interrupted,
	.changed = trace_changed,
	.shown = trace_shown,
	.exiting = trace_exiting,
	.detach = trace_detach,
	.tick = trace_tick,
	.forget_task = trace_forget_task,
	.forget_process = watch_forget,
	.destroy = trace_destroy,
};

int trace_agent_create(struct agent **agent,
		       const struct trace_options *options,
		       struct trace_log *log, struct error *error)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory(error);
	tracer->watcher = (struct watcher){
		.agent = { .ops = &trace_ops,
			   .essential = !options->attached,
			   .tick_us = FIRST_LOOK_US },
		.kinds = SITE_WRITES | SITE_READS | SITE_WRITES_X87 |
			 SITE_COMPUTES_X87,
		.control_ops = &control_ops,
		.compute_ops = &probe_ops,
		.loaded = trace_loaded,
		.before_copier_rests = options->attached ? traps_recall : NULL,
	};
	tracer->options = *options;
	tracer->log = log;
	tracer->watched = exceptions_of_events(options->events);
	/* Beside counters, traps find the code that cannot be rewritten. */
	if (HOST_ARCH == ARCH_X86)
		tracer->trapped = tracer->watched;
	if (options->count &&
	    (options->plan->only.count || options->plan->skip.count))
		tracer->trapped &= ~exceptions_of_events(EVENTS_SUBNORMAL);
	tracer->started_ns = monotonic_ns();
	tracer->probes_left = PROBES_MAX;
	TAILQ_INIT(&tracer->threads);
	*agent = &tracer->watcher.agent;
	return 0;
}

void trace_agent_follow(struct agent *agent, const struct agent *rewriter)
{
	tracer_of(agent)->rewriter = rewriter;
}
