// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Each run has a monitor, which feeds it, stores its output and ends it. As a
 * subreaper it inherits every orphan of the run, daemons and the supervisor
 * too; and in a session of its own, it outlives a caller that is killed.
 */
#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "analysis/trial/monitor.h"
#include "base/clock.h"
#include "base/proc.h"
#include "base/tempfile.h"
#include "base/util.h"
#include "control/process.h"

/* How long what PROG has left running may go on writing, as `tee` would. */
#define LINGER_SECONDS 1.0
#define INPUT_RECHECK_MS 50
#define PIPE_BYTES (256 * 1024)

enum {
	WAIT_SIGNAL = STREAM_COUNT,
	WAIT_INPUT,
	WAIT_COUNT,
};

struct running {
	struct monitor *monitor;
	struct feed feed;
	struct pollfd waits[WAIT_COUNT];
	uint64_t stored[STREAM_COUNT];
	pid_t program; /* zero once it has been reaped */
	double deadline;
	bool over;
};

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void stop(struct running *run, enum trial_end why)
{
	struct monitor *monitor = run->monitor;

	monitor->trial.end = why;
	monitor->trial.status = 0;
	monitor->trial.wall = clock_seconds() - monitor->start;
	run->over = true;
}

static void reap(struct running *run)
{
	struct monitor *monitor = run->monitor;
	struct rusage usage;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
		if (pid != run->program)
			continue;
		monitor->trial.wall = clock_seconds() - monitor->start;
		monitor->trial.cpu =
			seconds(usage.ru_utime) + seconds(usage.ru_stime);
		monitor->trial.end = TRIAL_EXITED;
		monitor->trial.status = WEXITSTATUS(status);
		if (WIFSIGNALED(status)) {
			monitor->trial.end = TRIAL_KILLED;
			monitor->trial.status = WTERMSIG(status);
		}
		run->program = 0;
		run->deadline = clock_seconds() + LINGER_SECONDS;
	}
}

/* SIGTERM is -EINTR. SIGCHLD comes from a child, or from suspend.c. */
static int next_signal(struct running *run)
{
	struct signalfd_siginfo info;

	if (read(run->waits[WAIT_SIGNAL].fd, &info, sizeof(info)) < 0)
		return last_error();
	return info.ssi_signo == SIGTERM ? -EINTR : 0;
}

static int store(struct running *run, enum stream stream)
{
	static char buffer[PIPE_BYTES];
	ssize_t count = read(run->waits[stream].fd, buffer, sizeof(buffer));

	if (count <= 0) {
		run->waits[stream].fd = -1;
		return 0;
	}
	run->stored[stream] += count;
	if (run->stored[stream] > run->monitor->subject.output_limit)
		stop(run, TRIAL_FLOODED);
	return tempfile_append(run->monitor->trial.output[stream], buffer,
			       count);
}

static void stop_process(pid_t pid, void *context)
{
	pid_list *stopped = context;

	if (!array_append(stopped, pid))
		kill(pid, SIGSTOP);
}

/*
 * Keep the run and its clock still for as long as the caller is. Parents stop
 * first and go on last, so that none finds its child stopped.
 */
static int suspend_run(struct running *run)
{
	struct monitor *monitor = run->monitor;
	double since = clock_seconds(), pause;
	pid_list stopped CLEANUP_ARRAY = {};
	int ret = process_for_each_descendant(getpid(), stop_process, &stopped);

	while (!ret && monitor->suspended)
		ret = next_signal(run);
	pause = clock_seconds() - since;
	monitor->trial.was_suspended = true;
	monitor->start += pause;
	run->deadline += pause;
	while (!ret && stopped.count)
		kill(stopped.items[--stopped.count], SIGCONT);
	reap(run);
	return ret;
}

static int wait_once(struct running *run)
{
	struct pollfd *waits = run->waits;
	double left = (run->deadline - clock_seconds()) * 1000;
	int ret = feed_advance(&run->feed, &waits[WAIT_INPUT]);
	int limit = INT_MAX;

	if (ret)
		return ret;
	if (waits[WAIT_INPUT].events == POLLIN)
		limit = INPUT_RECHECK_MS;
	if (poll(waits, WAIT_COUNT, (int)fmax(0, fmin(left + 1, limit))) < 0)
		return errno == EINTR ? 0 : last_error();
	if (waits[WAIT_SIGNAL].revents) {
		ret = next_signal(run);
		reap(run);
	}
	for_each_stream(stream)
		if (!ret && waits[stream].revents)
			ret = store(run, stream);
	if (run->program && clock_seconds() >= run->deadline)
		stop(run, TRIAL_TIMED_OUT);
	if (!run->program &&
	    (clock_seconds() >= run->deadline ||
	     (waits[STREAM_OUT].fd < 0 && waits[STREAM_ERR].fd < 0)))
		run->over = true;
	return ret;
}

