// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Who changes the mode. A change is brief if the function that made it, or that
 * function's caller, soon undoes it somewhere else, as casts, libm and scoped
 * guards do. Until that can no longer happen, it waits on a short stack.
 */
#include "agents/trace/tracer.h"
#include "base/proc.h"
#include "mode/settings.h"

/* A change that no breakpoint saw has lasted once this many looks find it. */
#define LOOKS_TO_LAST 8
#define HITS_TO_PROVE 16
#define BRIEF_NS (50 * MILLISECOND) /* of the thread's own running */

static bool is_same_mode(const struct fp_state *a, const struct fp_state *b)
{
	struct register_change change = fp_state_difference(a, b);

	return register_change_is_empty(&change);
}

/* The instruction and its caller tell one change from another. */
static bool is_same_origin(const struct backtrace *a, const struct backtrace *b)
{
	for (unsigned int i = 0; i < 2; i++)
		if (!is_same_address(a->frames[i], b->frames[i]))
			return false;
	return true;
}

static struct mode_change *find_change(struct trace_log *log,
				       const struct mode_change *change)
{
	struct mode_change *entry = NULL;

	array_for_each(known, &log->changes)
		if (is_same_origin(&known->backtrace, &change->backtrace) &&
		    is_same_mode(&known->before, &change->before) &&
		    is_same_mode(&known->after, &change->after))
			return known;
	if (log->changes.count < CHANGES_MAX)
		entry = array_push(&log->changes);
	if (entry)
		*entry = *change;
	else
		log->changes_missed = true;
	return entry;
}

enum acquaintance {
	ORIGIN_NEW,
	ORIGIN_KNOWN,
	ORIGIN_BRIEF
};

static enum acquaintance acquaintance(const struct trace_log *log,
				      const struct mode_change *change)
{
	enum acquaintance most = ORIGIN_NEW;

	array_for_each(known, &log->changes)
		if (is_same_origin(&known->backtrace, &change->backtrace))
			most = MAX(most,
				   known->brief ? ORIGIN_BRIEF : ORIGIN_KNOWN);
	return most;
}

/* Apply it to @state, unless it is half of a pair that was half seen. */
static bool apply_if_lasting(const struct traced_thread *thread,
			     const struct mode_change *change,
			     struct fp_state *state)
{
	struct register_change made =
		fp_state_difference(&change->before, &change->after);

	if ((thread_interception(thread)->has_rested || thread->cut_short) &&
	    acquaintance(thread->tracer->log, change) == ORIGIN_BRIEF)
		return false;
	fp_state_apply(state, &made);
	return true;
}

static void count_lasting(struct trace_log *log,
			  const struct mode_change *change)
{
	struct mode_change *entry = find_change(log, change);

	if (entry)
		entry->count++;
}

static void commit_oldest(struct traced_thread *thread)
{
	const struct mode_change *change = &thread->pending->change;

	if (apply_if_lasting(thread, change, &thread->expected))
		count_lasting(thread->tracer->log, change);
	memmove(thread->pending, thread->pending + 1,
		--thread->pending_count * sizeof(*thread->pending));
}

static struct fp_state changes_expected(const struct traced_thread *thread)
{
	struct fp_state state = thread->expected;

	for (unsigned int i = 0; i < thread->pending_count; i++)
		apply_if_lasting(thread, &thread->pending[i].change, &state);
	return state;
}

void changes_settle(struct traced_thread *thread)
{
	while (thread->pending_count)
		commit_oldest(thread);
}

/* The function that holds a live address, by its start. */
static uint64_t function_at(const struct traced_thread *thread,
			    uint64_t address)
{
	const struct object *object = task_object_at(thread->task, address);
	struct function function = { 0 };

	if (object)
		function = function_around(functions_of(thread, object),
					   address - object->bias);
	return function.address ? object->bias + function.address : address;
}

