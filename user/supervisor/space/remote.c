// SPDX-License-Identifier: LGPL-2.1-or-later
/* Makes a stopped task run a system call, or one instruction. */
#include "supervisor/space/remote.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

#define SECCOMP_MODE_DEAD 3 /* since Linux 5.17, once it has killed */
#define LOWEST_ADDRESS 0x10000 /* the usual vm.mmap_min_addr */

/* Executable bytes of the task's, and what they held. */
struct scratch {
	uint64_t address;
	struct instruction_bytes saved;
};

int remote_get_blocked(const struct task *task, uint64_t *blocked)
{
	*blocked = 0;
	return trace_request(PTRACE_GETSIGMASK, task->tid, sizeof(*blocked),
			     (uintptr_t)blocked);
}

int remote_set_blocked(const struct task *task, uint64_t blocked)
{
	return trace_request(PTRACE_SETSIGMASK, task->tid, sizeof(blocked),
			     (uintptr_t)&blocked);
}

/*
 * No thread runs or reads the vDSO's section headers, yet they are executable.
 * Without a vDSO, the program's entry point is next best: it runs only once.
 */
static int find_scratch(const struct task *task, uint64_t *address)
{
	size_t field = offsetof(Elf64_Ehdr, e_shoff);
	uint64_t vdso, offset;

	if (task->process->compat)
		field = offsetof(Elf32_Ehdr, e_shoff);
	if (task_auxv(task, AT_SYSINFO_EHDR, &vdso) || !vdso ||
	    task_read_word(task, vdso + field, &offset) || !offset)
		return task_auxv(task, AT_ENTRY, address);
	*address = vdso + offset;
	return 0;
}

static int borrow_scratch(const struct task *task, const void *code,
			  unsigned int size, struct scratch *scratch)
{
	int ret = find_scratch(task, &scratch->address);

	scratch->saved.size = size;
	if (!ret)
		ret = task_read(task, scratch->address, scratch->saved.bytes,
				size);
	return ret ?: task_write(task, scratch->address, code, size);
}

static int return_scratch(const struct task *task,
			  const struct scratch *scratch)
{
	return task_write(task, scratch->address, scratch->saved.bytes,
			  scratch->saved.size);
}

/* Like task_step(), but job control and interrupts are put off until later. */
static int step_undisturbed(struct task *task, int request, int *status)
{
	bool interrupted = false, stopped = false;
	int ret;

	while (!(ret = task_step(task, request, 0, status))) {
		if (stop_event(*status) == PTRACE_EVENT_STOP)
			interrupted = true;
		else if (WSTOPSIG(*status) == SIGSTOP)
			stopped = true;
		else
			break;
	}
	if (stopped)
		remote_send_signal(task, SIGSTOP);
	if (interrupted)
		trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);
	return ret;
}

/*
 * Bring the task from inside a system call to where it takes signals. There the
 * kernel no longer writes a result, and restarts a call if the registers say so.
 */
static int park(struct task *task, int signal, int *status)
{
	int ret = trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);

	ret = ret ?: task_step(task, PTRACE_CONT, signal, status);
	/* Its process is stopped by job control: have that reported again. */
	if (!ret && WSTOPSIG(*status) != SIGTRAP)
		trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);
	return ret;
}

/* The kernel queues a signal again if it is blocked when its tracer passes it on. */
int remote_requeue_signal(struct task *task, int signal)
{
	uint64_t blocked;
	int status, ret;

	if (signal == SIGSTOP) {
		remote_send_signal(task, SIGSTOP);
		return 0;
	}
	ret = remote_get_blocked(task, &blocked);
	ret = ret ?: remote_set_blocked(task, ~0ULL);
	ret = ret ?: park(task, signal, &status);
	return ret ?: remote_set_blocked(task, blocked);
}

/* Whether one of @signals waits in the queue that @flags name, with @code or above. */
static bool is_waiting(const struct task *task, uint32_t flags,
		       uint64_t signals, int code)
{
	siginfo_t waiting[32];
	struct __ptrace_peeksiginfo_args which = { .flags = flags,
						   .nr = ARRAY_SIZE(waiting) };
	int count = trace_request(PTRACE_PEEKSIGINFO, task->tid,
				  (uintptr_t)&which, (uintptr_t)waiting);

	for (int i = 0; i < count; i++)
		if (waiting[i].si_code >= code &&
		    SIGNAL_BIT(waiting[i].si_signo) & signals)
			return true;
	return false;
}

/* Whether an instruction has raised one of @signals, which is yet to be reported. */
static bool has_raised(const struct task *task, uint64_t signals)
{
	return is_waiting(task, 0, signals, 1);
}

bool remote_is_pending(const struct task *task, int signal)
{
	return is_waiting(task, 0, SIGNAL_BIT(signal), INT_MIN);
}

/* Whether it would take a signal as soon as it went on. */
bool remote_has_signal_waiting(const struct task *task, bool shared_too)
{
	uint64_t blocked;

	remote_get_blocked(task, &blocked);
	return is_waiting(task, 0, ~blocked, INT_MIN) ||
	       (shared_too &&
		is_waiting(task, PTRACE_PEEKSIGINFO_SHARED, ~blocked, INT_MIN));
}

