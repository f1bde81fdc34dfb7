// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * SSE and AVX events are found by unmasking their exceptions. The instruction
 * then traps before it has any effect, and is run again with the program's own
 * masks, so its result and flags are what they would have been.
 */

#include "agents/trace/tracer.h"
#include "supervisor/arch/x86/fxsave.h"
#include "supervisor/signals/frames.h"

#define MASK_SHIFT 7 /* from a flag of MXCSR to its mask */
#define LEAVING_STEPS_MAX 20000

static uint32_t unmasked_in(uint32_t mxcsr)
{
	return ~mxcsr >> MASK_SHIFT & EXCEPTION_ALL;
}

/* The traps that are ours to turn on and off. */
static uint32_t ours(const struct traced_thread *thread)
{
	return thread->tracer->trapped & ~thread->own;
}

/* A copy of our masks could be loaded after we have gone, and kill it. */
static bool is_recalled(const struct traced_thread *thread)
{
	return thread->tracer->options.attached &&
	       thread_interception(thread)->resting_savers;
}

uint32_t traps_wanted(const struct traced_thread *thread)
{
	return is_recalled(thread) ? 0 : ours(thread) & ~thread->resting;
}

static int set_mxcsr(const struct task *task, struct fxsave *fpu,
		     uint32_t mxcsr)
{
	if (fpu->control.mxcsr == mxcsr)
		return 0;
	fpu->control.mxcsr = mxcsr;
	return fxsave_set(task, fpu);
}

static int leave_armed(struct traced_thread *thread, struct fxsave *fpu,
		       uint32_t mxcsr, uint32_t armed)
{
	thread->armed = armed;
	thread->flags = mxcsr & EXCEPTION_ALL;
	mxcsr |= ours(thread) << MASK_SHIFT;
	return set_mxcsr(thread->task, fpu, mxcsr & ~(armed << MASK_SHIFT));
}

/* Code without breakpoints, such as a JIT's, may have loaded its own masks. */
static void notice_new_masks(struct traced_thread *thread,
			     const struct fxsave *fpu)
{
	uint32_t unmasked = unmasked_in(fpu->control.mxcsr);

	if (!(thread->armed & ~unmasked))
		return;
	thread->tracer->log->masked |= thread->armed & ~unmasked;
	thread->own |= unmasked & ~fpu->control.cw;
}

int traps_disarm(struct traced_thread *thread, struct fp_state *state)
{
	struct fxsave fpu;
	int ret = fxsave_get(thread->task, &fpu);

	if (ret)
		return ret;
	notice_new_masks(thread, &fpu);
	ret = leave_armed(thread, &fpu, fpu.control.mxcsr, 0);
	*state = fx_state(&fpu.control);
	return ret;
}

static struct register_change our_masks(const struct traced_thread *thread)
{
	return (struct register_change){
		.mask[FPREG_MXCSR] = ours(thread) << MASK_SHIFT,
		.value[FPREG_MXCSR] = ours(thread) << MASK_SHIFT,
	};
}

int traps_hide(struct agent *agent, struct task *task, struct fp_state *state)
{
	state->control[FPREG_MXCSR] |= ours(thread_of(agent, task))
				       << MASK_SHIFT;
	return 0;
}

/* The handler may outlast us, and only now is its frame known to be live. */
void traps_hide_in_frame(struct traced_thread *thread)
{
	struct register_change masks = our_masks(thread);

	frames_change_until_return(thread->task, &masks);
}

static void disarm_frames(struct traced_thread *thread)
{
	struct register_change masks = our_masks(thread);

	frames_amend_returns(thread->task, &masks);
}

int traps_arm(struct traced_thread *thread)
{
	struct fxsave fpu;
	uint32_t wanted = traps_wanted(thread);
	int ret;

	if (thread->at_control)
		return 0;
	if (is_recalled(thread))
		disarm_frames(thread);
	thread->tracer->log->masked |= ours(thread) & ~thread->resting &
				       ~wanted;
	ret = fxsave_get(thread->task, &fpu);
	return ret ?: leave_armed(thread, &fpu, fpu.control.mxcsr, wanted);
}

/*
 * What the program loads may be a copy that was taken while our traps were on.
 * But we never touch the x87's masks, and feenableexcept() sets both alike.
 */
void traps_adopt(struct traced_thread *thread, const struct fp_state *before,
		 const struct fp_state *after, bool may_be_ours)
{
	uint32_t unmasked = unmasked_in(after->control[FPREG_MXCSR]);

	thread->own &= ~(unmasked_in(before->control[FPREG_MXCSR]) & ~unmasked);
	if (may_be_ours)
		unmasked &= ~after->control[FPREG_X87_CW];
	thread->own |= unmasked;
}

static enum operation next_operation(const struct task *task, uint64_t *pc)
{
	ZydisDecodedInstruction decoded;
	struct user_regs_struct regs = { 0 };
	struct instruction_bytes code;

	if (task_get_registers(task, &regs) ||
	    task_read_instruction(task, regs.rip, &code))
		return OPERATION_OTHER;
	*pc = regs.rip;
	if (!x86_decode(code.bytes, code.size, task->process->compat, &decoded))
		return OPERATION_OTHER;
	if (x86_is_x87(&decoded))
		return OPERATION_NONE;
	return x86_operation(&decoded) ?: OPERATION_OTHER;
}

