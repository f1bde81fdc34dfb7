// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A handler that interrupts a copy is shown the original's address, so that it
 * can unwind and recognise faults. When it returns, the true address and the
 * thread's scratch space are put back.
 *
 * That return is caught by a mark in the frame: a stack segment that does not
 * exist. No 64-bit program has a use for that field, but the kernel restores it,
 * and faults as it is about to run the first instruction. So the thread stops
 * whenever and wherever the frame is used, and a frame that never is costs no stop.
 */
#include <sys/ptrace.h>

#include "agents/rewrite/x86/rewriter.h"

#define FAULTS (FAULT_SIGNALS | SIGNAL_BIT(SIGFPE))
#define RETURN_STOPS 64
#define GO_PREEMPTION SIGURG
#define STEPS_MAX 5000

static bool is_go_copy(const struct installed_copy *installed)
{
	return installed && installed->function->flags & FUNCTION_GO;
}

/* Or at the trap that comes before some, which a step would swallow. */
static bool is_at_syscall(const struct task *task,
			  const struct user_regs_struct *regs)
{
	uint8_t code[2];

	return (long)regs->orig_rax >= 0 ||
	       task_read(task, regs->rip, code, sizeof(code)) ||
	       code[0] == TRAP_BYTE || !memcmp(code, "\x0f\x05", sizeof(code));
}

/*
 * Go may resume a goroutine on another thread, and saves no x87 register. So
 * run on to where the original can take over. Returns as remote_step() does.
 */
static int step_out_of_copy(struct task *task, struct user_regs_struct *regs)
{
	for (int steps = 0; steps < STEPS_MAX; steps++) {
		uint64_t pc = regs->rip;
		const struct installed_copy *installed = task_copy_at(task, pc);
		const struct copy_point *point;
		int ret;

		if (!is_go_copy(installed) || is_at_syscall(task, regs))
			break;
		point = copy_point_at(installed, pc);
		if (point->is_entry && pc == installed->start + point->offset) {
			regs->rip = task_original_address(task, pc);
			break;
		}
		ret = remote_step(task) ?: task_get_registers(task, regs);
		if (ret)
			return ret;
	}
	return 0;
}

/* After a trap of the program's own, the copy has only the jump out to make. */
static void follow_exit(const struct task *task, struct user_regs_struct *regs)
{
	uint64_t pc = regs->rip, origin, target;
	const struct installed_copy *installed = task_copy_at(task, pc);
	uint8_t code[JUMP_SIZE];
	struct instruction jump;

	if (!installed || task_read(task, pc, code, sizeof(code)) ||
	    !instruction_decode(&jump, code, sizeof(code), pc) ||
	    jump.flow != FLOW_JUMP)
		return;
	origin = task_original_address(task, pc);
	target = jump.operands[0].value;
	if (target - origin <= INSTRUCTION_MAX)
		regs->rip = target;
}

int prepare_signal(struct rewriter *rewriter, struct task *task,
		   const siginfo_t *info, struct user_regs_struct *regs)
{
	const struct region *region = task_region_at(task, regs->rip);
	int ret = 0;

	thread_of(rewriter, task)->has_faulted =
		info->si_code > 0 && SIGNAL_BIT(info->si_signo) & FAULTS;
	if (!region)
		return SIGNAL_DELIVER;
	/* A trampoline only jumps, so go back to the patch that led to it. */
	regs->rip -= region->mirror_offset;
	if (info->si_signo == SIGTRAP)
		follow_exit(task, regs);
	if (info->si_signo == GO_PREEMPTION)
		ret = step_out_of_copy(task, regs);
	if (ret > 0) {
		/* A fault has come first. Go waits for its signal, so resend it. */
		remote_send_signal(task, info->si_signo);
		remote_defer_signal(task, ret);
		return SIGNAL_CONSUMED;
	}
	ret = ret ?: task_set_registers(task, regs);
	return ret   ?:
		       trace_request(PTRACE_SETSIGINFO, task->tid, 0,
				     (uintptr_t)info);
}

static uint64_t word_at(const uint8_t *frame, size_t offset)
{
	uint64_t word;

	memcpy(&word, frame + offset, sizeof(word));
	return word;
}

static uint64_t pc_to_show(const struct task *task, uint64_t pc, int signal)
{
	const struct installed_copy *installed = task_copy_at(task, pc);

	if (!installed || copy_point_at(installed, pc)->in_call ||
	    (is_go_copy(installed) && signal == GO_PREEMPTION))
		return pc;
	return task_original_address(task, pc);
}

static int remember(const struct task *task,
		    const struct rewritten_thread *thread, const uint8_t *frame,
		    struct interruption *at)
{
	int ret = 0;

	at->sp = word_at(frame, FRAME_SP);
	at->pc = word_at(frame, FRAME_PC);
	at->shown_pc = pc_to_show(task, at->pc, at->signal);
	at->is_fault = thread->has_faulted;
	if (at->is_fault)
		ret = task_read(task,
				word_at(frame, FRAME_FPU) +
					offsetof(struct fxsave, vectors),
				at->vectors, sizeof(at->vectors));
	ret = ret   ?:
		      task_read(task, thread->area, at->saved,
				sizeof(at->saved));
	return ret   ?:
		       controls_hide(task, thread->area,
				     word_at(frame, FRAME_FPU), at);
}

