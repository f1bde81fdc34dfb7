// SPDX-License-Identifier: LGPL-2.1-or-later
/* The life of the rewriting agent, and of its state for each task. */
#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"

static struct rewriter *rewriter_of(const struct agent *agent)
{
	return container_of(agent, struct rewriter, agent);
}

void update_syscall_stops(struct rewriter *rewriter, struct task *task)
{
	const struct thread *thread = thread_of(rewriter, task);

	task_trace_syscalls(task, &rewriter->agent,
			    thread->return_watch || thread->in_loader ||
				    thread->gs_watch);
}

/* Takes over a reference to @space, which may be NULL for lack of memory. */
static int add_process(struct rewriter *rewriter, struct task *task,
		       struct space *space)
{
	task->process->data[rewriter->agent.slot] = space;
	rewriter->has_had_program = true;
	return space ? 0 : -ENOMEM;
}

static int add_thread(struct rewriter *rewriter, struct task *task)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread)
		return -ENOMEM;
	thread->space = space_of(rewriter, task);
	thread->space->references++;
	task->data[rewriter->agent.slot] = thread;
	return 0;
}

static int on_exec(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	int ret;

	/* It computes on the x87 already, and needs only the register. */
	if (task->process->compat)
		return 0;
	ret = add_process(rewriter, task, space_create(task->process->pid));
	ret = ret ?: add_thread(rewriter, task);
	ret = ret ?: code_ranges_create(task, space_of(rewriter, task));
	ret = ret ?: thread_give_area(rewriter, task);
	ret = ret ?: calls_follow(rewriter, task);
	if (!ret && rewriter->forbids_shadow_stacks)
		ret = shadow_stack_forbid(task);
	return ret ?: objects_refresh(rewriter, task);
}

static int start_child(struct rewriter *rewriter, struct task *parent,
		       struct task *child, bool shares_memory)
{
	struct space *space = space_of(rewriter, parent);
	int ret = 0;

	if (!shares_memory) {
		ret = add_process(rewriter, child,
				  space_clone(space, child->tid));
		if (!ret && journal_may_lead_child(parent))
			ret = objects_match_child(rewriter, parent, child);
	} else if (child->process != parent->process) {
		space->references++;
		child->process->locks_new_memory =
			parent->process->locks_new_memory;
		ret = add_process(rewriter, child, space);
	}
	ret = ret ?: add_thread(rewriter, child);
	if (ret)
		return ret;
	if (!shares_memory)
		thread_of(rewriter, child)->area =
			thread_of(rewriter, parent)->area;
	else if (!space->abandoned)
		ret = thread_give_area(rewriter, child);
	return ret ?: calls_follow(rewriter, child);
}

static int on_spawn(struct agent *agent, struct task *parent,
		    struct task *child, bool shares_memory)
{
	struct rewriter *rewriter = rewriter_of(agent);
	int ret;

	if (!thread_of(rewriter, parent))
		return 0;
	ret = start_child(rewriter, parent, child, shares_memory);
	/* The supervisor would end only the parent. */
	if (ret && ret != -ESRCH && child->process != parent->process)
		kill(child->tid, SIGKILL);
	return ret;
}

static int on_signal(struct agent *agent, struct task *task,
		     const siginfo_t *info)
{
	struct rewriter *rewriter = rewriter_of(agent);
	int verdict;

	if (!thread_of(rewriter, task))
		return SIGNAL_DELIVER;
	verdict = serve_return(rewriter, task, info);
	verdict = verdict ?: serve_call_trap(rewriter, task, info);
	verdict = verdict ?: serve_trap(rewriter, task, info);
	return verdict ?: prepare_signal(rewriter, task, info);
}

static int on_handler(struct agent *agent, struct task *task, int signal)
{
	struct rewriter *rewriter = rewriter_of(agent);

	if (!thread_of(rewriter, task))
		return 0;
	return enter_handler(rewriter, task, signal);
}