void remote_send_signal(const struct task *task, int signal)
{
	syscall(SYS_tgkill, task->process->pid, task->tid, signal);
}

/*
 * Two stops: at the call's entry, and parked just after it. None of our calls
 * sleeps interruptibly, so the request to stop does not cut it short.
 */
static long run_call(struct task *task, struct user_regs_struct regs,
		     int *status)
{
	long untouched = arch_call_result(task, &regs);
	int ret = task_set_registers(task, &regs);

	ret = ret ?: step_undisturbed(task, PTRACE_SYSCALL, status);
	if (ret)
		return ret;
	if (WSTOPSIG(*status) != SYSCALL_STOP)
		return park(task, 0, status) ?: -EFAULT;
	/* If a filter raised this signal while blocked, its handler would be lost. */
	remote_set_blocked(task, ~SIGNAL_BIT(SIGSYS));
	ret = park(task, 0, status) ?: task_get_registers(task, &regs);
	if (ret || arch_call_result(task, &regs) != untouched ||
	    !has_raised(task, SIGNAL_BIT(SIGSYS)))
		return ret ?: arch_call_result(task, &regs);
	/* A seccomp filter has refused it with a signal, which is not the program's. */
	ret = step_undisturbed(task, PTRACE_CONT, status);
	return ret ?: park(task, 0, status) ?: -EPERM;
}

bool remote_is_sandboxed(const struct task *task)
{
	struct proc_status its, ours;

	return !proc_status(task->tid, &its) && its.seccomp_mode &&
	       (proc_status(getpid(), &ours) ||
		its.seccomp_mode != ours.seccomp_mode ||
		its.seccomp_filters != ours.seccomp_filters);
}

static const char *call_name(const struct system_call *call)
{
	switch (call->number) {
	case SYS_mmap:
		return "mmap";
	case SYS_munmap:
		return "munmap";
	case SYS_prctl:
		return "prctl";
	default:
		return "rt_sigaction";
	}
}

/* Nothing shows beforehand what a filter does with a call, without privilege. */
static void explain_death(struct task *task, const struct system_call *call)
{
	struct proc_status status;

	if (!task->queued || stop_event(task->status) != PTRACE_EVENT_EXIT ||
	    proc_status(task->tid, &status))
		return;
	if (status.seccomp_mode != SECCOMP_MODE_DEAD &&
	    status.seccomp_mode != SECCOMP_MODE_STRICT &&
	    !(status.seccomp_mode &&
	      WTERMSIG(task_event_message(task)) == SIGSYS))
		return;
	task_notice(
		task, NOTICE_FAILURE,
		"%s: its seccomp filter killed it for a call of %s() that fpmode had to make in it; allow that call, or turn its sandbox off",
		task->process->executable, call_name(call));
	/* The filter may have taken only this thread, and the rest would hang. */
	kill(task->process->pid, SIGKILL);
}

/* Make @call with the instruction at @address. */
static long call_at(struct task *task, uint64_t address,
		    const struct system_call *call)
{
	struct user_regs_struct saved, regs;
	bool queued = task->queued;
	uint64_t blocked;
	int status = 0, ret = 0;
	long result;

	if (stop_event(task->status) == PTRACE_EVENT_EXEC)
		ret = park(task, 0, &status);
	ret = ret ?: task_get_registers(task, &saved);
	ret = ret ?: remote_get_blocked(task, &blocked);
	ret = ret ?: remote_set_blocked(task, ~0ULL);
	if (ret)
		return ret;
	regs = saved;
	arch_load_call(task, &regs, call);
	REGS_PC(&regs) = address;
	result = run_call(task, regs, &status);
	if (result == -ESRCH) {
		explain_death(task, call);
		return result;
	}
	ret = task_set_registers(task, &saved);
	ret = ret ?: remote_set_blocked(task, blocked);
	if (!ret && queued)
		task_queue(task, status);
	return ret ?: result;
}

long remote_syscall(struct task *task, const struct system_call *call)
{
	struct scratch scratch;
	long result = borrow_scratch(task, arch_call_instruction(task),
				     SYSCALL_SIZE, &scratch);

	if (result)
		return result;
	result = call_at(task, scratch.address, call);
	return return_scratch(task, &scratch) ?: result;
}

long remote_map(struct task *task, int64_t address, uint64_t size,
		bool executable)
{
	int access = PROT_READ | (executable ? PROT_EXEC : PROT_WRITE);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	long result;

	if (address == MAP_ANYWHERE)
		address = 0;
	else if (address < LOWEST_ADDRESS)
		return -EEXIST;
	else
		flags |= MAP_FIXED_NOREPLACE;
	result = remote_syscall(
		task, &(struct system_call){
			      SYS_mmap, { address, size, access, flags, -1 } });
	if (result < 0 && result != -EEXIST && result != -ENOMEM &&
	    result != -ESRCH && remote_is_sandboxed(task))
		task_notice(
			task, NOTICE_ESCAPE,
			"%s: its seccomp filter refuses the mmap() that fpmode needs; allow that call, or turn its sandbox off",
			task->process->executable);
	return result;
}

