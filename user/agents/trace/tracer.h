/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_TRACE_TRACER_H
#define FPMODE_AGENTS_TRACE_TRACER_H

/* What the files of the tracing agent share. */

#include "agents/interceptor.h"
#include "agents/trace/agent.h"
#include "isa/x86.h"
#include "supervisor/space/remote.h"

#define MILLISECOND 1000000ULL
#define RESTING_TICK_US 8000

/* Subnormals, invalid, divide and overflow each have a budget of their own. */
#define BUDGET_COUNT 4

struct budget {
	struct rate_limit traps;
	unsigned int turns; /* given to threads that rested, up to a limit */
};

struct tracer {
	struct interceptor interceptor;
	struct trace_options options;
	struct trace_log *log;
	bool is_beside_rewriter;
	uint32_t wanted; /* the enum fp_exception of the events */
	uint32_t trapped; /* those of them that are found by trapping */
	TAILQ_HEAD(, traced_thread) threads; /* in the order of their turns */
	uint64_t started_ns;
	pid_t adopted; /* the last process whose signal actions were read */

	struct budget budgets[BUDGET_COUNT];
	uint64_t free_traps;
	struct rate_limit exits;
	unsigned int probes_left;
	uint32_t stepped_for; /* flags that a run of steps has followed up */
	uint64_t next_steps_ns;
	unsigned int steps_backoff;

	struct Dwfl *unwinder;
	uint64_t unwinder_generation;

	struct counter_source *counting; /* NULL without options.count */
	ARRAY(struct trace_insn *) counted; /* by counter number */
};

struct traced_file {
	struct intercepted_file intercepted;
	const struct trace_object *logged; /* once it has an event */
	function_list x87_functions;
	bool knows_x87_functions;
	struct rate_limit first_probes;
};

struct traced_space {
	struct interception interception;
	ARRAY(uint64_t) postponed; /* functions that are without their probes */
	uint64_t postponed_until_ns;
	bool has_jvm;
	struct rate_limit jvm_hits;
	uint64_t jvm_stub; /* its write of MXCSR, which is in no object */
};

#define PENDING_MAX 4

/* A change of mode that may yet prove brief. */
struct pending_change {
	struct mode_change change;
	uint64_t functions[2]; /* of its first frames */
	uint64_t running_ns;
};

struct traced_thread {
	TAILQ_ENTRY(traced_thread) link;
	struct tracer *tracer;
	struct task *task;

	/* Each of these is a set of enum fp_exception. */
	uint32_t own; /* traps that the program wants for itself */
	uint32_t armed; /* traps that were left on for us */
	uint32_t resting; /* traps that are off to save time */
	uint32_t flags; /* MXCSR's, when last seen */
	unsigned int streak; /* traps since its last rest */
	struct trace_insn *recent[16]; /* of the last of those */
	uint64_t looked_ns;
	struct loop_exits *exits;

	/* Of the x87 instruction that is being observed. */
	uint32_t x87_flags; /* from before it */
	uint32_t x87_exact; /* what it will not flag */
	enum operation x87_operation;

	struct fp_state before_control;
	struct fp_state expected; /* after the changes that have lasted */
	unsigned int unexpected; /* looks in a row that found otherwise */
	struct pending_change pending[PENDING_MAX];
	unsigned int pending_count;
	unsigned int free_hits;
	bool at_control; /* to run one instruction with the program's masks */
	bool cut_short; /* it has been killed or let go, wherever it was */
};

static inline struct tracer *tracer_of(struct agent *agent)
{
	return container_of(agent, struct tracer, interceptor.agent);
}

static inline struct traced_thread *thread_of(const struct agent *agent,
					      const struct task *task)
{
	return task->data[agent->slot];
}

static inline struct agent *thread_agent(const struct traced_thread *thread)
{
	return &thread->tracer->interceptor.agent;
}

static inline struct interception *
thread_interception(const struct traced_thread *thread)
{
	return interception_of(thread_agent(thread), thread->task);
}

