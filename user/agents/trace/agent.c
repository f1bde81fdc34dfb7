// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tracing agent's life: threads come and go, and get their turns. */
#include "agents/trace/tracer.h"
#include "base/proc.h"

/* Running threads are looked at so often: sooner at first, later if dull. */
#define LOOK_US 10000
#define DULL_LOOK_US 100000
#define FIRST_LOOK_US 2000
#define LOOKS_PER_TICK 8
#define PROBES_MAX 4096

#define ON_X86(hook) (HOST_ARCH == ARCH_X86 ? (hook) : NULL)

static int trace_new_task(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	thread->tracer = tracer_of(agent);
	thread->task = task;
	thread->looked_ns = monotonic_ns();
	TAILQ_INSERT_TAIL(&thread->tracer->threads, thread, link);
	return 0;
}

static void trace_forget_task(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	if (!thread->task)
		return;
	changes_settle(thread);
	TAILQ_REMOVE(&thread->tracer->threads, thread, link);
	free(thread->exits);
}

static int trace_new_space(struct agent *agent, struct task *task,
			   const struct task *parent)
{
	const struct tracer *tracer = tracer_of(agent);
	const struct plan *plan = tracer->options.plan;
	int ret = interceptor_new_space(agent, task, parent);
	struct traced_space *space = space_of(agent, task);

	if (parent &&
	    array_copy(&space->postponed, &space_of(agent, parent)->postponed))
		ret = -ENOMEM;
	/* The other agents replace instructions that we would stop at. */
	if (!ret && (tracer->is_beside_rewriter || (plan && plan_holds(plan))))
		space->interception.has_gaps = space->interception.has_rested =
			true;
	return ret;
}

/* For exec and adopt: whatever the registers hold is the program's own. */
static int trace_start(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret = task_get_fp(task, &thread->expected);

	if (ret)
		return ret;
	traps_adopt(thread, &thread->expected, &thread->expected, false);
	return traps_arm(thread);
}

static int trace_adopt(struct agent *agent, struct task *task)
{
	int ret = trace_start(agent, task);
	struct traced_thread *thread = thread_of(agent, task);

	if (ret || thread->tracer->adopted == task->process->pid ||
	    !remote_is_parked(task))
		return ret;
	thread->tracer->adopted = task->process->pid;
	return dispositions_read(task);
}

static int trace_spawn(struct agent *agent, struct task *parent,
		       struct task *child,
		       bool shares_memory __attribute__((unused)))
{
	struct traced_thread *original = thread_of(agent, parent);
	struct traced_thread *thread = thread_of(agent, child);
	int ret;

	jvm_follow(thread);
	thread->own = original->own;
	/* What a new thread inherits has lasted, as far as it can tell. */
	ret = traps_disarm(thread, &thread->expected);
	ret = ret ?: counters_harvest(original, true);
	ret = ret ?: counters_harvest(thread, false);
	return ret ?: traps_arm(thread);
}

static int trace_handler(struct agent *agent, struct task *task, int signal)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret = 0;

	if (HOST_ARCH == ARCH_X86)
		traps_hide_in_frame(thread);
	/* The action may have been for one use only. */
	if ((signal == SIGFPE || signal == SIGTRAP) && remote_is_parked(task))
		ret = dispositions_read(task);
	return ret ?: traps_arm(thread);
}

/* The counters are about to go with the rest of the memory. */
static int trace_executing(struct agent *agent, struct task *task)
{
	return counters_harvest(thread_of(agent, task), true);
}

static int trace_loaded(struct agent *agent, struct task *task,
			struct object *object)
{
	const struct tracer *tracer = tracer_of(agent);
	unsigned int means = FOLLOW_BY_BREAKPOINT;
	int ret;

	if (!tracer->options.attached)
		means |= FOLLOW_BY_FILTER;
	if (tracer->trapped)
		dispositions_follow(task, object, means);
	space_of(agent, task)->has_jvm |=
		!strcmp(object_binary(object)->soname ?: "", "libjvm.so");
	ret = interceptor_loaded(agent, task, object);
	return HOST_ARCH != ARCH_X86 || ret ? ret :
					      probes_set(agent, task, object);
}

static void trace_forget_space(struct agent *agent, struct task *task)
{
	array_free(&space_of(agent, task)->postponed);
	interceptor_forget_space(agent, task);
}

static void trace_forget_file(struct agent *agent, struct mapped_file *mapped)
{
	struct traced_file *file = mapped->data[agent->slot];

	array_free(&file->x87_functions);
	interceptor_forget_file(agent, mapped);
}

