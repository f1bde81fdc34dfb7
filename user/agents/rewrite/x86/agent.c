// SPDX-License-Identifier: LGPL-2.1-or-later
/* The life of the rewriting agent, and of its state for each task. */
#include "agents/rewrite/x86/rewriter.h"

void update_syscall_stops(struct rewriter *rewriter, struct task *task)
{
	const struct rewritten_thread *thread = thread_of(rewriter, task);

	task_trace_syscalls(task, &rewriter->agent,
			    thread->return_stops || thread->in_loader ||
				    thread->gs_stops);
}

static int inherit_space(struct rewriter *rewriter, struct task *child,
			 const struct task *parent)
{
	const struct rewritten_space *from = space_of(rewriter, parent);
	struct rewritten_space *to = space_of(rewriter, child);
	int ret;

	*to = (struct rewritten_space){
		.code_ranges = from->code_ranges,
		.code_range_count = from->code_range_count,
		.protections_seen = from->protections_seen,
		.modules = from->modules,
		.has_llvm = from->has_llvm,
		.knows_jit = from->knows_jit,
		.forked = true,
		.is_ready_for_sandbox = from->is_ready_for_sandbox,
		.has_tried_faulting = from->has_tried_faulting,
		.faults_at_cpuid = from->faults_at_cpuid,
		.is_native = from->is_native
	};
	ret = array_copy(&to->excused, &from->excused) ?:
		      interruptions_copy(&to->interruptions,
					 &from->interruptions);
	array_for_each(area, &from->spare_areas)
		if (!ret && task_region_at(child, *area))
			ret = array_append(&to->spare_areas, *area);
	array_for_each(object, &task_space(child)->objects) {
		if (ret ||
		    !image_of(rewriter, task_object_at(parent, object->start)))
			continue;
		object->data[rewriter->agent.slot] =
			calloc(1, sizeof(struct tally));
		ret = tally_of(rewriter, object) ? 0 : -ENOMEM;
	}
	if (ret || to->is_native || !journal_may_lead_child(parent))
		return ret;
	return escapes_excuse_inherited(to, child) ?:
		       code_ranges_renew(child, to, NULL);
}

static int on_new_space(struct agent *agent, struct task *task,
			const struct task *parent)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct rewritten_space *space = space_of(rewriter, task);

	if (parent)
		return inherit_space(rewriter, task, parent);
	/* It computes on the x87 already, and needs only the register. */
	space->is_native = task->process->compat;
	rewriter->has_had_program |= !space->is_native;
	return space->is_native ? 0 : code_ranges_create(task, space);
}

static int on_unloaded(struct agent *agent, struct task *task,
		       const struct object *object)
{
	struct rewriter *rewriter = rewriter_of(agent);

	if (task->process->compat)
		return 0;
	footprints_report(rewriter, task, object, false);
	report_object(rewriter, task, object);
	return code_ranges_renew(task, space_of(rewriter, task), object);
}

/* After a fork it keeps @area, its parent's. Otherwise that is zero. */
static int start_thread(struct rewriter *rewriter, struct task *task,
			uint64_t area)
{
	int ret = 0;

	thread_of(rewriter, task)->area = area;
	if (!area && !space_of(rewriter, task)->is_native)
		ret = thread_give_area(rewriter, task);
	return ret ?: calls_follow(rewriter, task);
}

static int on_exec(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	int ret;

	if (task->process->compat)
		return cpuid_start_faulting(rewriter, task);
	ret = start_thread(rewriter, task, 0) ?:
		      stream_start(rewriter, task, NULL);
	if (!ret && rewriter->forbids_shadow_stacks)
		ret = shadow_stack_forbid(task);
	return ret;
}

static int on_spawn(struct agent *agent, struct task *parent,
		    struct task *child, bool shares_memory)
{
	struct rewriter *rewriter = rewriter_of(agent);
	int ret = start_thread(
		rewriter, child,
		shares_memory ? 0 : thread_of(rewriter, parent)->area);