static int on_syscall(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	const struct thread *thread = thread_of(rewriter, task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	ret = ret ?: handler_syscall(rewriter, task, &regs);
	if (!ret && thread->in_loader)
		ret = loader_syscall(rewriter, task, &regs);
	if (!ret && thread->gs_watch)
		ret = gs_syscall(rewriter, task, &regs);
	update_syscall_stops(rewriter, task);
	return ret;
}

static int on_exiting(struct agent *agent, struct task *task)
{
	struct space *space = space_of(rewriter_of(agent), task);

	if (space && is_in_loader(space, task))
		space->load_was_cut_short = true;
	return 0;
}

static int on_ending(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct space *space = space_of(rewriter, task);

	if (task->process->compat || (space && !space->abandoned))
		report_escapes(rewriter, task);
	if (space)
		report_objects(task, space);
	return 0;
}

static void conclude(struct agent *agent, const struct task *task)
{
	if (rewriter_of(agent)->has_had_program)
		report_unmatched_places(rewriter_of(agent), task);
}

static enum code_use uses(const struct agent *agent, const struct task *task,
			  uint64_t address)
{
	const struct space *space = space_of(rewriter_of(agent), task);
	const struct object *object = space ? object_at(space, address) : NULL;
	const struct function *function = NULL;

	if (object && object->image)
		function = functions_find(&object->image->functions,
					  address - object->bias);
	if (function && interest_in(object->image, function) &&
	    !copy_of(object, function))
		return CODE_PENDING;
	return space && region_owner(space, address) ? CODE_OURS : CODE_UNUSED;
}

/* Its traps and its new threads would go unserved. */
static int on_detach(struct agent *agent, struct task *task)
{
	if (!space_of(rewriter_of(agent), task))
		return 0;
	return task_fail(task, -ECANCELED,
			 "rewritten code cannot run without its supervisor");
}

static void forget_task(struct agent *agent, struct task *task)
{
	struct thread *thread = thread_of(rewriter_of(agent), task);

	if (thread->area)
		(void)array_append(&thread->space->spare_areas, thread->area);
	space_put(thread->space);
	free(thread);
}

static void forget_process(struct agent *agent, struct process *process)
{
	/* An exec gives no warning. */
	report_objects(LIST_FIRST(&process->tasks), process->data[agent->slot]);
	space_put(process->data[agent->slot]);
}

static void destroy(struct agent *agent)
{
	file_cache_trim(&rewriter_of(agent)->images, 0);
	free(rewriter_of(agent));
}

static const struct agent_ops rewriter_ops = {
	.exec = on_exec,
	.spawn = on_spawn,
	.signal = on_signal,
	.handler = on_handler,
	.syscall = on_syscall,
	.exiting = on_exiting,
	.ending = on_ending,
	.conclude = conclude,
	.detach = on_detach,
	.uses = uses,
	.forget_task = forget_task,
	.forget_process = forget_process,
	.destroy = destroy,
};

static void choose_passes(struct rewriter *rewriter)
{
	struct pass_list *list = &rewriter->passes;

	if (rewriter->options.pass)
		list->passes[list->count++] = rewriter->options.pass;
	if (getenv("FPMODE_COPY_ALL"))
		list->passes[list->count++] = &copy_pass;
	else
		passes_select(list, &rewriter->plan->arithmetic);
	list->passes[list->count++] = &signal_calls_pass;
	for (unsigned int i = 0; i < list->count; i++)
		rewriter->follows_loader |=
			list->passes[i]->precedes_relocation;
}

int rewrite_agent_create(struct agent **agent, const struct plan *plan,
			 const struct rewrite_options *options,
			 struct error *error)
{
	struct rewriter *rewriter;

	if (HOST_ARCH != ARCH_X86)
		return error_set(error, -EOPNOTSUPP,
				 "only x86-64 code can be rewritten");
	rewriter = calloc(1, sizeof(*rewriter));
	if (!rewriter)
		return error_no_memory(error);
	rewriter->agent.ops = &rewriter_ops;
	rewriter->agent.essential = true;
	rewriter->plan = plan;
	rewriter->images.kind = &image_kind;
	if (options)
		rewriter->options = *options;
	if (getenv("FPMODE_PLACEBO"))
		rewriter->options.is_placebo = true;
	rewriter->forbids_shadow_stacks = kernel_has_shadow_stacks();
	scope_search_init(&rewriter->search, plan);
	choose_passes(rewriter);
	scanner_init(&rewriter->scanner, &rewriter->passes, false);
	scanner_init(&rewriter->c_library_scanner, &rewriter->passes, true);
	gs_scanner_init(&rewriter->gs_scanner);
	*agent = &rewriter->agent;
	return 0;
}

uint64_t rewrite_agent_original(const struct agent *agent,
				const struct task *task, uint64_t pc)
{
	const struct space *space = space_of(rewriter_of(agent), task);
	const struct installed *installed;
	const struct object *object;

	if (!space)
		return pc;
	installed = copy_at(space, pc, &object);
	if (installed)
		return original_address(object, installed, pc);
	return before_trampoline(space, pc);
}
