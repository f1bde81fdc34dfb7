// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The x87 cannot safely trap, so each of its instructions gets a probe: a
 * breakpoint that looks at the flags on its first few executions. Numerical
 * libraries are full of long double code that never runs, so a function gets its
 * probes only when it is entered.
 */
#include "agents/trace/tracer.h"

#define PROBES_IF_DULL 8
#define PROBES_IF_EVENTFUL 32
/* An adopted program may be inside any function. Up to this size all are probed. */
#define EAGER_SIZE_MAX (256 << 10)
#define POSTPONED_NS (100 * MILLISECOND)

/* Some libraries run thousands of x87 instructions, once each, as they load. */
static const struct rate first_probe_rate = { 128, MILLISECOND };

static const struct breakpoint_ops probe_ops, entry_ops;

static const struct function *
function_at(struct agent *agent, const struct object *object, uint64_t address)
{
	return functions_find(&file_of(agent, object)->x87_functions,
			      address - object->bias);
}

/* Give each instruction of the function a probe unless it has had one; or else none. */
static void probe_function(struct agent *agent, struct task *task,
			   uint64_t start, bool on)
{
	const struct object *object = task_object_at(task, start);
	const struct function *function = function_at(agent, object, start);
	uint64_t end = object->bias + function->address + function->size;
	ZydisDecodedInstruction decoded;

	for (uint64_t at = object->bias + function->address;
	     at < end && trace_decode(task, at, &decoded);
	     at += decoded.length) {
		if (!x86_is_x87(&decoded) || !x86_operation(&decoded))
			continue;
		if (!on)
			breakpoint_clear(task, at, &probe_ops);
		else if (!breakpoint_hits(task, at) &&
			 can_break_at(task, object, at))
			breakpoint_set(task, at, agent, &probe_ops);
	}
}

/* The program's own code is never postponed, nor is i386 code, which has no other. */
static bool may_probe(struct agent *agent, const struct task *task,
		      uint64_t address, unsigned int cost)
{
	const struct object *object = task_object_at(task, address);
	struct rate_limit *limit = &file_of(agent, object)->first_probes;

	if (task->process->compat ||
	    !strcmp(object_binary(object)->path, task->process->executable))
		return true;
	return rate_limit_left(limit, first_probe_rate) &&
	       rate_limit_take(limit, first_probe_rate, cost);
}

static void postpone(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_space *space = space_of(agent, task);

	if (!space->postponed.count)
		space->postponed_until_ns = monotonic_ns() + POSTPONED_NS;
	(void)array_append(&space->postponed, address);
}

static int at_entry(struct agent *agent, struct task *task, uint64_t address)
{
	if (may_probe(agent, task, address, 0))
		probe_function(agent, task, address, true);
	else
		postpone(agent, task, address);
	breakpoint_clear(task, address, &entry_ops);
	return 0;
}

static const struct breakpoint_ops entry_ops = { .before = at_entry };

static void await_entry(struct agent *agent, struct task *task,
			const struct object *object,
			const struct function *function)
{
	uint64_t start = object->bias + function->address;
	ZydisDecodedInstruction first;

	/* A probe that is set while its breakpoint is being served would miss that hit. */
	if (function->flags & FUNCTION_FRAGMENT ||
	    (trace_decode(task, start, &first) && x86_is_x87(&first)))
		probe_function(agent, task, start, true);
	else if (can_break_at(task, object, start))
		breakpoint_set(task, start, agent, &entry_ops);
}

int probes_set(struct agent *agent, struct task *task,
	       const struct object *object)
{
	struct traced_file *file = file_of(agent, object);
	uint64_t size = 0;
	int ret = 0;

	if (!file->knows_x87_functions)
		ret = x87_functions_find(&file->intercepted.functions,
					 &file->x87_functions);
	file->knows_x87_functions = true;
	array_for_each(function, &file->x87_functions)
		size += function->size;
	array_for_each(function, &file->x87_functions)
		if (tracer_of(agent)->options.attached &&
		    size <= EAGER_SIZE_MAX)
			probe_function(agent, task,
				       object->bias + function->address, true);
		else
			await_entry(agent, task, object, function);
	return ret;
}

void probes_wake(struct agent *agent, struct task *task)
{
	struct traced_space *space = space_of(agent, task);

	if (!space->postponed.count ||
	    monotonic_ns() < space->postponed_until_ns)
		return;
	/* Another object may have taken the place of its own. */
	array_for_each(address, &space->postponed) {
		const struct object *object = task_object_at(task, *address);
		const struct function *function =
			object ? function_at(agent, object, *address) : NULL;

		if (function)
			await_entry(agent, task, object, function);
	}
	space->postponed.count = 0;
}

static int before_probe(struct agent *agent, struct task *task,
			uint64_t address)
{
	ZydisDecodedInstruction decoded = { 0 };

	trace_decode(task, address, &decoded);
	return steps_begin_x87(thread_of(agent, task), &decoded);
}

static int after_probe(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct tracer *tracer = thread->tracer;
	struct trace_insn *insn = NULL;
	uint32_t raised = 0;
	int ret = steps_end_x87(thread, &raised);

	if (!ret && !task->queued)
		insn = trace_record(thread, address, thread->x87_operation,
				    raised);
	if (insn)
		insn->by_flags = true;
	/* One that has events is worth probing for longer. */
	if (breakpoint_hits(task, address) >=
		    (insn ? PROBES_IF_EVENTFUL : PROBES_IF_DULL) ||
	    !tracer->probes_left) {
		breakpoint_clear(task, address, &probe_ops);
		if (insn)
			insn->sampled = true;
	}
	if (!insn && breakpoint_hits(task, address) == 1 &&
	    !may_probe(agent, task, address, 1)) {
		probe_function(agent, task, address, false);
		postpone(agent, task, address);
	}
	tracer->probes_left -= tracer->probes_left > 0;
	return ret;
}

static const struct breakpoint_ops probe_ops = { before_probe, after_probe };