void remote_unmap(struct task *task, uint64_t address, uint64_t size)
{
	remote_syscall(task,
		       &(struct system_call){ SYS_munmap, { address, size } });
}

/*
 * The kernel lets no unprivileged tracer into the child of an undumpable program,
 * unless the child is dumpable for a moment. Nothing can be written to it before
 * that, but it has just passed the instruction that forked it.
 */
int open_undumpable_child(struct task *child)
{
	struct system_call call = { SYS_prctl, { PR_SET_DUMPABLE, true } };
	struct user_regs_struct regs;
	uint64_t address;
	int ret = task_get_registers(child, &regs);

	if (ret)
		return ret;
	address = REGS_PC(&regs) - SYSCALL_SIZE;
	ret = (int)call_at(child, address, &call);
	if (ret)
		return ret;
	ret = process_open_files(child->process);
	call.args[1] = false;
	return (int)call_at(child, address, &call) ?: ret;
}

long remote_step_call(struct task *task)
{
	struct user_regs_struct regs;
	uint64_t blocked;
	int status, ret = remote_get_blocked(task, &blocked);

	ret = ret ?: remote_set_blocked(task, ~0ULL);
	ret = ret ?: step_undisturbed(task, PTRACE_SYSCALL, &status);
	ret = ret ?: remote_set_blocked(task, blocked);
	ret = ret ?: step_undisturbed(task, PTRACE_SYSCALL, &status);
	ret = ret ?: task_get_registers(task, &regs);
	return ret ?: arch_call_result(task, &regs);
}

/* Step past any signal of @blocked that somebody has sent, and leave it in @sent. */
static int step_past_blocked(struct task *task, uint64_t blocked,
			     siginfo_t *info, siginfo_t *sent)
{
	for (;;) {
		int status;
		int ret = step_undisturbed(task, PTRACE_SINGLESTEP, &status);

		if (!ret)
			ret = trace_request(PTRACE_GETSIGINFO, task->tid, 0,
					    (uintptr_t)info);
		if (ret || info->si_code > 0 || sent->si_signo ||
		    !(blocked & SIGNAL_BIT(info->si_signo)))
			return ret;
		*sent = *info;
	}
}

int remote_step(struct task *task)
{
	/* If these were blocked, the kernel would drop their handlers. */
	const uint64_t ours = SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGFPE);
	siginfo_t info = { 0 }, sent = { 0 };
	uint64_t blocked;
	int ret = remote_get_blocked(task, &blocked);

	if (!ret)
		ret = remote_set_blocked(task,
					 (blocked | ~FAULT_SIGNALS) & ~ours);
	ret = ret ?: step_past_blocked(task, blocked, &info, &sent);
	if (ret)
		return ret;
	if (info.si_signo == SIGTRAP && info.si_code > 0) {
		if (sent.si_signo) {
			ret = trace_request(PTRACE_SETSIGINFO, task->tid, 0,
					    (uintptr_t)&sent);
			ret = ret ?: remote_requeue_signal(task, sent.si_signo);
		}
		return ret ?: remote_set_blocked(task, blocked);
	}
	if (sent.si_signo)
		remote_send_signal(task, sent.si_signo);
	/* A fault has unblocked its signal, and it is due whatever the mask. */
	blocked &= ~(SIGNAL_BIT(info.si_signo) & FAULT_SIGNALS);
	return remote_set_blocked(task, blocked) ?: info.si_signo;
}

int remote_step_instead(struct task *task, const struct instruction_bytes *code)
{
	struct user_regs_struct regs;
	struct scratch scratch;
	uint64_t origin;
	int ret = task_get_registers(task, &regs);

	ret = ret ?: borrow_scratch(task, code->bytes, code->size, &scratch);
	if (ret)
		return ret;
	origin = REGS_PC(&regs);
	REGS_PC(&regs) = scratch.address;
	ret = task_set_registers(task, &regs) ?: remote_step(task);
	if (return_scratch(task, &scratch) || ret < 0 ||
	    task_get_registers(task, &regs))
		return -ESRCH;
	if (REGS_PC(&regs) - scratch.address <= code->size)
		REGS_PC(&regs) += origin - scratch.address;
	return task_set_registers(task, &regs) ?: ret;
}

bool remote_is_parked(const struct task *task)
{
	return stop_event(task->status) == PTRACE_EVENT_STOP &&
	       !remote_has_fault_waiting(task);
}

bool remote_has_fault_waiting(const struct task *task)
{
	return has_raised(task, FAULT_SIGNALS | SIGNAL_BIT(SIGTRAP) |
					SIGNAL_BIT(SIGFPE));
}

void remote_defer_signal(struct task *task, int signal)
{
	task_queue(task, W_STOPCODE(signal));
}
