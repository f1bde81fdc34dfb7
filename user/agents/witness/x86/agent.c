// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Each site has a breakpoint before it, for its operands, and one at the next
 * instruction, for its result. They see what a debugger would, so the agent needs to
 * know nothing of any pass, and it changes no result.
 */
#include "agents/witness/x86/operation.h"
#include "base/hash.h"

struct watch {
	bool is_decoded;
	struct watched_operation site, product;
};

struct witness {
	struct agent agent;
	struct witness_log *log;
	unsigned int processes; /* that have loaded a watched file */
	struct watch watches[];
};

/* A thread's part in one watch. */
struct watch_progress {
	uint32_t executions;
	struct seen_operation *unfinished; /* in the log, without results */
	struct seen_number factors[LANES_MAX][2];
};

struct witnessed_thread {
	uint64_t name; /* from its place in the tree of threads */
	unsigned int children;
	struct watch_progress *watches;
};

static struct witness *witness_of(const struct agent *agent)
{
	return container_of(agent, struct witness, agent);
}

static struct witnessed_thread *thread_of(const struct agent *agent,
					  const struct task *task)
{
	return task->data[agent->slot];
}

/* Zero until it loads a watched file. Exec has forgotten its thread's name. */
static uint64_t *process_number(const struct agent *agent,
				const struct task *task)
{
	return task_space(task)->data[agent->slot];
}

static uint64_t *file_id(const struct agent *agent, const struct object *object)
{
	return object->file->data[agent->slot];
}

static bool is_full(const struct witness_log *log)
{
	return log->count + LANES_MAX > log->room;
}

static void keep_factors(const struct watch *watch, const struct sight *sight,
			 struct watch_progress *progress)
{
	struct seen_operation lanes[LANES_MAX] = { 0 };

	operation_read_operands(&watch->product, sight, lanes);
	for (unsigned int lane = 0; lane < LANES_MAX; lane++)
		memcpy(progress->factors[lane], lanes[lane].operands,
		       sizeof(progress->factors[lane]));
}

static void begin(struct witness *witness, size_t index,
		  const struct sight *sight, struct watch_progress *progress)
{
	const struct watched_operation *site = &witness->watches[index].site;
	struct witness_log *log = witness->log;
	uint64_t thread =
		hash_word(thread_of(&witness->agent, sight->task)->name,
			  *process_number(&witness->agent, sight->task));

	progress->executions++;
	progress->unfinished = &log->seen[log->count];
	for (unsigned int lane = 0; lane < site->step.lanes; lane++) {
		struct seen_operation *seen = &log->seen[log->count++];

		*seen = (struct seen_operation){ .thread = thread,
						 .site = index,
						 .execution =
							 progress->executions };
		memcpy(seen->factors, progress->factors[lane],
		       sizeof(seen->factors));
	}
	operation_read_operands(site, sight, progress->unfinished);
}

static uint64_t end_of(const struct watched_operation *operation)
{
	return operation->instruction.address + operation->instruction.length;
}

static void observe(struct witness *witness, struct task *task, uint64_t place)
{
	const struct object *object = task_object_at(task, place);
	struct view *view CLEANUP(view_free) = view_read(task, place);
	struct sight sight = { task, view, object ? object->bias : 0 };
	uint64_t address = place - sight.bias;

	for (size_t i = 0; object && view && i < witness->log->site_count;
	     i++) {
		const struct watched_site *site = &witness->log->sites[i];
		const struct watch *watch = &witness->watches[i];
		struct watch_progress *progress =
			&thread_of(&witness->agent, task)->watches[i];

		if (site->object != *file_id(&witness->agent, object))
			continue;
		if (address == end_of(&watch->site) && progress->unfinished) {
			operation_read_results(&watch->site, &sight,
					       progress->unfinished);
			progress->unfinished = NULL;
		}
		if (address == site->product)
			keep_factors(watch, &sight, progress);
		if (address == site->address && !is_full(witness->log))
			begin(witness, i, &sight, progress);
	}
}

static breakpoint_fn at_site;
static const struct breakpoint_ops site_ops = { .before = at_site };

static int at_site(struct agent *agent, struct task *task, uint64_t address)
{
	struct witness *witness = witness_of(agent);
	struct witnessed_thread *thread = thread_of(agent, task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	thread->watches = thread->watches ?:
					    calloc(witness->log->site_count,
						   sizeof(*thread->watches));
	if (ret || !thread->watches)
		return ret ?: -ENOMEM;
	/* Instructions that need no code start at one place, and share the hit. */
	for (; address; address = task_next_start(task, regs.rip, address))
		observe(witness, task, address);
	if (is_full(witness->log))
		breakpoints_clear(task, &site_ops);
	return 0;
}

static void watch_site(struct witness *witness, struct task *task,
		       const struct object *object, size_t index)
{
	const struct watched_site *site = &witness->log->sites[index];
	struct watch *watch = &witness->watches[index];
	uint64_t addresses[] = { site->address, 0, site->product };

	if (!watch->is_decoded) {
		operation_decode(&watch->site, object_binary(object),
				 site->address);
		operation_decode(&watch->product, object_binary(object),
				 site->product ?: site->address);
	}
	watch->is_decoded = true;
	addresses[1] = end_of(&watch->site);
	/* One that cannot be set only leaves a number unseen. */
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		if (watch->site.step.lanes && addresses[i])
			breakpoint_set(task, object->bias + addresses[i],
				       &witness->agent, &site_ops);
}

static int on_loaded(struct agent *agent, struct task *task,
		     struct object *object)
{
	struct witness *witness = witness_of(agent);
	const struct witness_log *log = witness->log;
	uint64_t *id = file_id(agent, object);
	uint64_t *number = process_number(agent, task);

	if (is_full(log) || object_is_generated(object))
		return 0;
	*id = *id ?: log->object_id(object_binary(object)->path);
	for (size_t i = 0; i < log->site_count; i++) {
		if (log->sites[i].object != *id)
			continue;
		*number = *number ?: ++witness->processes;
		watch_site(witness, task, object, i);
	}
	return 0;
}

static int on_spawn(struct agent *agent, struct task *parent,
		    struct task *child,
		    bool shares_memory __attribute__((unused)))
{
	struct witnessed_thread *thread = thread_of(agent, parent);

	thread_of(agent, child)->name =
		hash_word(thread->name, ++thread->children);
	*process_number(agent, child) = *process_number(agent, parent);
	return 0;
}

static void forget_task(struct agent *agent, struct task *task)
{
	free(thread_of(agent, task)->watches);
}

static const struct agent_ops witness_ops = {
	.data_size = { [DATA_OF_TASK] = sizeof(struct witnessed_thread),
		       [DATA_OF_SPACE] = sizeof(uint64_t),
		       [DATA_OF_FILE] = sizeof(uint64_t) },
	.loaded = on_loaded,
	.spawn = on_spawn,
	.forget_task = forget_task,
};

int witness_agent_add(struct agent_list *list, struct witness_log *log,
		      struct error *error)
{
	struct witness *witness = calloc(
		1, sizeof(*witness) + log->site_count * sizeof(struct watch));

	if (!witness)
		return error_no_memory(error);
	agent_init(&witness->agent, &witness_ops);
	witness->agent.essential = true;
	witness->log = log;
	list->agents[list->count++] = &witness->agent;
	return 0;
}
