// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Keeps breakpoints on the instructions that touch a control register, for the
 * holding and tracing agents. A function that reaches them too often rests: it
 * runs without them for a while, so that the cost stays bounded.
 */
#include "agents/interceptor.h"

#include "base/sorted.h"

static const struct rate function_hits = { 128, 5000000 };

/* Each rest is twice as long as the one before, so many times. */
#define FIRST_REST_NS 40000000ULL
#define REST_DOUBLINGS 5
#define HITS_AFTER_REST 16
/* So many bytes on each side show that the memory is what the file has. */
#define CONTEXT_SIZE 4

static struct interceptor *interceptor_of(struct agent *agent)
{
	return container_of(agent, struct interceptor, agent);
}

static const control_insn_list *insns_of(const struct agent *agent,
					 const struct object *object)
{
	return &intercepted_file_of(agent, object)->insns;
}

struct control_insn *interceptor_insn_at(const struct agent *agent,
					 const struct task *task,
					 uint64_t address)
{
	const struct object *object = task_object_at(task, address);

	if (!object)
		return NULL;
	return sorted_find(insns_of(agent, object), address,
			   address - object->bias);
}

struct control_insn *interceptor_first_insn(const struct agent *agent,
					    const struct object *object,
					    uint64_t start)
{
	const control_insn_list *insns = insns_of(agent, object);
	size_t before = count_up_to(insns, function, start - object->bias - 1);

	if (before == insns->count ||
	    insns->items[before].function != start - object->bias)
		return NULL;
	return &insns->items[before];
}

static struct control_insn *next_in_function(const control_insn_list *insns,
					     struct control_insn *insn)
{
	bool is_last = insn + 1 == insns->items + insns->count;

	return !is_last && insn[1].function == insn->function ? insn + 1 : NULL;
}

#define for_each_insn_of(insn, agent, object, start)               \
	for (struct control_insn *insn =                           \
		     interceptor_first_insn(agent, object, start); \
	     insn; insn = next_in_function(insns_of(agent, object), insn))

bool can_break_at(const struct task *task, const struct object *object,
		  uint64_t address)
{
	return breakpoint_is_known(task, address) ||
	       object_is_intact(task, object, address - CONTEXT_SIZE,
				2 * CONTEXT_SIZE);
}

static void plant(struct agent *agent, struct task *task,
		  const struct object *object, const struct control_insn *insn)
{
	uint64_t address = object->bias + insn->address;

	if (!can_break_at(task, object, address) ||
	    breakpoint_set(task, address, agent,
			   interceptor_of(agent)->control_ops))
		interception_of(agent, task)->has_gaps = true;
}

int interceptor_loaded(struct agent *agent, struct task *task,
		       struct object *object)
{
	struct intercepted_file *file = intercepted_file_of(agent, object);

	if (!file->functions.binary) {
		int ret;

		file->functions.binary = object_binary(object);
		ret = control_insns_find(&file->functions,
					 interceptor_of(agent)->kinds,
					 &file->insns);
		if (ret)
			return ret;
	}
	array_for_each(insn, insns_of(agent, object))
		plant(agent, task, object, insn);
	return 0;
}

static void set_resting(struct interception *state,
			struct hit_function *function, bool resting)
{
	int step = resting - function->resting;

	function->resting = resting;
	state->resting += step;
	state->resting_savers += function->keeps_copy ? step : 0;
}

int interceptor_unloaded(struct agent *agent, struct task *task,
			 const struct object *object)
{
	struct interception *state = interception_of(agent, task);
	uint64_t size = object->end - object->start;

	array_for_each(function, &state->functions)
		if (function->start - object->start < size)
			set_resting(state, function, false);
	array_filter(function, &state->functions,
		     function->start - object->start >= size);
	return 0;
}

int interceptor_new_space(struct agent *agent, struct task *task,
			  const struct task *parent)
{
	struct interception *state = interception_of(agent, task);

	if (!parent)
		return 0;
	memcpy(state, interception_of(agent, parent),
	       agent->ops->data_size[DATA_OF_SPACE]);
	return array_copy(&state->functions,
			  &interception_of(agent, parent)->functions);
}

void interceptor_forget_space(struct agent *agent, struct task *task)
{
	array_free(&interception_of(agent, task)->functions);
}

void interceptor_forget_file(struct agent *agent, struct mapped_file *mapped)
{
	struct intercepted_file *file = mapped->data[agent->slot];

	array_free(&file->insns);
	array_free(&file->functions.list);
}

static void start_rest(struct agent *agent, struct task *task,
		       const struct object *object,
		       struct hit_function *function)
{
	const struct interceptor *interceptor = interceptor_of(agent);
	struct interception *state = interception_of(agent, task);

	if (function->keeps_copy && interceptor->before_saver_rests)
		interceptor->before_saver_rests(agent, task);
	for_each_insn_of(insn, agent, object, function->start)
		breakpoint_clear(task, object->bias + insn->address,
				 interceptor->control_ops);
	function->until_ns =
		monotonic_ns() + (FIRST_REST_NS << function->rests);
	/* While one of these rests, so may the tracing of an adopted process. */
	if (!function->keeps_copy)
		function->rests = MIN(function->rests + 1, REST_DOUBLINGS);
	set_resting(state, function, true);
	state->has_gaps = state->has_rested = true;
}

static struct hit_function *find_or_add(struct agent *agent, struct task *task,
					const struct object *object,
					uint64_t start)
{
	struct interception *state = interception_of(agent, task);
	struct hit_function *function =
		sorted_find(&state->functions, start, start);

	if (function)
		return function;
	function = sorted_insert(&state->functions, start, start);
	if (!function)
		return NULL;
	*function = (struct hit_function){ .start = start };
	for_each_insn_of(insn, agent, object, start)
		function->keeps_copy |= insn->keeps_copy;
	return function;
}

bool interceptor_charge(struct agent *agent, struct task *task,
			uint64_t address)
{
	const struct control_insn *insn =
		interceptor_insn_at(agent, task, address);
	const struct object *object = task_object_at(task, address);
	struct hit_function *function =
		insn ? find_or_add(agent, task, object,
				   object->bias + insn->function) :
		       NULL;

	if (!function || function->resting)
		return false;
	if (!rate_limit_take(&function->hits, function_hits, 1))
		start_rest(agent, task, object, function);
	return function->resting;
}

void interceptor_wake(struct agent *agent, struct task *task, bool all)
{
	struct interception *state = interception_of(agent, task);
	uint64_t now = state->resting ? monotonic_ns() : 0;

	array_for_each(function, &state->functions) {
		const struct object *object;

		if (!function->resting || (!all && now < function->until_ns))
			continue;
		function->hits = (struct rate_limit){
			function_hits.burst - HITS_AFTER_REST, now
		};
		set_resting(state, function, false);
		/* A forked child may lack an object that its parent had. */
		object = task_object_at(task, function->start);
		if (!object)
			continue;
		for_each_insn_of(insn, agent, object, function->start)
			plant(agent, task, object, insn);
	}
}