/* Gives the number that there were. A child's id is ours until we reap it. */
static size_t kill_children(void)
{
	siginfo_t info;
	pid_list all CLEANUP_ARRAY = {};
	size_t count = 0;

	proc_processes(&all);
	array_for_each(pid, &all)
		if (!waitid(P_PID, *pid, &info,
			    WEXITED | WNOHANG | WNOWAIT | __WALL) &&
		    !kill(*pid, SIGKILL))
			count++;
	return count;
}

/* Whether any child is left after waiting up to @ms for one to end. */
static bool children_remain(long ms)
{
	struct timespec patience = { 0, ms * 1000000 };
	sigset_t child;
	pid_t pid;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	do {
		while ((pid = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
			;
	} while (!pid && sigtimedwait(&child, NULL, &patience) > 0);
	return !pid;
}

/* Each generation that dies hands its children to the monitor. */
static void kill_descendants(pid_t program)
{
	if (program)
		kill(-program, SIGKILL);
	/* The supervisor is about to exit by itself. */
	while (children_remain(2) && kill_children())
		;
	children_remain(2);
}

static noreturn void become_program(struct monitor *monitor, const int fds[3],
				    const sigset_t *mask,
				    const struct sigaction *on_child)
{
	const struct rlimit no_core = {};

	setpgid(0, 0);
	for (int i = 0; i < 3; i++)
		dup2(fds[i], i);
	/* A crash is an ordinary result here, and may come dozens of times. */
	setrlimit(RLIMIT_CORE, &no_core);
	sigaction(SIGCHLD, on_child, NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	monitor_launch(monitor);
}

static int start_program(struct running *run, const sigset_t *mask)
{
	struct sigaction on_child, by_default = { .sa_handler = SIG_DFL };
	struct monitor *monitor = run->monitor;
	int fds[3] = { feed_start(&run->feed, &monitor->subject.input) };

	if (fds[0] < 0)
		return fds[0];
	for_each_stream(stream) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return last_error();
		fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
		run->waits[stream] = (struct pollfd){ ends[0], POLLIN, 0 };
		fds[1 + stream] = ends[1];
	}
	sigaction(SIGCHLD, &by_default, &on_child);
	monitor->start = clock_seconds();
	run->deadline = monitor->start + (monitor->subject.timeout ?: INFINITY);
	run->program = fork();
	if (!run->program)
		become_program(monitor, fds, mask, &on_child);
	if (run->program < 0) {
		run->program = 0;
		return last_error();
	}
	for (int i = 0; i < 3; i++)
		close(fds[i]);
	return 0;
}

static int follow_run(struct running *run, pid_t parent)
{
	sigset_t signals, mask;
	int ret, fd;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	setsid();
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM))
		return last_error();
	if (getppid() != parent)
		return -EINTR;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		return last_error();
	run->waits[WAIT_SIGNAL] = (struct pollfd){ fd, POLLIN, 0 };
	ret = start_program(run, &mask);
	while (!ret && !run->over)
		ret = run->monitor->suspended ? suspend_run(run) :
						wait_once(run);
	return ret;
}

void monitor_main(struct monitor *monitor, pid_t parent)
{
	struct running run = { .monitor = monitor };
	int ret = follow_run(&run, parent);
	bool failed = monitor->failed;

	kill_descendants(run.program);
	/* What goes wrong while we kill the run is not the run's. */
	monitor->failed = failed;
	if (ret)
		monitor->ret = error_set(&monitor->trial.failure, ret,
					 "cannot run %s: %s",
					 monitor->subject.argv[0],
					 strerror(-ret));
	if (ret == -ENOSPC || ret == -EFBIG || ret == -EDQUOT)
		error_append(
			&monitor->trial.failure,
			"; set TMPDIR to a folder with room for its output");
	monitor->complete = true;
	_exit(0);
}
