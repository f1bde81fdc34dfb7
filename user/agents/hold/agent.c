// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --hold. Casts and libm change the rounding, precision and traps for a moment,
 * and go wrong if they may not. So the held bits are put back only at moments
 * when no such change is under way: at the program's entry point, after its
 * last constructor, and after dlopen().
 *
 * Nothing needs flushing to change for a moment, so those bits are also kept at
 * every instruction that writes them.
 */
#include "agents/hold/agent.h"

#include <inttypes.h>

#include "agents/hold/detour.h"
#include "agents/interceptor.h"
#include "binary/elf/linking.h"
#include "mode/settings.h"

#define HITS_TO_DETOUR 8
#define HITS_TO_JUDGE 20000

struct hold {
	struct interceptor interceptor;
	const struct plan *plan;
	uint32_t pinned[FPREG_COUNT];
};

/* A call after which the held bits go back to @state. */
struct guarded_call {
	uint64_t return_address;
	uint64_t return_sp;
	struct fp_state state;
};

struct held_thread {
	struct fp_state at_exec;
	struct fp_state before_write;
	ARRAY(struct guarded_call) calls;
	bool knows_exec; /* it may be killed before @at_exec is read */
};

static const struct breakpoint_ops write_ops, entry_ops, constructor_ops,
	return_ops;

static struct hold *hold_of(struct agent *agent)
{
	return container_of(agent, struct hold, interceptor.agent);
}

static struct held_thread *thread_of(const struct agent *agent,
				     const struct task *task)
{
	return task->data[agent->slot];
}

/* One if the bits in @mask differed from @state and are now put back. */
static int put_back(struct task *task, const struct fp_state *state,
		    const uint32_t mask[FPREG_COUNT])
{
	struct register_change change;
	struct fp_state now;
	int ret = task_get_fp(task, &now);

	if (ret)
		return ret;
	change = fp_state_difference(&now, state);
	for_each_register(r)
		change.mask[r] &= mask[r];
	if (register_change_is_empty(&change))
		return 0;
	task_notice(task, NOTICE_HELD, "%s: undid a change of a held setting",
		    task->process->executable);
	return task_change_fp(task, &change) ?: 1;
}

/* A write that keeps coming back is too dear to stop at. */
static int before_write(struct agent *agent, struct task *task,
			uint64_t address)
{
	const uint32_t *pinned = hold_of(agent)->pinned;
	bool is_copied = task_copy_of(task, address);
	struct user_regs_struct regs = { 0 };
	int ret = task_get_registers(task, &regs);
	uint64_t pc = REGS_PC(&regs);

	/* A function may be copied anew, so its original keeps the breakpoint. */
	if (breakpoint_hits(task, pc) == HITS_TO_DETOUR &&
	    !(is_copied && pc == address) &&
	    !detour_install(task, pc,
			    pinned[FPREG_MXCSR] | pinned[FPREG_FPCR])) {
		task_notice(task, NOTICE_HELD,
			    "%s: patched a frequent write of a held register",
			    task->process->executable);
		if (!is_copied)
			breakpoint_clear(task, address, &write_ops);
	}
	return ret ?: task_get_fp(task, &thread_of(agent, task)->before_write);
}

/* If something has got past us, a write may still bring the held value back. */
static int keep_pinned(const struct hold *hold, struct task *task,
		       const struct held_thread *thread)
{
	uint32_t intact[FPREG_COUNT];

	for_each_register(r)
		intact[r] = hold->pinned[r] &
			    ~(thread->before_write.control[r] ^
			      thread->at_exec.control[r]);
	return put_back(task, &thread->at_exec, intact);
}

/* One that has no detour is stopped at for as long as it may matter. */
static int after_write(struct agent *agent, struct task *task, uint64_t address)
{
	struct hold *hold = hold_of(agent);
	struct control_insn *insn = interceptor_insn_at(agent, task, address);
	int ret = keep_pinned(hold, task, thread_of(agent, task));

	if (ret < 0 || !insn)
		return MIN(ret, 0);
	insn->marked |= ret; /* as one that changes the pinned bits */
	if (breakpoint_hits(task, address) != HITS_TO_JUDGE)
		return 0;
	if (insn->marked)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s+0x%" PRIx64
			" keeps changing the flushing and cannot be patched, so holding it slows the program",
			object_binary(task_object_at(task, address))->path,
			insn->address);
	else
		breakpoint_clear(task, address, &write_ops);
	return 0;
}

static int guard_call(struct agent *agent, struct task *task,
		      const struct fp_state *state)
{
	struct held_thread *thread = thread_of(agent, task);
	struct function_call call;
	int ret = abi_read_call(task, &call);

	if (ret)
		return ret;
	/* A function's start is met again in the rewriter's copy of it. */
	array_for_each(known, &thread->calls)
		if (known->return_sp == call.return_sp)
			thread->calls.count = known - thread->calls.items;
	if (array_append(&thread->calls,
			 (struct guarded_call){ call.return_address,
						call.return_sp, *state }))
		return -ENOMEM;
	ret = breakpoint_set(task, call.return_address, agent, &return_ops);
	if (ret && ret != -ESRCH)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s loads libraries from code that cannot be patched, so --hold keeps only flushing against them",
			task->process->executable);
	return 0;
}

