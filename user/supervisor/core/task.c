// SPDX-License-Identifier: LGPL-2.1-or-later
/* What agents can do to a stopped task. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/proc.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

int trace_request(int request, pid_t tid, uintptr_t address, uintptr_t data)
{
	long ret = syscall(SYS_ptrace, request, tid, address, data);

	return ret < 0 ? last_error() : (int)ret;
}

int task_transfer(const struct task *task, int request, int set, void *data,
		  size_t size)
{
	struct iovec iov = { data, size };

	return trace_request(request, task->tid, set, (uintptr_t)&iov);
}

long task_event_message(const struct task *task)
{
	long message = 0;

	return trace_request(PTRACE_GETEVENTMSG, task->tid, 0, (uintptr_t)&message) ?:
		       message;
}

/* A copy of a descriptor. Some container profiles refuse pidfd_getfd(). */
int process_copy_file(pid_t pid, int fd)
{
	int pidfd CLEANUP_CLOSE = (int)syscall(SYS_pidfd_open, pid, 0);

	return (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}

static int open_memory(const struct process *process)
{
	const struct task *task;

	/* A leader that has exited has no memory, so prefer another thread. */
	for_each_thread(task, process) {
		int fd;

		if (task->tid == process->pid)
			continue;
		fd = proc_open(task->tid, "mem", O_RDWR);
		if (fd >= 0)
			return fd;
	}
	return proc_open(process->pid, "mem", O_RDWR);
}

void process_close_files(struct process *process)
{
	close_at_scope_end(&process->memory_fd);
	close_at_scope_end(&process->maps_fd);
	process->memory_fd = process->maps_fd = -1;
}

/* A tree may have more processes than the supervisor may have descriptors. */
static void close_other_memories(const struct process *keep)
{
	const struct task *task;
	char path[PROC_PATH_MAX];

	LIST_FOREACH(task, &LIST_FIRST(&keep->tasks)->supervisor->tasks, link) {
		struct process *process = task->process;

		if (process != keep && process->memory_fd >= 0 &&
		    !eaccess(proc_path(path, process->pid, "mem"), W_OK))
			process_close_files(process);
	}
}

static int process_open_memory(struct process *process)
{
	if (process->memory_fd >= 0)
		return process->memory_fd;
	process->memory_fd = open_memory(process);
	if (process->memory_fd == -EMFILE ||
	    process->memory_fd > getdtablesize() / 2) {
		close_other_memories(process);
		close_at_scope_end(&process->memory_fd);
		process->memory_fd = open_memory(process);
	}
	return process->memory_fd;
}

/* Both descriptors still work after the program has made itself undumpable. */
int process_open_files(struct process *process)
{
	int fd = process_open_memory(process);

	if (fd >= 0 && process->maps_fd < 0)
		process->maps_fd = proc_open(process->pid, "maps", O_RDONLY);
	return MIN(fd, 0);
}

static int transfer_result(ssize_t done, size_t size)
{
	if (done == (ssize_t)size)
		return 0;
	return done ? -EFAULT : -ESRCH;
}

ssize_t task_read_some(const struct task *task, uint64_t address, void *buffer,
		       size_t size)
{
	int fd = process_open_memory(task->process);

	return fd < 0 ? fd : pread(fd, buffer, size, (off_t)address);
}

int task_read(const struct task *task, uint64_t address, void *buffer,
	      size_t size)
{
	int fd = process_open_memory(task->process);

	if (fd < 0)
		return fd;
	return transfer_result(pread(fd, buffer, size, (off_t)address), size);
}

/* The descriptor that is kept may belong to a thread that has ended. */
static int write_reopened(const struct task *task, uint64_t address,
			  const void *buffer, size_t size)
{
	int fd = proc_open(task->tid, "mem", O_RDWR);

	if (fd < 0)
		return fd;
	if (pwrite(fd, buffer, size, (off_t)address) != (ssize_t)size) {
		close(fd);
		return -EFAULT;
	}
	close(task->process->memory_fd);
	task->process->memory_fd = fd;
	return 0;
}

/* -ESRCH unless the task is stopped. Aligned words never reach another page. */
static int poke(const struct task *task, uint64_t address, const char *bytes,
		size_t size)
{
	while (size) {
		uintptr_t word = 0, skipped = address % sizeof(word);
		size_t part = MIN(size, sizeof(word) - skipped);
		int ret = 0;

		if (part < sizeof(word))
			ret = trace_request(PTRACE_PEEKTEXT, task->tid,
					    address - skipped,
					    (uintptr_t)&word);
		memcpy((char *)&word + skipped, bytes, part);
		if (!ret)
			ret = trace_request(PTRACE_POKETEXT, task->tid,
					    address - skipped, word);
		if (ret)
			return ret;
		address += part;
		bytes += part;
		size -= part;
	}
	return 0;
}

static int poke_any_thread(const struct process *process, uint64_t address,
			   const void *buffer, size_t size)
{
	const struct task *task;
	int ret = -ESRCH;

	for_each_thread(task, process)
		if (ret == -ESRCH)
			ret = poke(task, address, buffer, size);
	return ret;
}

/*
 * By proc_mem.force_override, a write to /proc/TID/mem passes a page's protection
 * always, never, or only while thread TID lives and is traced. ptrace() passes it
 * in any case, but is slow and needs a stopped thread.
 */
int task_write(const struct task *task, uint64_t address, const void *buffer,
	       size_t size)
{
	int fd = process_open_memory(task->process), ret;

	if (fd < 0)
		return fd;
	ret = transfer_result(pwrite(fd, buffer, size, (off_t)address), size);
	if (ret != -EFAULT)
		return ret;
	if (!write_reopened(task, address, buffer, size))
		return 0;
	ret = poke_any_thread(task->process, address, buffer, size);
	if (ret == -ESRCH) {
		process_stop(task->process, NULL, 0);
		ret = poke_any_thread(task->process, address, buffer, size);
	}
	return ret == -EIO ? -EFAULT : ret;
}

int task_read_word(const struct task *task, uint64_t address, uint64_t *value)
{
	*value = 0;
	return task_read(task, address, value, task_word_size(task));
}

static int read_auxv(const struct task *task)
{
	struct process *process = task->process;
	size_t word = task_word_size(task);
	char vector[1024];
	ssize_t size = proc_read(task->tid, "auxv", vector, sizeof(vector));

	if (size < 0)
		return (int)size;
	for (size_t at = 0; at + 2 * word <= (size_t)size; at += 2 * word) {
		uint64_t type = 0;

		memcpy(&type, vector + at, word);
		if (type == AT_NULL)
			break;
		if (type < ARRAY_SIZE(process->auxv))
			memcpy(&process->auxv[type], vector + at + word, word);
	}
	return 0;
}

int task_auxv(const struct task *task, uint64_t type, uint64_t *value)
{
	int ret = task->process->auxv[AT_PAGESZ] ? 0 : read_auxv(task);

	*value = task->process->auxv[type];
	return ret;
}

/* The name that was given to exec. It ends the stack, so the read is short. */
int task_read_exec_name(const struct task *task, char name[PATH_MAX])
{
	uint64_t address;
	ssize_t length =
		task_auxv(task, AT_EXECFN, &address) ?:
			task_read_some(task, address, name, PATH_MAX - 1);

	name[MAX(length, 0)] = '\0';
	return length > 0 ? 0 : -EFAULT;
}

long task_call_number(const struct task *task)
{
	struct user_regs_struct regs;

	if (task_get_registers(task, &regs))
		return -1;
	return arch_call_number(task, &regs);
}

bool abi_is_exiting(const struct task *task)
{
	long number = task_call_number(task);

	return number == SYS_exit || number == SYS_exit_group;
}

void task_forget_registers(const struct task *task)
{
	if (task->supervisor->registers_of == task)
		task->supervisor->registers_of = NULL;
}

int task_release(const struct task *task, int request, int signal)
{
	task_forget_registers(task);
	stops_expect(task->supervisor, task->tid);
	return trace_request(request, task->tid, 0, signal);
}

int task_step(struct task *task, int request, int signal, int *status)
{
	int ret;

	if (task->queued && !WIFSTOPPED(task->status))
		return -ESRCH;
	task_dequeue(task);
	ret = task_release(task, request, signal) ?: task_await(task);
	if (ret)
		return ret;
	/* An exec here is another thread's, which has taken over this tid. */
	if (stop_event(task->status) == PTRACE_EVENT_EXIT ||
	    stop_event(task->status) == PTRACE_EVENT_EXEC)
		return -ESRCH;
	*status = task->status;
	task_dequeue(task);
	return 0;
}

void task_stop_siblings(struct task *task)
{
	process_stop(task->process, task, 0);
}

int task_request_stop(struct task *task)
{
	task->woken = true;
	arch_prepare_interrupt(task);
	return trace_request(PTRACE_INTERRUPT, task->tid, 0, 0);
}

int task_interrupt(struct task *task, const struct agent *agent)
{
	task->interrupters |= BIT(agent->slot);
	return task_request_stop(task);
}

void task_trace_syscalls(struct task *task, const struct agent *agent, bool on)
{
	task->syscall_tracers &= ~BIT(agent->slot);
	task->syscall_tracers |= on << agent->slot;
}