	thread_of(rewriter, child)->faults_at_cpuid =
		thread_of(rewriter, parent)->faults_at_cpuid;
	ret = ret ?: stream_start(rewriter, child, parent);
	ret = ret ?: cpuid_follow_thread(agent, child);
	/* The supervisor would end only the parent. */
	if (ret && ret != -ESRCH && child->process != parent->process)
		kill(child->tid, SIGKILL);
	return ret;
}

static int on_signal(struct agent *agent, struct task *task,
		     const siginfo_t *info)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct user_regs_struct regs;
	int verdict;

	if (task->process->compat)
		return serve_cpuid(rewriter, task, info);
	verdict = serve_return(rewriter, task, info);
	verdict = verdict ?: serve_cpuid(rewriter, task, info);
	verdict = verdict ?: task_get_registers(task, &regs);
	verdict = verdict ?: serve_call_trap(rewriter, task, info, &regs);
	verdict = verdict ?: serve_trap(rewriter, task, info, &regs);
	return verdict ?: prepare_signal(rewriter, task, info, &regs);
}

static int on_syscall(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	const struct rewritten_thread *thread = thread_of(rewriter, task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	ret = ret ?: handler_syscall(rewriter, task, &regs);
	if (!ret && thread->in_loader)
		ret = loader_syscall(rewriter, task, &regs);
	if (!ret && thread->gs_stops)
		ret = gs_syscall(rewriter, task, &regs);
	update_syscall_stops(rewriter, task);
	return ret;
}

static int on_exiting(struct agent *agent, struct task *task)
{
	escapes_report_thread(rewriter_of(agent), task);
	if (is_in_loader(task))
		task_space(task)->load_was_cut_short = true;
	return 0;
}

static int on_executing(struct agent *agent, struct task *task)
{
	escapes_report_thread(rewriter_of(agent), task);
	if (task_owns_space(task))
		escapes_report(rewriter_of(agent), task);
	return 0;
}

static int on_ending(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);

	escapes_report(rewriter, task);
	if (task_owns_space(task))
		report_objects(rewriter, task);
	return 0;
}

/* Its traps and its new threads would go unserved. */
static int on_detach(struct agent *agent, struct task *task)
{
	if (task->process->compat)
		return cpuid_stop_faulting(rewriter_of(agent), task);
	return task_fail(task, -ECANCELED,
			 "rewritten code cannot run without its supervisor");
}

static void forget_task(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct rewritten_thread *thread = thread_of(rewriter, task);

	stream_end(rewriter, task);
	if (thread->area)
		(void)array_append(&space_of(rewriter, task)->spare_areas,
				   thread->area);
}

static void forget_space(struct agent *agent, struct task *task)
{
	struct rewritten_space *space = space_of(rewriter_of(agent), task);

	/* An exec gives no warning. */
	report_objects(rewriter_of(agent), task);
	array_free(&space->spare_areas);
	array_free(&space->excused);
	interruptions_free(&space->interruptions);
}

static const struct agent_ops rewriter_ops = {
	.data_size = { [DATA_OF_TASK] = sizeof(struct rewritten_thread),
		       [DATA_OF_SPACE] = sizeof(struct rewritten_space),
		       [DATA_OF_FILE] = sizeof(struct image) },
	.new_space = on_new_space,
	.loaded = object_loaded,
	.unloaded = on_unloaded,
	.exec = on_exec,
	.spawn = on_spawn,
	.signal = on_signal,
	.handler = enter_handler,
	.syscall = on_syscall,
	.interrupted = cpuid_follow_thread,
	.describe = describe_copy,
	.executing = on_executing,
	.exiting = on_exiting,
	.ending = on_ending,
	.conclude = report_unmatched_places,
	.detach = on_detach,
	.forget_task = forget_task,
	.forget_space = forget_space,
	.forget_file = image_forget,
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
	struct rewriter *rewriter = calloc(1, sizeof(*rewriter));

	if (!rewriter)
		return error_no_memory(error);
	agent_init(&rewriter->agent, &rewriter_ops);
	rewriter->agent.essential = rewriter->agent.needs_executing = true;
	rewriter->plan = plan;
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