static bool is_awaited(struct agent *agent, struct process *process,
		       uint64_t address)
{
	struct task *task;

	for_each_thread(task, process)
		array_for_each(call, &thread_of(agent, task)->calls)
			if (call->return_address == address)
				return true;
	return false;
}

static int at_return(struct agent *agent, struct task *task, uint64_t address)
{
	struct held_thread *thread = thread_of(agent, task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	/* Calls above the one that returns were left by a jump or an exception. */
	for (size_t i = thread->calls.count; !ret && i--;) {
		const struct guarded_call *call = &thread->calls.items[i];

		if (call->return_address != address ||
		    call->return_sp != REGS_SP(&regs))
			continue;
		thread->calls.count = i;
		ret = put_back(task, &call->state, hold_of(agent)->plan->held);
		break;
	}
	if (!is_awaited(agent, task->process, address))
		breakpoint_clear(task, address, &return_ops);
	if (ret >= 0 && !task_loader(task))
		ret = space_refresh(task);
	return MIN(ret, 0);
}

/* What the program has chosen for itself since it started is kept. */
static int at_dlopen(struct agent *agent, struct task *task,
		     uint64_t address __attribute__((unused)))
{
	struct fp_state state;

	return task_get_fp(task, &state) ?: guard_call(agent, task, &state);
}

static int at_constructor(struct agent *agent, struct task *task,
			  uint64_t address)
{
	breakpoint_clear(task, address, &constructor_ops);
	return guard_call(agent, task, &thread_of(agent, task)->at_exec);
}

/* The libraries' constructors have run, and the program's own are to come. */
static int at_entry(struct agent *agent, struct task *task, uint64_t address)
{
	const struct object *program = task_object_at(task, address);
	struct constructor last = last_constructor(object_binary(program));
	uint64_t constructor;
	int ret = put_back(task, &thread_of(agent, task)->at_exec,
			   hold_of(agent)->plan->held);

	breakpoint_clear(task, address, &entry_ops);
	if (ret < 0 || !last.slot)
		return MIN(ret, 0);
	ret = task_read_word(task, program->bias + last.slot, &constructor);
	if (ret)
		return ret;
	/* A static PIE has yet to relocate itself. */
	if (constructor < program->bias)
		constructor = program->bias + last.address;
	return breakpoint_set(task, constructor, agent, &constructor_ops);
}

static const struct breakpoint_ops write_ops = { before_write, after_write };
static const struct breakpoint_ops return_ops = { .before = at_return };
static const struct breakpoint_ops dlopen_ops = { .before = at_dlopen };
static const struct breakpoint_ops constructor_ops = {
	.before = at_constructor,
};
static const struct breakpoint_ops entry_ops = { .before = at_entry };

/* The entry point of a program, which a library's is not; or zero. */
static uint64_t entry_of(const struct object *object)
{
	const struct binary *binary = object_binary(object);
	uint64_t entry = object->bias + binary->header.e_entry;

	if (binary->soname ||
	    (binary->has_dependencies && !binary->has_interpreter) ||
	    entry < object->start || entry >= object->end)
		return 0;
	return binary->header.e_entry;
}

static int set_hooks(struct agent *agent, struct task *task,
		     const struct object *object)
{
	const uint64_t *libc = object->file->libc;
	const struct {
		uint64_t address;
		const struct breakpoint_ops *ops;
	} hooks[] = {
		{ entry_of(object), &entry_ops },
		{ libc[LIBC_DLOPEN] ?:
				      libc_find_unnamed_dlopen(
					      &intercepted_file_of(agent, object)
						       ->functions),
		  &dlopen_ops },
		{ libc[LIBC_DLMOPEN], &dlopen_ops },
	};
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(hooks); i++)
		if (hooks[i].address)
			ret = breakpoint_set(task,
					     object->bias + hooks[i].address,
					     agent, hooks[i].ops);
	if (ret)
		return task_fail(task, ret, "cannot patch %s for --hold",
				 object_binary(object)->path);
	dispositions_follow(task, object, FOLLOW_BY_FILTER);
	return 0;
}

static int hold_loaded(struct agent *agent, struct task *task,
		       struct object *object)
{
	return interceptor_loaded(agent, task, object) ?:
		       set_hooks(agent, task, object);
}

static int hold_exec(struct agent *agent, struct task *task)
{
	struct held_thread *thread = thread_of(agent, task);
	int ret = task_get_fp(task, &thread->at_exec);

	thread->knows_exec = !ret;
	return ret;
}

