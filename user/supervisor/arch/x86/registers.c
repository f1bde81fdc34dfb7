// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The supervisor on x86-64. PTRACE_GETREGS and PTRACE_GETFPREGS use the
 * tracer's layout, so 32-bit tasks need few cases of their own.
 */
#include <linux/net.h>
#include <sys/syscall.h>

#include "supervisor/arch/arch.h"
#include "supervisor/arch/x86/fxsave.h"
#include "supervisor/core/core.h"

#define COMPAT_CODE_SEGMENT 0x23
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* The i386 numbers of the calls that the core deals in. */
static const struct {
	long compat, native;
} compat_calls[] = {
	{ 1, SYS_exit },
	{ 3, SYS_read },
	{ 4, SYS_write },
	{ 6, SYS_close },
	{ 11, SYS_execve },
	{ 91, SYS_munmap },
	{ 145, SYS_readv },
	{ 146, SYS_writev },
	{ 172, SYS_prctl },
	{ 174, SYS_rt_sigaction },
	{ 177, SYS_rt_sigtimedwait },
	{ 187, SYS_sendfile },
	{ 192, SYS_mmap }, /* mmap2, so only with an offset of zero */
	{ 239, SYS_sendfile },
	{ 247, SYS_io_getevents },
	{ 252, SYS_exit_group },
	{ 256, SYS_epoll_wait },
	{ 313, SYS_splice },
	{ 319, SYS_epoll_pwait },
	{ 337, SYS_recvmmsg },
	{ 345, SYS_sendmmsg },
	{ 362, SYS_connect },
	{ 364, SYS_accept4 },
	{ 369, SYS_sendto },
	{ 370, SYS_sendmsg },
	{ 371, SYS_recvfrom },
	{ 372, SYS_recvmsg },
	{ 378, SYS_preadv2 },
	{ 379, SYS_pwritev2 },
	{ 384, SYS_arch_prctl },
	{ 417, SYS_recvmmsg },
	{ 420, SYS_semtimedop },
	{ 421, SYS_rt_sigtimedwait },
	{ 426, SYS_io_uring_enter },
	{ 441, SYS_epoll_pwait2 },
};

/* From this number on, time has 64 bits. */
#define COMPAT_FIRST_TIME64 403

/* Two more stand for several, of which these can time out. */
#define COMPAT_SOCKETCALL 102
#define COMPAT_IPC 117
#define IPC_SEMTIMEDOP 4

static const long socket_calls[] = {
	[SYS_CONNECT] = SYS_connect,   [SYS_ACCEPT] = SYS_accept,
	[SYS_SEND] = SYS_sendto,       [SYS_RECV] = SYS_recvfrom,
	[SYS_SENDTO] = SYS_sendto,     [SYS_RECVFROM] = SYS_recvfrom,
	[SYS_SENDMSG] = SYS_sendmsg,   [SYS_RECVMSG] = SYS_recvmsg,
	[SYS_ACCEPT4] = SYS_accept4,   [SYS_RECVMMSG] = SYS_recvmmsg,
	[SYS_SENDMMSG] = SYS_sendmmsg,
};

int task_get_registers(const struct task *task, struct user_regs_struct *regs)
{
	struct supervisor *supervisor = task->supervisor;
	int ret = 0;

	if (supervisor->registers_of != task)
		ret = trace_request(PTRACE_GETREGS, task->tid, 0,
				    (uintptr_t)&supervisor->registers);
	supervisor->registers_of = ret ? NULL : task;
	if (!ret)
		*regs = supervisor->registers;
	return ret;
}

int task_set_registers(const struct task *task,
		       const struct user_regs_struct *regs)
{
	struct supervisor *supervisor = task->supervisor;
	int ret = 0;

	if (supervisor->registers_of != task ||
	    memcmp(regs, &supervisor->registers, sizeof(*regs)) != 0)
		ret = trace_request(PTRACE_SETREGS, task->tid, 0,
				    (uintptr_t)regs);
	supervisor->registers_of = ret ? NULL : task;
	supervisor->registers = *regs;
	return ret;
}

bool arch_is_compat(const struct task *task)
{
	struct user_regs_struct regs = { 0 };

	task_get_registers(task, &regs);
	return regs.cs == COMPAT_CODE_SEGMENT;
}

void fx_change(struct fx_control *fx, const struct register_change *change)
{
	struct fp_state state = { .control = { fx->cw, fx->mxcsr } };
	uint16_t unmasked;

	fp_state_apply(&state, change);
	/* An old flag would trap at the next x87 instruction once unmasked. */
	unmasked = ~state.control[FPREG_X87_CW] & EXCEPTION_ALL;
	fx->sw &= ~(fx->cw & unmasked);
	if (!(fx->sw & unmasked))
		fx->sw &= ~X87_ERROR_SUMMARY;
	fx->cw = state.control[FPREG_X87_CW];
	fx->mxcsr = state.control[FPREG_MXCSR];
}

int fxsave_get(const struct task *task, struct fxsave *image)
{
	*image = (struct fxsave){ 0 };
	return trace_request(PTRACE_GETFPREGS, task->tid, 0, (uintptr_t)image);
}

int fxsave_set(const struct task *task, const struct fxsave *image)
{
	return trace_request(PTRACE_SETFPREGS, task->tid, 0, (uintptr_t)image);
}