/* Whether that function is fesetround() or the like. */
static bool is_fenv(const struct traced_thread *thread,
		    const struct object *object, uint64_t address)
{
	const struct control_insn *insn = interceptor_first_insn(
		thread_agent(thread), object, function_at(thread, address));

	return insn && insn->for_caller;
}

/* Fill in who asked for a change. False if it is libm's, for its own ends. */
static bool attribute(struct traced_thread *thread, uint64_t address,
		      struct pending_change *pending)
{
	struct mode_change *change = &pending->change;
	const struct object *object;
	uint64_t frames[BACKTRACE_MAX];
	unsigned int count = trace_unwind(thread, address, frames,
					  BACKTRACE_MAX),
		     first = 0;

	/* feupdateenv() calls fesetenv(), so there may be several to pass. */
	while ((object = task_object_at(thread->task, frames[first])) &&
	       first + 1 < count && is_fenv(thread, object, frames[first]))
		first++;
	if (first && object && is_libm(object_binary(object)))
		return false;
	/* A backtrace starts within an instruction, not after a call. */
	frames[first] -= first > 0;

	for (unsigned int i = 0; first + i < count; i++) {
		object = task_object_at(thread->task, frames[first + i]);
		change->in_constructor =
			i && object && is_dynamic_loader(object_binary(object));
		if (change->in_constructor)
			break;
		change->backtrace.frames[change->backtrace.count++] =
			trace_locate(thread, frames[first + i]);
		if (i < ARRAY_SIZE(pending->functions))
			pending->functions[i] =
				function_at(thread, frames[first + i]);
	}
	return true;
}

/* Zero if the kernel keeps no such count. */
static uint64_t running_time_ns(const struct task *task)
{
	char text[32] = "";

	proc_read(task->tid, "schedstat", text, sizeof(text) - 1);
	return strtoull(text, NULL, 10);
}

static bool undoes(const struct pending_change *undo,
		   const struct pending_change *made)
{
	if (!is_same_mode(&made->change.before, &undo->change.after) ||
	    undo->running_ns - made->running_ns > BRIEF_NS)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(undo->functions); i++)
		if (undo->functions[i] &&
		    undo->functions[i] == made->functions[i] &&
		    !is_same_address(undo->change.backtrace.frames[i],
				     made->change.backtrace.frames[i]))
			return true;
	return false;
}

/* fesetround() writes one register and then the other. */
static bool continues(const struct pending_change *top,
		      const struct pending_change *next)
{
	struct register_change made =
		fp_state_difference(&top->change.before, &top->change.after);
	struct register_change more =
		fp_state_difference(&next->change.before, &next->change.after);

	for_each_register(r)
		if (made.mask[r] && more.mask[r])
			return false;
	return is_same_origin(&top->change.backtrace,
			      &next->change.backtrace) &&
	       is_same_mode(&top->change.after, &next->change.before);
}

static void cancel_brief(struct traced_thread *thread)
{
	const struct pending_change *undo =
		&thread->pending[thread->pending_count - 1];

	for (size_t i = thread->pending_count - 1; i--;) {
		const struct pending_change *made = &thread->pending[i];
		struct mode_change *entry;

		/* Whatever was changed in between has been undone with it. */
		if (!undoes(undo, made))
			continue;
		for (size_t n = i; n < thread->pending_count; n++) {
			entry = find_change(thread->tracer->log,
					    &thread->pending[n].change);
			if (entry)
				entry->brief = true;
		}
		thread->pending_count = i;
		return;
	}
}

static void note_change(struct traced_thread *thread, uint64_t address,
			const struct fp_state *after)
{
	struct pending_change next = {
		.change = { .before = thread->before_control,
			    .after = *after,
			    .pid = thread->task->process->pid },
		.running_ns = running_time_ns(thread->task),
	};
	struct pending_change *top = NULL;

	if (!attribute(thread, address, &next))
		return;
	/* Let no rest begin before it has had the chance to prove brief. */
	if (acquaintance(thread->tracer->log, &next.change) == ORIGIN_NEW &&
	    find_change(thread->tracer->log, &next.change))
		thread->free_hits = HITS_TO_PROVE;
	if (thread->pending_count)
		top = &thread->pending[thread->pending_count - 1];
	if (top && continues(top, &next)) {
		top->change.after = *after;
	} else {
		if (thread->pending_count == PENDING_MAX)
			commit_oldest(thread);
		thread->pending[thread->pending_count++] = next;
	}
	cancel_brief(thread);
}

