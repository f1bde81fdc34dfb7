// SPDX-License-Identifier: LGPL-2.1-or-later
/* Gets a program stopped, and a stream to the supervisor that holds it. */
#include "control/debug.h"

#include <fcntl.h>
#include <stdnoreturn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/proc.h"
#include "base/util.h"
#include "supervisor/debug/debugger.h"
#include "supervisor/requests/get_set.h"

/* Why the launcher has not become the program. */
struct failure {
	int code;
	bool exec_failed;
	struct error error;
};

static bool await_stop(int stream)
{
	char greeting;

	return TEMP_FAILURE_RETRY(read(stream, &greeting, 1)) == 1;
}

/* The user may have closed a standard descriptor, which must not become ours. */
static int move_up(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

static noreturn void become_program(struct launch *launch, int stream,
				    struct failure *failure)
{
	launch->keep_fd = stream;
	launch->is_debugged = launch->always_supervise = true;
	failure->code = launch_exec(launch, &failure->error);
	failure->exec_failed = launch->exec_failed;
	_exit(1);
}

static int start_stopped(struct launch *launch, struct failure *failure)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_set(&failure->error, last_error(),
				 "cannot start the program: %m");
	ends[0] = move_up(ends[0]);
	ends[1] = move_up(ends[1]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		become_program(launch, ends[1], failure);
	}
	close(ends[1]);
	if (await_stop(ends[0]))
		return ends[0];
	close(ends[0]);
	if (pid > 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	launch->exec_failed = failure->exec_failed;
	return failure->code ?:
			       error_set(&failure->error, -ECHILD,
					 "cannot stop %s at its start", launch->path);
}

int debug_launch(struct launch *launch, struct error *error)
{
	struct failure *failure;
	int ret;

	if (debugger_obstacle)
		return error_set(error, -EOPNOTSUPP, "%s", debugger_obstacle);
	failure = mmap(NULL, sizeof(*failure), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (failure == MAP_FAILED)
		return error_no_memory(error);
	ret = start_stopped(launch, failure);
	*error = failure->error;
	munmap(failure, sizeof(*failure));
	return ret;
}

int debug_attach(pid_t pid, struct error *error)
{
	struct proc_status status;
	int stream;

	if (proc_status(pid, &status))
		return error_set(error, -ESRCH, "no such process");
	stream = supervisor_open_debugger(status.tgid, error);
	if (stream == -ENOTCONN && status.tracer)
		return error_set(
			error, stream,
			"process %d is tracing it, and is no supervisor of fpmode's; detach that first",
			status.tracer);
	if (stream == -ENOTCONN)
		return error_set(
			error, stream,
			"fpmode does not supervise it, so gdb can attach by itself: gdb -p %d",
			status.tgid);
	if (stream < 0 || await_stop(stream))
		return stream;
	close(stream);
	return error_set(error, -ESRCH, "it has just ended");
}
