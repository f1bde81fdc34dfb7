// SPDX-License-Identifier: LGPL-2.1-or-later
/* Learn from the system calls that passes/system_calls.c follows. */
#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"
#include "supervisor/space/remote.h"

int calls_follow(struct rewriter *rewriter, struct task *task)
{
	const struct thread *thread = thread_of(rewriter, task);
	uint64_t record = thread->area + THREAD_BLOCKED;
	int ret;

	if (thread->space->abandoned)
		return 0;
	task->process->dispositions.followed = true;
	task->process->dispositions.reported = true;
	task->mask_record = record;
	ret = task_write(task, thread->area + THREAD_BLOCKED_ADDRESS, &record,
			 sizeof(record));
	return ret ?: dispositions_record_mask(task);
}

/* A copy also has the program's own traps, but those stand for themselves. */
static bool is_call_trap(const struct space *space, uint64_t pc)
{
	const struct object *object;
	const struct installed *installed = copy_at(space, pc, &object);
	const uint8_t *original;

	if (!installed)
		return false;
	original = binary_bytes(
		object->image->binary,
		original_address(object, installed, pc) - object->bias, 2);
	return original && !memcmp(original, "\x0f\x05", 2);
}

/* Its filter may forbid what we would ask for later. */
static int prepare_for_sandbox(struct rewriter *rewriter, struct task *task)
{
	struct space *space = space_of(rewriter, task);

	if (space->is_ready_for_sandbox)
		return 0;
	space->is_ready_for_sandbox = true;
	return reserve_thread_areas(rewriter, task);
}

static int serve_call(struct rewriter *rewriter, struct task *task,
		      const struct user_regs_struct *regs)
{
	const struct space *space = space_of(rewriter, task);

	/* The register for the result holds the call's number until then. */
	switch ((int)REGS_RESULT(regs)) {
	case CALL_SIGACTION:
		return dispositions_serve_call(task, (int)REGS_ARGUMENT(regs),
					       REGS_SECOND_ARGUMENT(regs));
	case CALL_MADVISE:
	case CALL_MMAP:
	case CALL_MREMAP:
		return serve_discard(space, task, regs);
	case CALL_MLOCKALL:
		return serve_mlockall(space, task, (int)REGS_ARGUMENT(regs));
	default:
		return prepare_for_sandbox(rewriter, task);
	}
}

int serve_call_trap(struct rewriter *rewriter, struct task *task,
		    const siginfo_t *info)
{
	struct user_regs_struct regs;
	int ret;

	if (info->si_signo != SIGTRAP || info->si_code != SI_KERNEL)
		return SIGNAL_DELIVER;
	ret = task_get_registers(task, &regs);
	if (ret || !is_call_trap(space_of(rewriter, task), REGS_PC(&regs) - 1))
		return ret;
	if (dispositions_repair(task, SIGTRAP) == -ESRCH)
		return -ESRCH;
	return serve_call(rewriter, task, &regs) ?: SIGNAL_CONSUMED;
}
