// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Programs that gain privileges at exec never get a mode. Under a tracer that
 * lacks CAP_SYS_PTRACE the kernel silently withholds those privileges, and by
 * the exec stop it is too late to detach. So the program is made to execute
 * itself again, untraced, in place of its first system call.
 */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "binary/elf/traits.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

static bool tracer_is_trusted(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct sets[2];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[0].effective & BIT(CAP_SYS_PTRACE);
}

/* There are no handlers yet, so a signal on the way has its default effect. */
static int run_to_call(struct task *task, int wanted)
{
	struct __ptrace_syscall_info info = { 0 };
	int signal = 0, status = 0;

	while (info.op != wanted) {
		int ret = task_step(task, PTRACE_SYSCALL, signal, &status);

		if (!ret)
			ret = trace_request(PTRACE_GET_SYSCALL_INFO, task->tid,
					    sizeof(info), (uintptr_t)&info);
		if (ret < 0)
			return ret;
		signal = WSTOPSIG(status);
		if (stop_event(status) || signal == SYSCALL_STOP)
			signal = 0;
	}
	return 0;
}

static int set_dumpable(struct task *task, bool dumpable)
{
	struct system_call call = { SYS_prctl, { PR_SET_DUMPABLE, dumpable } };
	struct user_regs_struct regs;
	int ret = run_to_call(task, PTRACE_SYSCALL_INFO_ENTRY);

	ret = ret ?: task_get_registers(task, &regs);
	ret = ret ?: arch_replace_call(task, &call);
	ret = ret ?: run_to_call(task, PTRACE_SYSCALL_INFO_EXIT);
	if (ret)
		return ret;
	arch_rewind_call(&regs);
	return task_set_registers(task, &regs);
}

/* The name that it was executed by, if that still means this very file. */
static uint64_t find_own_name(const struct task *task)
{
	char name[PATH_MAX], path[PROC_PATH_MAX + PATH_MAX];
	struct stat named, running;
	uint64_t address;

	if (task_auxv(task, AT_EXECFN, &address) ||
	    task_read_exec_name(task, name) ||
	    stat(proc_path(path, task->tid, "exe"), &running))
		return 0;
	proc_path(path, task->tid, *name == '/' ? "root" : "cwd/");
	memcpy(path + strlen(path), name, strlen(name) + 1);
	if (stat(path, &named) || named.st_dev != running.st_dev ||
	    named.st_ino != running.st_ino)
		return 0;
	return address;
}

/* @stack is where the kernel put argc, argv and the environment. */
static int execute_again(struct task *task, uint64_t stack)
{
	static const char self[] = "/proc/self/exe";
	struct system_call call = { SYS_execve, { find_own_name(task) } };
	size_t word = task_word_size(task);
	uint64_t argc;
	int ret = run_to_call(task, PTRACE_SYSCALL_INFO_ENTRY);

	ret = ret ?: task_read_word(task, stack, &argc);
	if (ret)
		return ret;
	call.args[1] = stack + word;
	call.args[2] = stack + (argc + 2) * word;
	if (!call.args[0]) {
		call.args[0] = stack - sizeof(self);
		ret = task_write(task, call.args[0], self, sizeof(self));
	}
	return ret ?: arch_replace_call(task, &call);
}

static bool is_privileged(const struct task *task, uint64_t secure,
			  bool trusted)
{
	char path[PROC_PATH_MAX];

	/* Withheld capabilities set AT_SECURE only if they are effective. */
	return secure ||
	       (!trusted &&
		file_grants_capabilities(proc_path(path, task->tid, "exe")));
}

int release_if_privileged(struct task *task)
{
	bool trusted = tracer_is_trusted();
	struct user_regs_struct regs;
	uint64_t secure = 0;
	int ret = task_get_registers(task, &regs);
	bool hidden;

	ret = ret ?: task_auxv(task, AT_SECURE, &secure);
	/* Nothing shows of a file of mode 4711 until the task itself allows it. */
	hidden = ret == -EACCES && !trusted;
	if (hidden) {
		ret = set_dumpable(task, true);
		ret = ret ?: task_auxv(task, AT_SECURE, &secure);
		process_read_executable(task->process);
	}
	if (ret == -ESRCH)
		return ret;
	if (!is_privileged(task, secure, trusted)) {
		ret = hidden ? set_dumpable(task, false) : 0;
		return ret == -ESRCH ? ret : 0;
	}

	ret = trusted ? 0 : execute_again(task, REGS_SP(&regs));
	if (ret == -ESRCH)
		return ret;
	if (ret)
		task_notice(task, NOTICE_FAILURE,
			    "%s runs without its privileges: %s",
			    task->process->executable, strerror(-ret));
	task_notice(
		task, NOTICE_ESCAPE,
		"%s is privileged, so it and its children run in the default mode",
		task->process->executable);
	task_detach(task);
	return STOP_DETACHED;
}
