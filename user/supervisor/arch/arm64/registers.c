// SPDX-License-Identifier: LGPL-2.1-or-later
/* The supervisor on AArch64. */
#include <sys/uio.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

#include <asm/ptrace.h>

#ifndef NT_ARM_SSVE
#define NT_ARM_SSVE 0x40b
#endif

int task_get_registers(const struct task *task, struct user_regs_struct *regs)
{
	return task_transfer(task, PTRACE_GETREGSET, NT_PRSTATUS, regs,
			     sizeof(*regs));
}

int task_set_registers(const struct task *task,
		       const struct user_regs_struct *regs)
{
	return task_transfer(task, PTRACE_SETREGSET, NT_PRSTATUS, (void *)regs,
			     sizeof(*regs));
}

int abi_read_call(const struct task *task, struct function_call *call)
{
	struct user_regs_struct regs = { 0 };
	int ret = task_get_registers(task, &regs);

	*call = (struct function_call){ .args = { regs.regs[0], regs.regs[1] },
					.return_address = regs.regs[30],
					.return_sp = regs.sp };
	return ret;
}

bool arch_is_compat(const struct task *task)
{
	struct user_regs_struct regs;
	struct iovec iov = { &regs, sizeof(regs) };

	trace_request(PTRACE_GETREGSET, task->tid, NT_PRSTATUS,
		      (uintptr_t)&iov);
	return iov.iov_len != sizeof(regs);
}

static uint32_t changed_fpcr(uint32_t fpcr,
			     const struct register_change *change)
{
	struct fp_state state = { .control[FPREG_FPCR] = fpcr };

	fp_state_apply(&state, change);
	return state.control[FPREG_FPCR];
}

int task_get_fp(const struct task *task, struct fp_state *state)
{
	struct user_fpsimd_struct fp = { 0 };
	int ret = task_transfer(task, PTRACE_GETREGSET, NT_PRFPREG, &fp,
				sizeof(fp));

	*state = (struct fp_state){ .control[FPREG_FPCR] = fp.fpcr,
				    .raised = exceptions_from_fpsr(fp.fpsr) };
	return ret;
}

/* -ENODATA unless the task has live vectors in the register @set. */
static int change_with_vectors(const struct task *task, int set,
			       const struct register_change *change)
{
	struct user_sve_header header;
	uint32_t *fpcr;
	char *image CLEANUP_FREE = NULL;
	int ret;

	if (task_transfer(task, PTRACE_GETREGSET, set, &header,
			  sizeof(header)) ||
	    (header.flags & SVE_PT_REGS_MASK) != SVE_PT_REGS_SVE ||
	    header.size <= sizeof(header))
		return -ENODATA;
	image = array_alloc(header.size, 1);
	if (!image)
		return -ENOMEM;
	ret = task_transfer(task, PTRACE_GETREGSET, set, image, header.size);
	if (ret)
		return ret;
	fpcr = (uint32_t *)(image +
			    SVE_PT_SVE_FPCR_OFFSET(sve_vq_from_vl(header.vl)));
	*fpcr = changed_fpcr(*fpcr, change);
	return task_transfer(task, PTRACE_SETREGSET, set, image, header.size);
}

int task_change_fp(const struct task *task,
		   const struct register_change *change)
{
	struct user_fpsimd_struct fp;
	int ret;

	if (register_change_is_empty(change))
		return 0;
	/* Writing NT_PRFPREG would cut live vectors down to 128 bits. */
	ret = change_with_vectors(task, NT_ARM_SVE, change);
	if (ret == -ENODATA)
		ret = change_with_vectors(task, NT_ARM_SSVE, change);
	if (ret != -ENODATA)
		return ret;

	ret = task_transfer(task, PTRACE_GETREGSET, NT_PRFPREG, &fp,
			    sizeof(fp));
	if (ret)
		return ret;
	fp.fpcr = changed_fpcr(fp.fpcr, change);
	return task_transfer(task, PTRACE_SETREGSET, NT_PRFPREG, &fp,
			     sizeof(fp));
}

/* The number is -1 unless the task sleeps or is stopped in a system call. */
static struct system_call read_call(const struct task *task)
{
	char text[256] = "", *next;
	struct system_call call;

	proc_read(task->tid, "syscall", text, sizeof(text) - 1);
	call.number = strtol(text, &next, 10);
	if (next == text)
		call.number = -1;
	for (size_t i = 0; i < ARRAY_SIZE(call.args); i++)
		call.args[i] = strtoull(next, &next, 16);
	return call;
}

void arch_prepare_interrupt(struct task *task)
{
	task->slept_in = read_call(task);
}

bool arch_was_asleep(const struct task *task)
{
	return task->slept_in.number >= 0;
}

/*
 * At the stop, the result has overwritten the call's first argument, and ptrace
 * does not show the kernel's copy. So a call can be restarted only if it was
 * seen beforehand: see also restart_expect_sigchld().
 */
bool arch_interrupted_call(struct task *task, struct user_regs_struct *regs,
			   struct system_call *call)
{
	char code[SYSCALL_SIZE];

	*call = task->slept_in;
	task->slept_in.number = -1;
	return !task->process->compat && (long)regs->regs[0] == -EINTR &&
	       (long)regs->regs[8] == call->number &&
	       !memcmp(regs->regs + 1, call->args + 1,
		       5 * sizeof(*call->args)) &&
	       !task_read(task, regs->pc - sizeof(code), code, sizeof(code)) &&
	       !memcmp(code, arch_call_instruction(task), sizeof(code));
}

size_t arch_time_size(const struct task *task)
{
	return task_word_size(task);
}

long arch_call_number(const struct task *task __attribute__((unused)),
		      const struct user_regs_struct *regs)
{
	return (long)regs->regs[8];
}

long arch_call_result(const struct task *task __attribute__((unused)),
		      const struct user_regs_struct *regs)
{
	return (long)regs->regs[0];
}

void arch_set_call_result(struct user_regs_struct *regs, long result)
{
	regs->regs[0] = result;
}

void arch_rewind_call(struct user_regs_struct *regs)
{
	regs->pc -= SYSCALL_SIZE;
}

static bool has_handler_waiting(const struct task *task)
{
	struct proc_status status;

	return !proc_status(task->tid, &status) &&
	       status.pending_signals & ~status.blocked_signals &
		       status.caught_signals;
}

void arch_restart_call(const struct task *task, struct user_regs_struct *regs,
		       const struct system_call *call)
{
	/* The kernel has decided already, so a handler would not undo this. */
	if (remote_has_signal_waiting(task, true) && has_handler_waiting(task))
		return;
	regs->regs[0] = call->args[0];
	arch_rewind_call(regs);
}

const char *arch_call_instruction(const struct task *task
				  __attribute__((unused)))
{
	return "\x01\x00\x00\xd4"; /* svc #0 */
}

void arch_load_call(const struct task *task __attribute__((unused)),
		    struct user_regs_struct *regs,
		    const struct system_call *call)
{
	memcpy(regs->regs, call->args, sizeof(call->args));
	regs->regs[8] = call->number;
}

int arch_replace_call(const struct task *task, const struct system_call *call)
{
	struct user_regs_struct regs;
	int number = (int)call->number, ret;

	if (task->process->compat)
		return -ENOEXEC;
	ret = task_get_registers(task, &regs);
	if (ret)
		return ret;
	arch_load_call(task, &regs, call);
	ret = task_set_registers(task, &regs);
	if (ret)
		return ret;
	return task_transfer(task, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL,
			     &number, sizeof(number));
}
