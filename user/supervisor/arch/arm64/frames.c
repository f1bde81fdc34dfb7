// SPDX-License-Identifier: LGPL-2.1-or-later
/* The signal frames of AArch64 programs: see <asm/sigcontext.h>. */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/util.h"
#include "supervisor/arch/arch.h"

#include <asm/ptrace.h>

#define SP_NUMBER 31
#define TO_CONTEXT (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext))
/* The floating-point record is the first after the general registers. */
#define TO_RECORD offsetof(mcontext_t, __reserved)

const struct frame_mark arch_frame_mark = { FPSIMD_MAGIC, 0, 16 };

/* From the start of the ucontext_t that has @context, up to FPCR. */
static int read_context(const struct task *task, uint64_t context,
			ucontext_t *saved)
{
	return task_read(task, context - offsetof(ucontext_t, uc_mcontext),
			 saved,
			 offsetof(ucontext_t, uc_mcontext) + TO_RECORD +
				 offsetof(struct fpsimd_context, vregs));
}

bool arch_read_frame(const struct task *task, uint64_t context,
		     struct signal_frame *frame)
{
	struct fpsimd_context record;
	ucontext_t saved;

	if (task->process->compat || read_context(task, context, &saved))
		return false;
	memcpy(&record, saved.uc_mcontext.__reserved,
	       offsetof(struct fpsimd_context, vregs));
	*frame = (struct signal_frame){
		.context = context,
		.fp_image = context + TO_RECORD,
		.interrupted_sp = saved.uc_mcontext.sp,
		.alternate_start = (uintptr_t)saved.uc_stack.ss_sp,
		.alternate_size = saved.uc_stack.ss_size,
		.state.control[FPREG_FPCR] = record.fpcr,
	};
	return record.head.magic == FPSIMD_MAGIC &&
	       record.head.size == sizeof(record);
}

bool arch_find_frame(const struct task *task, uint64_t fp_image,
		     struct signal_frame *frame)
{
	return arch_read_frame(task, fp_image - TO_RECORD, frame);
}

void arch_change_frame(const struct task *task,
		       const struct signal_frame *frame,
		       const struct register_change *change)
{
	struct fp_state state = frame->state;

	if (fp_state_has(&state, change))
		return;
	fp_state_apply(&state, change);
	task_write(task,
		   frame->fp_image + offsetof(struct fpsimd_context, fpcr),
		   &state.control[FPREG_FPCR], sizeof(*state.control));
}

uint64_t arch_context_at_handler(const struct task *task)
{
	struct user_regs_struct regs;

	return task_get_registers(task, &regs) ? 0 : regs.sp + TO_CONTEXT;
}

uint64_t arch_context_at_return(const struct task *task,
				const struct call_frame *call)
{
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	static const uint32_t sigreturn[] = { 0xd2801168, 0xd4000001 };
	uint32_t code[ARRAY_SIZE(sigreturn)];

	if (task_read(task, call->pc, code, sizeof(code)) ||
	    memcmp(code, sigreturn, sizeof(code)) != 0)
		return 0;
	return call_frame_sp(call) + TO_CONTEXT;
}

uint64_t arch_context_of_sigreturn(const struct task *task, uint64_t number,
				   uint64_t sp)
{
	if (task->process->compat || number != SYS_rt_sigreturn)
		return 0;
	return sp + TO_CONTEXT;
}

static void start_call(struct call_frame *call, const void *general,
		       uint64_t sp, uint64_t pc)
{
	*call = (struct call_frame){ .registers[SP_NUMBER] = sp,
				     .count = SP_NUMBER + 1,
				     .sp_number = SP_NUMBER,
				     .pc = pc,
				     .interrupted = true };
	memcpy(call->registers, general, SP_NUMBER * sizeof(*call->registers));
}

int arch_innermost_call(const struct task *task, struct call_frame *call)
{
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret)
		return ret;
	start_call(call, regs.regs, regs.sp, regs.pc);
	task_transfer(task, PTRACE_GETREGSET, NT_ARM_TLS, &call->thread_pointer,
		      sizeof(uint64_t));
	return 0;
}

int arch_interrupted_call_frame(const struct task *task,
				const struct signal_frame *frame,
				struct call_frame *call)
{
	ucontext_t saved;
	int ret = read_context(task, frame->context, &saved);

	if (!ret)
		start_call(call, saved.uc_mcontext.regs, saved.uc_mcontext.sp,
			   saved.uc_mcontext.pc);
	return ret;
}

uint64_t arch_code_address(const struct task *task, uint64_t address)
{
	struct user_pac_mask signature = { 0 };

	task_transfer(task, PTRACE_GETREGSET, NT_ARM_PAC_MASK, &signature,
		      sizeof(signature));
	return address & ~signature.insn_mask;
}
