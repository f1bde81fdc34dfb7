// SPDX-License-Identifier: LGPL-2.1-or-later
/* Learn from the system calls that passes/system_calls.c follows. */
#include "agents/rewrite/x86/rewriter.h"

int calls_follow(struct rewriter *rewriter, struct task *task)
{
	const struct rewritten_thread *thread = thread_of(rewriter, task);
	uint64_t record = thread->area + THREAD_BLOCKED;
	int ret;

	if (space_of(rewriter, task)->is_native)
		return 0;
	task->process->dispositions.followed = true;
	task->process->dispositions.reported = true;
	task->mask_record = record;
	ret = task_write(task, thread->area + THREAD_BLOCKED_ADDRESS, &record,
			 sizeof(record));
	return ret ?: dispositions_record_mask(task);
}

/* A copy also has the program's own traps, but those stand for themselves. */
static bool is_call_trap(const struct task *task, uint64_t pc)
{
	uint64_t address = task_original_address(task, pc);
	const struct object *object = task_object_at(task, address);
	const uint8_t *original;

	if (!task_copy_at(task, pc))
		return false;
	original =
		binary_bytes(object_binary(object), address - object->bias, 2);
	return original && !memcmp(original, "\x0f\x05", 2);
}

static int serve_call(struct rewriter *rewriter, struct task *task,
		      const struct user_regs_struct *regs)
{
	/* The register for the result holds the call's number until then. */
	switch ((int)regs->rax) {
	case SYS_rt_sigaction:
		return dispositions_serve_call(task, (int)regs->rdi, regs->rsi);
	case SYS_mmap:
		if ((int)regs->rdx == PROT_ALL &&
		    cpuid_start_faulting(rewriter, task))
			return -ESRCH;
		return regs->r10 & MAP_FIXED ?
			       serve_discard(rewriter, task, regs) :
			       0;
	case SYS_madvise:
	case SYS_mremap:
		return serve_discard(rewriter, task, regs);
	case SYS_mlockall:
		return serve_mlockall(task, (int)regs->rdi);
	default:
		/* Its new filter may forbid what we would ask for later. */
		return reserve_thread_areas(rewriter, task);
	}
}

int serve_call_trap(struct rewriter *rewriter, struct task *task,
		    const siginfo_t *info, const struct user_regs_struct *regs)
{
	if (info->si_signo != SIGTRAP || info->si_code != SI_KERNEL ||
	    !is_call_trap(task, regs->rip - 1))
		return SIGNAL_DELIVER;
	if (dispositions_repair(task, SIGTRAP) == -ESRCH)
		return -ESRCH;
	return serve_call(rewriter, task, regs) ?: SIGNAL_CONSUMED;
}