static int look(struct traced_thread *thread, bool last)
{
	struct fp_state state;
	int ret = traps_disarm(thread, &state);

	if (ret)
		return ret;
	thread->tracer->log->raised |= state.raised;
	thread->tracer->log->flagged |= steps_flags(thread) &
					thread->tracer->wanted;
	changes_look(thread, &state, last);
	return 0;
}

static int trace_interrupted(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);

	/* It has trapped: that stop is next, and needs these registers. */
	if (remote_has_fault_waiting(task))
		return 0;
	jvm_follow(thread);
	return look(thread, false) ?: traps_arm(thread) ?: steps_sample(thread);
}

static int trace_changed(struct agent *agent, struct task *task,
			 const struct register_change *change)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct fp_state before;

	changes_settle(thread);
	before = thread->expected;
	fp_state_apply(&thread->expected, change);
	traps_adopt(thread, &before, &thread->expected, false);
	return traps_arm(thread);
}

static int trace_exiting(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret;

	thread->cut_short = !abi_is_exiting(task);
	ret = counters_harvest(thread, true);
	return ret ?: look(thread, !thread->cut_short);
}

static int trace_detach(struct agent *agent, struct task *task)
{
	struct traced_thread *thread = thread_of(agent, task);
	int ret;

	thread->cut_short = true;
	ret = counters_harvest(thread, true);
	ret = ret ?: look(thread, false);
	return HOST_ARCH != ARCH_X86 || ret ? ret : traps_leave(thread);
}

/* To interrupt a sleeper would start its time-out again, and show nothing. */
static bool is_running(const struct task *task)
{
	return proc_state(task->tid) == 'R';
}

static bool take_turn(struct traced_thread *thread, uint64_t now,
		      unsigned int period_us)
{
	struct agent *agent = thread_agent(thread);
	bool due = now - thread->looked_ns >= period_us * 900ULL;

	if (thread->task == LIST_FIRST(&thread->task->process->tasks)) {
		interceptor_wake(agent, thread->task, false);
		if (HOST_ARCH == ARCH_X86)
			probes_wake(agent, thread->task);
	}
	if (!budget_wake(thread) && !due)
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
	array_free(&tracer->counted);
	free(tracer->counting);
}

static const struct agent_ops trace_ops = {
	.data_size = { [DATA_OF_TASK] = sizeof(struct traced_thread),
		       [DATA_OF_SPACE] = sizeof(struct traced_space),
		       [DATA_OF_FILE] = sizeof(struct traced_file) },
	.new_task = trace_new_task,
	.new_space = trace_new_space,
	.loaded = trace_loaded,
	.unloaded = interceptor_unloaded,
	.exec = trace_start,
	.adopt = trace_adopt,
	.spawn = trace_spawn,
	.signal = ON_X86(traps_serve),
	.handler = trace_handler,
	.interrupted = trace_interrupted,
	.changed = trace_changed,
	.shown = ON_X86(traps_hide),
	.executing = trace_executing,
	.exiting = trace_exiting,
	.detach = trace_detach,
	.tick = trace_tick,
	.forget_task = trace_forget_task,
	.forget_space = trace_forget_space,
	.forget_file = trace_forget_file,
	.destroy = trace_destroy,
};

int trace_agent_create(struct agent **agent,
		       const struct trace_options *options,
		       struct trace_log *log, struct error *error)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory(error);
	tracer->interceptor = (struct interceptor){
		.kinds = CONTROL_WRITES | CONTROL_READS | CONTROL_WRITES_X87,
		.control_ops = &control_ops,
		.before_saver_rests = options->attached ? ON_X86(traps_recall) :
							  NULL,
	};
	*agent = &tracer->interceptor.agent;
	agent_init(*agent, &trace_ops);
	(*agent)->essential = !options->attached;
	(*agent)->tick_us = FIRST_LOOK_US;
	(*agent)->needs_executing = options->count;
	tracer->is_beside_rewriter =
		options->count ||
		(options->plan && plan_rewrites(options->plan));
	tracer->options = *options;
	tracer->log = log;
	tracer->wanted = exceptions_of_events(options->events);
	/* Beside counters, traps find the code that cannot be rewritten. */
	if (HOST_ARCH == ARCH_X86)
		tracer->trapped = tracer->wanted;
	if (options->count &&
	    (options->plan->only.count || options->plan->skip.count))
		tracer->trapped &= ~exceptions_of_events(EVENTS_SUBNORMAL);
	tracer->started_ns = monotonic_ns();
	tracer->probes_left = PROBES_MAX;
	TAILQ_INIT(&tracer->threads);
	return 0;
}
