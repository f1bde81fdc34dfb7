// SPDX-License-Identifier: LGPL-2.1-or-later
/* The supervisor of `fpmode run`, which the program must not notice. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/proc.h"
#include "supervisor/core/core.h"
#include "supervisor/core/daemon.h"
#include "supervisor/debug/debugger.h"

#define STACK_SIZE (8 << 20)
#define STDERR_CHECK_US 100000

struct daemon {
	const struct supervisor_options *options;
	struct supervisor *supervisor;
	int keep_fd;
	int channel[2]; /* the launcher's end, then the supervisor's */
	pid_t launcher;
	pid_t pid;
	struct stat launch_stderr;
	bool holds_stderr;
};

static int borrow_stderr(pid_t pid)
{
	int fd = process_copy_file(pid, STDERR_FILENO);

	if (fd >= 0)
		return fd;
	return proc_open(pid, "fd/2",
			 O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
}

static bool is_launch_file(const struct daemon *daemon, const struct stat *file)
{
	return file->st_dev == daemon->launch_stderr.st_dev &&
	       file->st_ino == daemon->launch_stderr.st_ino;
}

static bool is_launch_stderr(const struct daemon *daemon, int fd)
{
	struct stat file;

	return !fstat(fd, &file) && is_launch_file(daemon, &file);
}

/* The one that the user gave, if it is still to be had; else the task's own. */
static int find_stderr(const struct daemon *daemon, pid_t pid)
{
	struct pollfd room = { .events = POLLOUT };
	int fd = -1;

	if (daemon->supervisor->root_status == -1)
		fd = borrow_stderr(daemon->launcher);
	if (is_launch_stderr(daemon, fd))
		return fd;
	close_at_scope_end(&fd);
	room.fd = borrow_stderr(pid);
	/* A full pipe's reader may be a task that is waiting for us. */
	if (is_launch_stderr(daemon, room.fd) || poll(&room, 1, 0) > 0)
		return room.fd;
	close_at_scope_end(&room.fd);
	return -1;
}

static void relay_notice(const struct notice *notice, void *context)
{
	const struct daemon *daemon = context;
	int borrowed CLEANUP_CLOSE = -1;

	if (notice->kind != NOTICE_APPLIED && !daemon->holds_stderr)
		borrowed = find_stderr(daemon, notice->pid);
	if (borrowed >= 0)
		dup2(borrowed, STDERR_FILENO);
	daemon->options->notice(notice, daemon->options->context);
	if (borrowed >= 0)
		dup2(STDIN_FILENO, STDERR_FILENO);
}

/* A pipe that we held would never show its reader the end. */
static void drop_descriptors(struct daemon *daemon)
{
	const struct plan *plan = daemon->options->plan;
	int null;

	fstat(STDERR_FILENO, &daemon->launch_stderr);
	/* Opened again, a file would have an offset of its own and lose text. */
	if (S_ISREG(daemon->launch_stderr.st_mode)) {
		int copy CLEANUP_CLOSE =
			process_copy_file(daemon->launcher, STDERR_FILENO);

		daemon->holds_stderr = copy < 0;
	}
	/* These have their say at exit, and many programs close theirs before. */
	if (plan && (daemon->options->agents.count || plan->programs.count))
		daemon->holds_stderr = true;
	for (int fd = 3; fd < daemon->keep_fd; fd++)
		close(fd);
	closefrom(MAX(daemon->keep_fd, STDERR_FILENO) + 1);
	close(STDIN_FILENO);
	null = open("/dev/null", O_RDWR);
	dup2(null, STDOUT_FILENO);
	if (!daemon->holds_stderr)
		dup2(null, STDERR_FILENO);
}

static void leave_the_program_alone(struct daemon *daemon)
{
	close(daemon->channel[1]);
	drop_descriptors(daemon);
	if (chdir("/"))
		errno = 0;
	prctl(PR_SET_NAME, "fpmode-watch");
}

/* Keep standard error, if at all, only a moment longer than the program does. */
static void supervise(struct daemon *daemon)
{
	struct itimerval timer = { { 0, STDERR_CHECK_US },
				   { 0, STDERR_CHECK_US } };
	bool was_closed = false;
	sigset_t alarm;

	sigemptyset(&alarm);
	if (daemon->holds_stderr) {
		sigaddset(&alarm, SIGALRM);
		setitimer(ITIMER_REAL, &timer, NULL);
	}
	while (supervisor_run(daemon->supervisor, &alarm)) {
		char path[PROC_PATH_MAX];
		struct stat file;
		bool closed = daemon->supervisor->root_status != -1 ||
			      stat(proc_path(path, daemon->launcher, "fd/2"),
				   &file) ||
			      !is_launch_file(daemon, &file);

		if (closed && was_closed) {
			dup2(STDIN_FILENO, STDERR_FILENO);
			daemon->holds_stderr = false;
			sigemptyset(&alarm);
			setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
		}
		was_closed = closed;
	}
}

static int daemon_main(void *argument)
{
	struct daemon *daemon = argument;
	struct supervisor_options options = *daemon->options;
	sigset_t all;
	char go;
	int ret;

	/* It ends with the last task, and what is meant for those is not for it. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	close(daemon->channel[0]);
	options.notice = options.notice ? relay_notice : NULL;
	options.context = daemon;
	ret = proc_adapt_to_namespace();
	if (!ret)
		ret = supervisor_create(&daemon->supervisor, &options);
	if (read(daemon->channel[1], &go, 1) != 1)
		_exit(0);
	if (!ret)
		ret = supervisor_seize_launcher(daemon->supervisor,
						daemon->launcher);
	if (!ret && options.debugger_fd)
		ret = debugger_attach(
			task_find(daemon->supervisor, daemon->launcher),
			options.debugger_fd, daemon->launcher, NULL);
	if (write(daemon->channel[1], &ret, sizeof(ret)) < 0 || ret)
		_exit(0);

	leave_the_program_alone(daemon);
	supervise(daemon);
	close(STDERR_FILENO);
	supervisor_destroy(daemon->supervisor);
	_exit(0);
}

static int fork_orphan(void *argument)
{
	struct daemon *daemon = argument;
	pid_t pid = fork();

	if (!pid)
		daemon_main(daemon);
	daemon->pid = pid < 0 ? last_error() : pid;
	return 0;
}

/*
 * The supervisor should be no child of the program's. But an orphan would come
 * back to a program that reaps orphans, and block its wait() for ever; there it
 * stays a child with no exit signal, which wait() overlooks.
 */
static pid_t spawn_daemon(struct daemon *daemon)
{
	char *stack = mmap(
		NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	int reaps = daemon->launcher == 1;
	pid_t pid;

	if (stack == MAP_FAILED)
		return last_error();
	if (!reaps)
		prctl(PR_GET_CHILD_SUBREAPER, &reaps);
	if (reaps)
		pid = clone(daemon_main, stack + STACK_SIZE, 0, daemon);
	else
		pid = clone(fork_orphan, stack + STACK_SIZE,
			    CLONE_VM | CLONE_VFORK, daemon);
	if (pid < 0)
		return last_error();
	if (reaps)
		return pid;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WCLONE));
	return daemon->pid;
}

int supervisor_explain_refusal(int code, struct error *error)
{
	struct proc_status status;

	if (code == -ENOENT)
		return error_set(error, code,
				 "the supervisor needs /proc; mount it");
	if (!proc_status(getpid(), &status) && status.tracer)
		return error_set(
			error, code,
			"cannot supervise a program that process %d is tracing; register settings work there once the module is loaded (fpmode module load)",
			status.tracer);
	return error_set(
		error, code,
		"cannot supervise the program: %s; allow ptrace (see kernel.yama.ptrace_scope), or for register settings load the module (fpmode module load)",
		strerror(-code));
}

int supervisor_start_daemon(const struct supervisor_options *options,
			    int keep_fd, struct error *error)
{
	struct daemon daemon = { .options = options,
				 .keep_fd = keep_fd,
				 .launcher = getpid() };
	int ret = -ECHILD;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, daemon.channel))
		return error_set(error, last_error(),
				 "cannot start the supervisor: %m");
	pid = spawn_daemon(&daemon);
	close(daemon.channel[1]);
	if (pid > 0) {
		/* For Yama; without it this fails, harmlessly. */
		prctl(PR_SET_PTRACER, pid);
		if (send(daemon.channel[0], "", 1, MSG_NOSIGNAL) == 1 &&
		    TEMP_FAILURE_RETRY(
			    read(daemon.channel[0], &ret, sizeof(ret))) < 0)
			ret = last_error();
	}
	close(daemon.channel[0]);
	if (pid < 0)
		return error_set(error, pid, "cannot start the supervisor: %s",
				 strerror(-pid));
	return ret ? supervisor_explain_refusal(ret, error) : 0;
}