int task_get_fp(const struct task *task, struct fp_state *state)
{
	struct fxsave image;
	int ret = fxsave_get(task, &image);

	*state = fx_state(&image.control);
	return ret;
}

int task_change_fp(const struct task *task,
		   const struct register_change *change)
{
	struct fxsave image;
	int ret;

	if (register_change_is_empty(change))
		return 0;
	ret = fxsave_get(task, &image);
	fx_change(&image.control, change);
	return ret ?: fxsave_set(task, &image);
}

void arch_prepare_interrupt(struct task *task __attribute__((unused)))
{
}

int abi_read_call(const struct task *task, struct function_call *call)
{
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret)
		return ret;
	*call = (struct function_call){ .args = { regs.rdi, regs.rsi },
					.return_sp = regs.rsp +
						     task_word_size(task) };
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		if (!ret && task->process->compat)
			ret = task_read_word(task, call->return_sp + 4 * i,
					     &call->args[i]);
	return ret ?: task_read_word(task, regs.rsp, &call->return_address);
}

long arch_call_number(const struct task *task,
		      const struct user_regs_struct *regs)
{
	if (!task->process->compat)
		return (long)regs->orig_rax;
	for (size_t i = 0; i < ARRAY_SIZE(compat_calls); i++)
		if (compat_calls[i].compat == (long)regs->orig_rax)
			return compat_calls[i].native;
	return -1;
}

size_t arch_time_size(const struct task *task)
{
	struct user_regs_struct regs = { 0 };

	task_get_registers(task, &regs);
	return regs.orig_rax >= COMPAT_FIRST_TIME64 ? 8 : task_word_size(task);
}

static unsigned long long *argument(const struct task *task,
				    struct user_regs_struct *regs, size_t index)
{
	unsigned long long *const homes[][6] = {
		{ &regs->rdi, &regs->rsi, &regs->rdx, &regs->r10, &regs->r8,
		  &regs->r9 },
		{ &regs->rbx, &regs->rcx, &regs->rdx, &regs->rsi, &regs->rdi,
		  &regs->rbp },
	};

	return homes[task->process->compat][index];
}

/* As far as its time-out goes, make @call the one that it stands for. */
static void demultiplex(const struct task *task, long number,
			struct system_call *call)
{
	uint16_t which = call->args[0];

	if (number == COMPAT_IPC && which == IPC_SEMTIMEDOP) {
		call->number = SYS_semtimedop;
		call->args[3] = call->args[5];
	} else if (number == COMPAT_SOCKETCALL &&
		   which < ARRAY_SIZE(socket_calls) && socket_calls[which] &&
		   !task_read_word(task, call->args[1], &call->args[0])) {
		call->number = socket_calls[which];
	}
}

bool arch_interrupted_call(struct task *task, struct user_regs_struct *regs,
			   struct system_call *call)
{
	if ((int)regs->orig_rax < 0 || arch_call_result(task, regs) != -EINTR)
		return false;
	call->number = arch_call_number(task, regs);
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		call->args[i] = *argument(task, regs, i);
	if (task->process->compat)
		demultiplex(task, (long)regs->orig_rax, call);
	return true;
}

bool arch_was_asleep(const struct task *task)
{
	struct user_regs_struct regs;
	long result;

	if (task_get_registers(task, &regs) || (int)regs.orig_rax < 0)
		return false;
	result = arch_call_result(task, &regs);
	return result == -EINTR || result == -ERESTARTSYS ||
	       result == -ERESTARTNOHAND || result == -ERESTART_RESTARTBLOCK;
}

long arch_call_result(const struct task *task,
		      const struct user_regs_struct *regs)
{
	uint32_t narrow = regs->rax;

	if (!task->process->compat)
		return (long)regs->rax;
	return narrow > -4096U ? (long)(int32_t)narrow : (long)narrow;
}

void arch_set_call_result(struct user_regs_struct *regs, long result)
{
	regs->rax = result;
}

void arch_restart_call(const struct task *task __attribute__((unused)),
		       struct user_regs_struct *regs,
		       const struct system_call *call __attribute__((unused)))
{
	arch_set_call_result(regs, -ERESTARTNOHAND);
}

const char *arch_call_instruction(const struct task *task)
{
	return task->process->compat ? "\xcd\x80" : "\x0f\x05";
}

void arch_load_call(const struct task *task, struct user_regs_struct *regs,
		    const struct system_call *call)
{
	/* Or the kernel would first restart the call that was interrupted. */
	regs->orig_rax = -1;
	regs->rax = call->number;
	for (size_t i = 0; i < ARRAY_SIZE(compat_calls); i++)
		if (task->process->compat &&
		    compat_calls[i].native == call->number)
			regs->rax = compat_calls[i].compat;
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++)
		*argument(task, regs, i) = call->args[i];
}

int arch_replace_call(const struct task *task, const struct system_call *call)
{
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret)
		return ret;
	arch_load_call(task, &regs, call);
	regs.orig_rax = regs.rax;
	return task_set_registers(task, &regs);
}

void arch_rewind_call(struct user_regs_struct *regs)
{
	regs->rip -= SYSCALL_SIZE;
	regs->rax = regs->orig_rax;
}
