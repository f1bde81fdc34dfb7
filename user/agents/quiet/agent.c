// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Tells when a program runs a quiet instruction: one of AVX-512 that ignores the
 * traps of MXCSR, and perhaps its rounding. Libraries are full of such code that
 * never runs, so a function gets its breakpoints only when it is entered.
 */
#include "agents/quiet/agent.h"

#include "agents/interceptor.h"
#include "isa/x86.h"

struct quiet_agent {
	struct agent agent;
	struct quiet_options options;
};

struct quiet_file {
	struct function_finder finder;
	function_list functions;
	bool is_told;
};

static const struct breakpoint_ops entry_ops, instruction_ops;

static const struct quiet_options *options_of(struct agent *agent)
{
	return &container_of(agent, struct quiet_agent, agent)->options;
}

static struct quiet_file *file_of(const struct agent *agent,
				  const struct object *object)
{
	return object->file->data[agent->slot];
}

static void tell(struct agent *agent, const struct task *task,
		 const struct object *object)
{
	file_of(agent, object)->is_told = true;
	task_notice(task, NOTICE_ESCAPE, "%s ran AVX-512 instructions that %s",
		    object_binary(object)->path,
		    options_of(agent)->consequence);
}

static int at_instruction(struct agent *agent, struct task *task,
			  uint64_t address)
{
	tell(agent, task, task_object_at(task, address));
	breakpoint_clear(task, address, &instruction_ops);
	return 0;
}

static const struct breakpoint_ops instruction_ops = { .before =
							       at_instruction };

static bool break_at(struct agent *agent, struct task *task, uint64_t address,
		     const struct breakpoint_ops *ops)
{
	return (task_copy_of(task, address) ||
		can_break_at(task, task_object_at(task, address), address)) &&
	       !breakpoint_set(task, address, agent, ops);
}

/* An instruction that cannot be watched, or is the next to run, counts as run. */
static void watch(struct agent *agent, struct task *task,
		  const struct object *object, const struct function *function,
		  bool is_entered)
{
	const uint8_t *code = binary_bytes(object_binary(object),
					   function->address, function->size);
	ZydisDecodedInstruction decoded;

	for (size_t at = 0; code && !file_of(agent, object)->is_told &&
			    x86_decode(code + at, function->size - at,
				       task->process->compat, &decoded);
	     at += decoded.length)
		if (x86_ignores(&decoded) & options_of(agent)->ignored &&
		    ((is_entered && !at) ||
		     !break_at(agent, task,
			       object->bias + function->address + at,
			       &instruction_ops)))
			tell(agent, task, object);
}

static int at_entry(struct agent *agent, struct task *task, uint64_t address)
{
	const struct object *object = task_object_at(task, address);

	watch(agent, task, object,
	      functions_find(&file_of(agent, object)->functions,
			     address - object->bias),
	      true);
	breakpoint_clear(task, address, &entry_ops);
	return 0;
}

static const struct breakpoint_ops entry_ops = { .before = at_entry };

static int on_loaded(struct agent *agent, struct task *task,
		     struct object *object)
{
	struct quiet_file *file = file_of(agent, object);
	int ret = 0;

	if (!file->finder.binary) {
		file->finder.binary = object_binary(object);
		ret = quiet_functions_find(&file->finder, &file->functions);
	}
	/* Control may be past the start of these, or may never come by it. */
	array_for_each(function, &file->functions)
		if (options_of(agent)->attached ||
		    function->flags & (FUNCTION_FRAGMENT | FUNCTION_UNLISTED) ||
		    !break_at(agent, task, object->bias + function->address,
			      &entry_ops))
			watch(agent, task, object, function, false);
	return ret;
}

static void forget_file(struct agent *agent, struct mapped_file *mapped)
{
	struct quiet_file *file = mapped->data[agent->slot];

	array_free(&file->functions);
	array_free(&file->finder.list);
}

static const struct agent_ops quiet_ops = {
	.data_size = { [DATA_OF_FILE] = sizeof(struct quiet_file) },
	.loaded = on_loaded,
	.forget_file = forget_file,
};

static bool can_run_avx512(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx512f");
#else
	return false;
#endif
}

int quiet_agent_add(struct agent_list *list, struct quiet_options options,
		    struct error *error)
{
	struct quiet_agent *quiet;

	if (!options.ignored || !can_run_avx512())
		return 0;
	quiet = calloc(1, sizeof(*quiet));
	if (!quiet)
		return error_no_memory(error);
	agent_init(&quiet->agent, &quiet_ops);
	quiet->agent.essential = !options.attached;
	quiet->options = options;
	list->agents[list->count++] = &quiet->agent;
	return 0;
}
