// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the events of one AArch64 instruction, by its registers. See ../steps.c. */
#include <sys/ptrace.h>

#include "agents/trace/tracer.h"
#include "isa/arm64.h"

/* They are only ever read: writing them would zero the rest of SVE's. */
static int get_vectors(const struct task *task,
		       struct user_fpsimd_struct *vectors)
{
	return task_transfer(task, PTRACE_GETREGSET, NT_PRFPREG, vectors,
			     sizeof(*vectors));
}

uint32_t steps_flags(const struct traced_thread *thread)
{
	struct user_fpsimd_struct vectors = { 0 };

	get_vectors(thread->task, &vectors);
	return exceptions_from_fpsr(vectors.fpsr);
}

int steps_observe_one(struct traced_thread *thread, bool *found)
{
	struct user_fpsimd_struct before, after;
	struct arm64_instruction decoded;
	struct user_regs_struct regs;
	struct instruction_bytes code;
	uint32_t word, raised;
	int ret;

	if (task_get_registers(thread->task, &regs) ||
	    breakpoint_is_planted(thread->task, regs.pc) ||
	    task_read_instruction(thread->task, regs.pc, &code))
		return STEP_REFUSED;
	memcpy(&word, code.bytes, sizeof(word));
	/* svc, brk and the like */
	if (word >> 24 == 0xd4)
		return STEP_REFUSED;
	arm64_decode(word, &decoded);
	if (!decoded.operation)
		return breakpoints_step(thread->task);
	ret = get_vectors(thread->task, &before);
	ret = ret ?: breakpoints_step(thread->task);
	ret = ret ?: get_vectors(thread->task, &after);
	if (ret)
		return ret;
	raised = exceptions_from_fpsr(after.fpsr & ~before.fpsr) |
		 arm64_exceptions(&decoded, before.vregs, after.vregs);
	if (steps_record(thread, regs.pc, decoded.operation, raised))
		*found = true;
	return 0;
}
