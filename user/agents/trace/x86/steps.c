// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the events of one x87 instruction, by its flags. See ../steps.c. */

#include "agents/trace/tracer.h"
#include "supervisor/arch/x86/fxsave.h"

#define X87_BIAS 16383

uint32_t steps_flags(const struct traced_thread *thread)
{
	struct fxsave fpu;

	fxsave_get(thread->task, &fpu);
	return fpu.control.sw & EXCEPTION_ALL;
}

/* A store that is exact raises no flag, however small its result. */
static bool stores_subnormal(const ZydisDecodedInstruction *decoded,
			     const struct fxsave *fpu)
{
	int exponent = (int)(fpu->x87[2] & 0x7fff) - X87_BIAS;

	return (decoded->mnemonic == ZYDIS_MNEMONIC_FST ||
		decoded->mnemonic == ZYDIS_MNEMONIC_FSTP) &&
	       (fpu->x87[0] || fpu->x87[1]) &&
	       exponent < (decoded->opcode == 0xd9 ? -126 : -1022);
}

/* Clear the flags that do not trap, so the next instruction's will show. */
int steps_begin_x87(struct traced_thread *thread,
		    const ZydisDecodedInstruction *decoded)
{
	struct fxsave fpu;
	int ret = fxsave_get(thread->task, &fpu);

	thread->x87_flags = fpu.control.sw & fpu.control.cw & EXCEPTION_ALL;
	thread->x87_exact =
		stores_subnormal(decoded, &fpu) ? EXCEPTION_UNDERFLOW : 0;
	thread->x87_operation = x86_operation(decoded);
	fpu.control.sw &= ~thread->x87_flags;
	return ret ?: fxsave_set(thread->task, &fpu);
}

int steps_end_x87(struct traced_thread *thread, uint32_t *raised)
{
	struct fxsave fpu;
	int ret = fxsave_get(thread->task, &fpu);

	*raised = (fpu.control.sw | thread->x87_exact) & EXCEPTION_ALL;
	fpu.control.sw |= thread->x87_flags;
	return ret ?: fxsave_set(thread->task, &fpu);
}

/* These could block, or would see the trap flag. */
static bool can_step(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category != ZYDIS_CATEGORY_SYSCALL &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT ||
		(decoded->opcode != 0x9c && decoded->opcode != 0x9d));
}

int steps_observe_one(struct traced_thread *thread, bool *found)
{
	struct task *task = thread->task;
	ZydisDecodedInstruction decoded;
	struct user_regs_struct regs;
	struct instruction_bytes code;
	uint32_t raised = 0;
	int ret;

	/* In a system call, a step would restart it. */
	if (task_get_registers(task, &regs) || (int)regs.orig_rax >= 0 ||
	    breakpoint_is_planted(task, regs.rip) ||
	    task_read_instruction(task, regs.rip, &code) ||
	    !x86_decode(code.bytes, code.size, task->process->compat,
			&decoded) ||
	    !can_step(&decoded))
		return STEP_REFUSED;
	if (!x86_is_x87(&decoded) || !x86_operation(&decoded))
		return breakpoints_step(task);
	ret = steps_begin_x87(thread, &decoded) ?: breakpoints_step(task);
	if (ret < 0 || steps_end_x87(thread, &raised))
		return -ESRCH;
	if (!ret &&
	    steps_record(thread, regs.rip, thread->x87_operation, raised))
		*found = true;
	return ret;
}