static int edit_frame(const struct task *task, uint8_t *frame,
		      const struct interruption *at)
{
	memcpy(frame + FRAME_PC, &at->shown_pc, sizeof(at->shown_pc));
	memcpy(frame + FRAME_STACK_SEGMENT, &at->mark, sizeof(at->mark));
	if ((at->signal == SIGFPE || at->signal == SIGILL) &&
	    word_at(frame, FRAME_FAULT_ADDRESS) == at->pc)
		memcpy(frame + FRAME_FAULT_ADDRESS, &at->shown_pc,
		       sizeof(at->shown_pc));
	return task_write(task, at->frame, frame, FRAME_SIZE);
}

/* Every frame is marked, because its return also changes the signal mask. */
int enter_handler(struct agent *agent, struct task *task, int signal)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct rewritten_thread *thread = thread_of(rewriter, task);
	struct user_regs_struct regs;
	uint8_t frame[FRAME_SIZE];
	struct interruption *at;
	int ret = task_get_registers(task, &regs);

	if (ret || space_of(rewriter, task)->is_native)
		return ret;
	ret = task_read(task, regs.rsp, frame, sizeof(frame));
	if (ret ||
	    (uint16_t)word_at(frame, FRAME_STACK_SEGMENT) != USER_STACK_SEGMENT)
		return ret;
	at = interruption_add(&space_of(rewriter, task)->interruptions, task);
	if (!at)
		return -ENOMEM;
	at->frame = regs.rsp;
	at->signal = signal;
	/* The fault would reset a blocked signal's action, so try to do without. */
	if (word_at(frame, FRAME_BLOCKED) & SIGNAL_BIT(SIGSEGV))
		thread->return_stops = RETURN_STOPS;
	update_syscall_stops(rewriter, task);
	ret = remember(task, thread, frame, at) ?: edit_frame(task, frame, at);
	return ret ?: dispositions_record_mask(task);
}

/* The mask came from the frame, where no instruction has run since. */
static int undo_fault(struct task *task, const struct interruption *at)
{
	const uint64_t unblockable = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP);
	uint64_t blocked, restored = 0;
	int ret = remote_get_blocked(task, &blocked);

	task_read_word(task, at->frame + FRAME_BLOCKED, &restored);
	restored &= ~unblockable;
	if (ret)
		return ret;
	return dispositions_put_back(
		task, SIGSEGV, restored == (blocked | SIGNAL_BIT(SIGSEGV)));
}

static int go_back(struct rewriter *rewriter, struct task *task,
		   const struct interruption *at, struct user_regs_struct *regs)
{
	uint64_t pc = regs->rip;
	int ret = task_write(task, thread_of(rewriter, task)->area, at->saved,
			     sizeof(at->saved));

	/* Amid a change of the mask, the program is about to record it. */
	if (!ret && (word_at(at->saved, THREAD_BLOCKED) != MASK_UNKNOWN ||
		     pc != at->shown_pc))
		ret = dispositions_record_mask(task);
	if (ret || at->pc == at->shown_pc)
		return ret ?: arrive_at(rewriter, task, pc);
	if (pc != at->shown_pc)
		return divert(rewriter, task, at, regs);
	regs->rip = at->pc;
	ret = check_retry(rewriter, task, at) ?:
		      controls_resume(task, thread_of(rewriter, task)->area,
				      at);
	return ret ?: task_set_registers(task, regs);
}

static int leave_handler(struct rewriter *rewriter, struct task *task,
			 struct user_regs_struct *regs, int signal,
			 bool has_faulted)
{
	struct rewritten_thread *thread = thread_of(rewriter, task);
	struct interruptions *list = &space_of(rewriter, task)->interruptions;
	struct interruption *at =
		interruption_find(list, regs->ss, regs->rsp, regs->rip);
	bool is_spent, may_step;
	int ret;

	thread->return_stops = 0;
	update_syscall_stops(rewriter, task);
	if (!at)
		return task_fail(
			task, -ENOTSUP,
			"it returned through a copy of an old signal frame, which rewritten code cannot follow");
	/* A scheduler that has changed stacks may come back to the old one. */
	is_spent = regs->rsp == at->sp || at->pc == at->shown_pc;
	may_step = at->is_fault && regs->rip != at->shown_pc;
	regs->ss = USER_STACK_SEGMENT;
	ret = task_set_registers(task, regs);
	if (!ret && has_faulted)
		ret = undo_fault(task, at);
	else if (!ret && signal && may_step)
		ret = remote_requeue_signal(task, signal);
	ret = ret ?: go_back(rewriter, task, at, regs);
	if (is_spent)
		interruption_remove(list, at);
	if (ret)
		return ret;
	return has_faulted || may_step ? SIGNAL_CONSUMED : SIGNAL_DELIVER;
}

/* A signal that the return has let in comes before the fault can. */
int serve_return(struct rewriter *rewriter, struct task *task,
		 const siginfo_t *info)
{
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret || !is_mark(regs.ss))
		return ret;
	return leave_handler(rewriter, task, &regs, info->si_signo,
			     info->si_signo == SIGSEGV &&
				     info->si_code == SI_KERNEL);
}

int handler_syscall(struct rewriter *rewriter, struct task *task,
		    struct user_regs_struct *regs)
{
	struct rewritten_thread *thread = thread_of(rewriter, task);
	int ret;

	thread->return_stops -= thread->return_stops > 0;
	if (!is_mark(regs->ss))
		return 0;
	ret = leave_handler(rewriter, task, regs, 0, false);
	return MIN(ret, 0);
}