/* Run the instruction from clear flags, and give those that it raises. */
static int try_instruction(struct traced_thread *thread, struct fxsave *fpu,
			   uint32_t unmasked, uint32_t *raised)
{
	uint32_t mxcsr = (fpu->control.mxcsr | ours(thread) << MASK_SHIFT) &
			 ~(unmasked << MASK_SHIFT | EXCEPTION_ALL);
	int ret = set_mxcsr(thread->task, fpu, mxcsr);

	ret = ret ?: breakpoints_step(thread->task);
	if (ret >= 0 && fxsave_get(thread->task, fpu))
		return -ESRCH;
	*raised = fpu->control.mxcsr & EXCEPTION_ALL;
	return ret;
}

/*
 * Unmasked, a tiny result sets the underflow flag even if it is exact, and then
 * the flag no longer tells what it was. A real underflow sets "inexact" too.
 */
static uint32_t flags_before_trap(const struct traced_thread *thread,
				  uint32_t flags)
{
	if (!(thread->flags & EXCEPTION_UNDERFLOW) ||
	    !(flags & EXCEPTION_INEXACT))
		flags &= ~EXCEPTION_UNDERFLOW;
	return flags;
}

static int serve_our_trap(struct traced_thread *thread, struct fxsave *fpu,
			  uint64_t pc, enum operation operation)
{
	uint32_t armed = unmasked_in(fpu->control.mxcsr) & ours(thread);
	uint32_t flags = fpu->control.mxcsr & EXCEPTION_ALL, raised = 0,
		 tiny = 0;
	/* Only a second trap tells of a tiny result that is exact. */
	int ret = try_instruction(thread, fpu, armed & EXCEPTION_UNDERFLOW,
				  &raised);

	if (ret == SIGFPE && raised & armed & EXCEPTION_UNDERFLOW) {
		tiny = EXCEPTION_UNDERFLOW;
		/* Operands trap first, and leave that flag alone. */
		if (!(raised & armed &
		      (EXCEPTION_DENORMAL | EXCEPTION_INVALID |
		       EXCEPTION_DIVIDE)))
			flags = flags_before_trap(thread, flags);
		ret = try_instruction(thread, fpu, 0, &raised);
	}
	if (ret < 0)
		return ret;
	flags |= raised | (fpu->control.mxcsr & ~EXCEPTION_ALL);
	/* The program traps here too: let it do so anew, without us. */
	if (ret == SIGFPE)
		return leave_armed(thread, fpu, flags, 0);
	if (ret) {
		remote_defer_signal(thread->task, ret);
	} else {
		/* That second trap has done the same harm as the first. */
		if (tiny && dispositions_put_back(thread->task, SIGFPE,
						  false) == -ESRCH)
			return -ESRCH;
		raised = (raised | tiny) & armed;
		budget_charge(thread,
			      trace_record(thread, pc, operation, raised), pc,
			      raised ?: armed);
	}
	return leave_armed(thread, fpu, flags, traps_wanted(thread));
}

static uint32_t exception_of_code(int code, uint32_t flags)
{
	switch (code) {
	case FPE_FLTINV:
		return EXCEPTION_INVALID;
	case FPE_FLTDIV:
		return EXCEPTION_DIVIDE;
	case FPE_FLTOVF:
		return EXCEPTION_OVERFLOW;
	case FPE_FLTUND:
		return flags & (EXCEPTION_UNDERFLOW | EXCEPTION_DENORMAL);
	case FPE_FLTRES:
		return EXCEPTION_INEXACT;
	default:
		return 0;
	}
}

int traps_serve(struct agent *agent, struct task *task, const siginfo_t *info)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct fxsave fpu;
	enum operation operation;
	uint32_t pending;
	uint64_t pc = 0;
	int ret;

	if (info->si_signo != SIGFPE ||
	    !exception_of_code(info->si_code, EXCEPTION_ALL) ||
	    fxsave_get(task, &fpu))
		return SIGNAL_DELIVER;
	operation = next_operation(task, &pc);
	pending = fpu.control.mxcsr & unmasked_in(fpu.control.mxcsr);
	if (!operation || (!pending && operation == OPERATION_OTHER))
		return SIGNAL_DELIVER;
	notice_new_masks(thread, &fpu);
	/* None is pending if we have masked it since the trap. */
	if (pending && !(pending & ours(thread))) {
		trace_record(thread, pc, operation,
			     exception_of_code(info->si_code, pending));
		return SIGNAL_DELIVER;
	}
	ret = dispositions_repair(task, SIGFPE);
	if (ret != -ESRCH)
		ret = serve_our_trap(thread, &fpu, pc, operation);
	return ret ?: SIGNAL_CONSUMED;
}

/* These save MXCSR and load it again, with no breakpoint to hide our masks. */
static bool may_hold_copy(struct traced_thread *thread)
{
	const struct object *object;
	struct user_regs_struct regs;

	if (task_get_registers(thread->task, &regs))
		return false;
	object = task_object_at(thread->task, regs.rip);
	return object && (is_libm(object_binary(object)) ||
			  is_dynamic_loader(object_binary(object)));
}

int traps_leave(struct traced_thread *thread)
{
	struct fp_state state;
	bool found;
	int ret = traps_disarm(thread, &state);

	for (int i = 0; !ret && i < LEAVING_STEPS_MAX && may_hold_copy(thread);
	     i++) {
		ret = steps_observe_one(thread, &found);
		/* It will happen again when the task goes on. */
		if (ret > 0 || ret == STEP_REFUSED)
			break;
		ret = ret ?: traps_disarm(thread, &state);
	}
	disarm_frames(thread);
	return ret == -ESRCH ? ret : 0;
}

void traps_recall(struct agent *agent, struct task *task)
{
	struct task *sibling;

	for_each_thread(sibling, task->process) {
		const struct traced_thread *thread = thread_of(agent, sibling);

		if (sibling != task &&
		    (thread->armed || sibling->returns.count))
			task_interrupt(sibling, agent);
	}
}