/* The instruction runs with the program's own masks, so it never sees ours. */
static int before_control(struct agent *agent, struct task *task,
			  uint64_t address __attribute__((unused)))
{
	struct traced_thread *thread = thread_of(agent, task);

	thread->at_control = true;
	return traps_disarm(thread, &thread->before_control);
}

static void begin_rest(struct traced_thread *thread, uint64_t address)
{
	thread->tracer->log->changes_missed = true;
	thread->tracer->interceptor.agent.tick_us = RESTING_TICK_US;
	exits_set(thread, address);
}

static int after_control(struct agent *agent, struct task *task,
			 uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);
	const struct control_insn *insn =
		interceptor_insn_at(agent, task, address);
	struct fp_state after;
	int ret = task_get_fp(task, &after);

	thread->at_control = false;
	if (ret || !insn)
		return ret;
	/* libm hands fesetenv() copies that it has taken by itself. */
	if (insn->kind == CONTROL_WRITES)
		traps_adopt(thread, &thread->before_control, &after,
			    thread_interception(thread)->has_gaps ||
				    insn->for_caller);
	ret = traps_disarm(thread, &after);
	if (!ret && !is_same_mode(&thread->before_control, &after))
		note_change(thread, address, &after);
	if (thread->free_hits)
		thread->free_hits--;
	else if (interceptor_charge(agent, task, address))
		begin_rest(thread, address);
	return ret ?: traps_arm(thread);
}

const struct breakpoint_ops control_ops = { before_control, after_control };

/* Where a breakpoint would cost too much, a brief change looks the same. */
static bool may_be_brief(struct traced_thread *thread)
{
	const struct object *object;
	struct user_regs_struct regs;

	if (thread_interception(thread)->resting ||
	    task_get_registers(thread->task, &regs))
		return true;
	object = task_object_at(thread->task, REGS_PC(&regs));
	return object && is_libm(object_binary(object));
}

/* Code that was moved to the x87 copies MXCSR's rounding to it. */
static void excuse_copied_rounding(const struct fp_state *state,
				   struct register_change *change)
{
	const uint32_t *mask = setting_table[SETTING_ROUND].mask;
	uint32_t x87 = state->control[FPREG_X87_CW] & mask[FPREG_X87_CW];
	uint32_t sse = state->control[FPREG_MXCSR] & mask[FPREG_MXCSR];

	if (x87 >> __builtin_ctz(mask[FPREG_X87_CW]) ==
	    sse >> __builtin_ctz(mask[FPREG_MXCSR]))
		change->mask[FPREG_X87_CW] &= ~mask[FPREG_X87_CW];
}

void changes_look(struct traced_thread *thread, const struct fp_state *state,
		  bool last)
{
	const struct plan *plan = thread->tracer->options.plan;
	struct fp_state expected = changes_expected(thread);
	struct register_change change = fp_state_difference(&expected, state);
	struct mode_change unseen = { .before = expected,
				      .after = *state,
				      .pid = thread->task->process->pid };

	/* --hold puts these back behind our back. */
	for_each_register(r)
		change.mask[r] &= plan ? ~plan->held[r] : ~0U;
	if (plan && plan->arithmetic.of[SETTING_X87])
		excuse_copied_rounding(state, &change);
	if (register_change_is_empty(&change) ||
	    (!last && may_be_brief(thread))) {
		thread->unexpected = 0;
		return;
	}
	if (!last && ++thread->unexpected < LOOKS_TO_LAST)
		return;
	changes_settle(thread);
	thread->expected = *state;
	thread->unexpected = 0;
	count_lasting(thread->tracer->log, &unseen);
}