static inline struct traced_space *space_of(const struct agent *agent,
					    const struct task *task)
{
	return task_space(task)->data[agent->slot];
}

static inline struct traced_file *file_of(const struct agent *agent,
					  const struct object *object)
{
	return object->file->data[agent->slot];
}

static inline struct function_finder *
functions_of(const struct traced_thread *thread, const struct object *object)
{
	return &intercepted_file_of(thread_agent(thread), object)->functions;
}

/* record.c */
struct code_address trace_locate(struct traced_thread *thread,
				 uint64_t address);
/* The x86 instruction at @address, as it was before anything was patched. */
bool trace_decode(const struct task *task, uint64_t address,
		  ZydisDecodedInstruction *decoded);
/* The instruction at @pc has raised @exceptions. NULL if none is wanted. */
struct trace_insn *trace_record(struct traced_thread *thread, uint64_t pc,
				enum operation operation, uint32_t exceptions);

/* unwind.c: live addresses, from @pc in place of the task's own. */
unsigned int trace_unwind(struct traced_thread *thread, uint64_t pc,
			  uint64_t *frames, unsigned int room);
void unwinder_release(struct tracer *tracer);

/* traps.c. On AArch64 these do nothing, bar reading the registers. */
uint32_t traps_wanted(const struct traced_thread *thread);
/* Turn our traps off, and give the registers as the program has them. */
int traps_disarm(struct traced_thread *thread, struct fp_state *state);
int traps_arm(struct traced_thread *thread);
/* The program, or `fpmode set`, has just loaded @after. */
void traps_adopt(struct traced_thread *thread, const struct fp_state *before,
		 const struct fp_state *after, bool may_be_ours);
/* The rest are for x86 only. The first two are hooks of agent_ops. */
int traps_serve(struct agent *agent, struct task *task, const siginfo_t *info);
int traps_hide(struct agent *agent, struct task *task, struct fp_state *state);
/* Turn our traps off everywhere, before code that copies them loses its breakpoints. */
void traps_recall(struct agent *agent, struct task *task);
void traps_hide_in_frame(struct traced_thread *thread);
int traps_leave(struct traced_thread *thread);

/* budget.c */
void budget_charge(struct traced_thread *thread, struct trace_insn *insn,
		   uint64_t pc, uint32_t exceptions);
/* Whether a rest of the thread's is over. */
bool budget_wake(struct traced_thread *thread);

/* exits.c: a rest has begun, with the thread at or just past @pc. */
void exits_set(struct traced_thread *thread, uint64_t pc);

/* steps.c */
int steps_sample(struct traced_thread *thread);
uint32_t steps_flags(const struct traced_thread *thread);
/* Like trace_record(), for a sample. True if any of the events is wanted. */
bool steps_record(struct traced_thread *thread, uint64_t pc,
		  enum operation operation, uint32_t exceptions);
#define STEP_REFUSED (-EAGAIN)
/* Like remote_step(); *@found tells whether there was an event. */
int steps_observe_one(struct traced_thread *thread, bool *found);

/* Around one x87 instruction: the second gives the exceptions that it raised. */
int steps_begin_x87(struct traced_thread *thread,
		    const ZydisDecodedInstruction *decoded);
int steps_end_x87(struct traced_thread *thread, uint32_t *raised);

/* probes.c, for x86 only. */
int probes_set(struct agent *agent, struct task *task,
	       const struct object *object);
/* Set again those that were postponed, if it is time. The task may be running. */
void probes_wake(struct agent *agent, struct task *task);

/* changes.c */
extern const struct breakpoint_ops control_ops;
void changes_look(struct traced_thread *thread, const struct fp_state *state,
		  bool last);
void changes_settle(struct traced_thread *thread);

/* jvm.c: a JVM starts threads between making its stubs and running main(). */
void jvm_follow(struct traced_thread *thread);

/* counters.c */
int counters_harvest(struct traced_thread *thread, bool keep);

#endif