static int hold_spawn(struct agent *agent, struct task *parent,
		      struct task *child,
		      bool shares_memory __attribute__((unused)))
{
	const struct held_thread *original = thread_of(agent, parent);
	struct held_thread *thread = thread_of(agent, child);

	thread->knows_exec = true;
	thread->at_exec = original->at_exec;
	/* A thread from a constructor would keep its mode for good. */
	if (child->process == parent->process) {
		if (original->calls.count)
			put_back(child, &original->calls.items->state,
				 hold_of(agent)->plan->held);
		return 0;
	}
	return array_copy(&thread->calls, &original->calls);
}

/* `fpmode set` wins over what is waiting to be put back. */
static int hold_changed(struct agent *agent, struct task *task,
			const struct register_change *change)
{
	struct held_thread *thread = thread_of(agent, task);

	fp_state_apply(&thread->at_exec, change);
	array_for_each(call, &thread->calls)
		fp_state_apply(&call->state, change);
	return 0;
}

/* On x86 its dlopen() is found even without symbols. */
static bool has_missed_libraries(struct task *task)
{
	size_t known;

	if (HOST_ARCH == ARCH_X86 || task_loader(task))
		return false;
	known = task_space(task)->objects.count;
	return !space_refresh(task) && task_space(task)->objects.count > known;
}

static bool writes_control(const uint8_t *code, size_t size,
			   const void *context)
{
	const struct task *task = context;

	if (HOST_ARCH == ARCH_ARM64)
		return code_writes_control(EM_AARCH64, code, size);
	return code_writes_control(task->process->compat ? EM_386 : EM_X86_64,
				   code, size);
}

static bool generated_code_writes(const struct task *task)
{
	for_each_mapping(mapping, task)
		if (mapping_is_generated(mapping) &&
		    space_search_unknown(task, mapping, writes_control, task))
			return true;
	return false;
}

/* Generated code may be gone by now, but what it has done may still show. */
static bool has_lost_pinned(const struct hold *hold, struct task *task)
{
	const struct held_thread *thread =
		thread_of(&hold->interceptor.agent, task);
	struct fp_state now;
	uint32_t lost = 0;

	if (task_get_fp(task, &now))
		return false;
	for_each_register(r)
		lost |= (now.control[r] ^ thread->at_exec.control[r]) &
			hold->pinned[r];
	return lost;
}

/* Too late to help, but the user must know. */
static int hold_ending(struct agent *agent, struct task *task)
{
	const struct hold *hold = hold_of(agent);
	const char *escape = NULL;

	if (!thread_of(agent, task)->knows_exec)
		return 0;
	if (has_missed_libraries(task))
		escape =
			"is static and stripped, so --hold did not reach the libraries that it loaded";
	else if (hold->interceptor.kinds && generated_code_writes(task))
		escape =
			"makes code as it runs (JIT) that may change the flushing, and --hold does not reach that code";
	else if (has_lost_pinned(hold, task))
		escape =
			"has changed the flushing in code that --hold does not reach";
	if (escape)
		task_notice(task, NOTICE_ESCAPE, "%s %s",
			    task->process->executable, escape);
	return 0;
}

static int hold_executing(struct agent *agent, struct task *task)
{
	return task_owns_space(task) ? hold_ending(agent, task) : 0;
}

static void hold_forget_task(struct agent *agent, struct task *task)
{
	array_free(&thread_of(agent, task)->calls);
}

static const struct agent_ops hold_ops = {
	.data_size = { [DATA_OF_TASK] = sizeof(struct held_thread),
		       [DATA_OF_SPACE] = sizeof(struct interception),
		       [DATA_OF_FILE] = sizeof(struct intercepted_file) },
	.new_space = interceptor_new_space,
	.loaded = hold_loaded,
	.unloaded = interceptor_unloaded,
	.exec = hold_exec,
	.spawn = hold_spawn,
	.changed = hold_changed,
	.executing = hold_executing,
	.ending = hold_ending,
	.forget_task = hold_forget_task,
	.forget_space = interceptor_forget_space,
	.forget_file = interceptor_forget_file,
};

int hold_agent_create(struct agent **agent, const struct plan *plan,
		      struct error *error)
{
	struct hold *hold = calloc(1, sizeof(*hold));

	if (!hold)
		return error_no_memory(error);
	*agent = &hold->interceptor.agent;
	agent_init(*agent, &hold_ops);
	(*agent)->essential = true;
	hold->interceptor.control_ops = &write_ops;
	hold->plan = plan;
	for_each_register(r) {
		hold->pinned[r] = plan->held[r] &
				  (setting_table[SETTING_FLUSH].mask[r] |
				   setting_table[SETTING_FIZ].mask[r] |
				   setting_table[SETTING_FZ16].mask[r]);
		if (hold->pinned[r])
			hold->interceptor.kinds = CONTROL_WRITES;
	}
	(*agent)->needs_executing = hold->interceptor.kinds;
	return 0;
}
