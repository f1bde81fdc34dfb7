// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Each run has a keeper, which feeds it, stores its output and ends it. As a
 * subreaper it inherits every orphan of the run, daemons and the supervisor
 * too; and in a session of its own, it outlives a caller that is killed.
 */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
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

struct watch {
	struct keeper *keeper;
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

static void stop(struct watch *watch, enum trial_end why)
{
	struct run_record *record = watch->keeper->record;

	record->end = why;
	record->status = 0;
	record->wall = clock_seconds() - record->start;
	watch->over = true;
}

static void reap(struct watch *watch)
{
	struct run_record *record = watch->keeper->record;
	struct rusage usage;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
		if (pid != watch->program)
			continue;
		record->wall = clock_seconds() - record->start;
		record->cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
		record->end = TRIAL_EXITED;
		record->status = WEXITSTATUS(status);
		if (WIFSIGNALED(status)) {
			record->end = TRIAL_KILLED;
			record->status = WTERMSIG(status);
		}
		watch->program = 0;
		watch->deadline = clock_seconds() + LINGER_SECONDS;
	}
}

/* SIGTERM is -EINTR. SIGCHLD comes from a child, or from suspend.c. */
static int next_signal(struct watch *watch)
{
	struct signalfd_siginfo info;

	if (read(watch->waits[WAIT_SIGNAL].fd, &info, sizeof(info)) < 0)
		return last_error();
	return info.ssi_signo == SIGTERM ? -EINTR : 0;
}

static int store(struct watch *watch, enum stream stream)
{
	static char buffer[PIPE_BYTES];
	ssize_t count = read(watch->waits[stream].fd, buffer, sizeof(buffer));

	if (count <= 0) {
		watch->waits[stream].fd = -1;
		return 0;
	}
	watch->stored[stream] += count;
	if (watch->stored[stream] > watch->keeper->subject.output_limit)
		stop(watch, TRIAL_FLOODED);
	return tempfile_append(watch->keeper->trial->output[stream], buffer,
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
static int suspend_run(struct watch *watch)
{
	struct run_record *record = watch->keeper->record;
	double since = clock_seconds(), pause;
	pid_list stopped = {};
	int code =
		process_for_each_descendant(getpid(), stop_process, &stopped);

	while (!code && record->suspended)
		code = next_signal(watch);
	pause = clock_seconds() - since;
	record->was_suspended = true;
	record->start += pause;
	watch->deadline += pause;
	while (!code && stopped.count)
		kill(stopped.items[--stopped.count], SIGCONT);
	array_free(&stopped);
	reap(watch);
	return code;
}

static int wait_once(struct watch *watch)
{
	struct pollfd *waits = watch->waits;
	double left = (watch->deadline - clock_seconds()) * 1000;
	int code = feed_advance(&watch->feed, &waits[WAIT_INPUT]);
	int limit = INT_MAX;

	if (code)
		return code;
	if (waits[WAIT_INPUT].events == POLLIN)
		limit = INPUT_RECHECK_MS;
	if (poll(waits, WAIT_COUNT, (int)fmax(0, fmin(left + 1, limit))) < 0)
		return errno == EINTR ? 0 : last_error();
	if (waits[WAIT_SIGNAL].revents) {
		code = next_signal(watch);
		reap(watch);
	}
	for_each_stream(stream)
		if (!code && waits[stream].revents)
			code = store(watch, stream);
	if (watch->program && clock_seconds() >= watch->deadline)
		stop(watch, TRIAL_TIMED_OUT);
	if (!watch->program &&
	    (clock_seconds() >= watch->deadline ||
	     (waits[STREAM_OUT].fd < 0 && waits[STREAM_ERR].fd < 0)))
		watch->over = true;
	return code;
}

/* Gives the number that there were. A child's id is ours until we reap it. */
static size_t kill_children(void)
{
	siginfo_t info;
	pid_list all = {};
	size_t count = 0;

	proc_processes(&all);
	array_for_each(pid, &all)
		if (!waitid(P_PID, *pid, &info,
			    WEXITED | WNOHANG | WNOWAIT | __WALL) &&
		    !kill(*pid, SIGKILL))
			count++;
	array_free(&all);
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

/* Each generation that dies hands its children to the keeper. */
static void kill_descendants(pid_t program)
{
	if (program)
		kill(-program, SIGKILL);
	/* The supervisor is about to exit by itself. */
	while (children_remain(2) && kill_children())
		;
	children_remain(2);
}

static noreturn void become_program(struct keeper *keeper, const int fds[3],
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
	keeper_launch(keeper);
}

static int start_program(struct watch *watch, const sigset_t *mask)
{
	struct sigaction on_child, by_default = { .sa_handler = SIG_DFL };
	struct keeper *keeper = watch->keeper;
	int fds[3] = { feed_start(&watch->feed, &keeper->subject.input) };

	if (fds[0] < 0)
		return fds[0];
	for_each_stream(stream) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return last_error();
		fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
		watch->waits[stream] = (struct pollfd){ ends[0], POLLIN, 0 };
		fds[1 + stream] = ends[1];
	}
	sigaction(SIGCHLD, &by_default, &on_child);
	keeper->record->start = clock_seconds();
	watch->deadline =
		keeper->record->start + (keeper->subject.timeout ?: INFINITY);
	watch->program = fork();
	if (!watch->program)
		become_program(keeper, fds, mask, &on_child);
	if (watch->program < 0) {
		watch->program = 0;
		return last_error();
	}
	for (int i = 0; i < 3; i++)
		close(fds[i]);
	return 0;
}

static int watch_run(struct watch *watch, pid_t parent)
{
	sigset_t signals, mask;
	int code, fd;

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
	watch->waits[WAIT_SIGNAL] = (struct pollfd){ fd, POLLIN, 0 };
	code = start_program(watch, &mask);
	while (!code && !watch->over)
		code = watch->keeper->record->suspended ? suspend_run(watch) :
							  wait_once(watch);
	return code;
}

void keeper_main(struct keeper *keeper, pid_t parent)
{
	struct run_record *record = keeper->record;
	struct watch watch = { .keeper = keeper };
	int code = watch_run(&watch, parent);
	bool failed = record->failed;

	kill_descendants(watch.program);
	/* What goes wrong while we kill the run is not the run's. */
	record->failed = failed;
	if (code)
		record->code =
			error_set(&record->error, code, "cannot run %s: %s",
				  keeper->subject.argv[0], strerror(-code));
	if (code == -ENOSPC || code == -EFBIG || code == -EDQUOT)
		error_append(
			&record->error,
			"; set TMPDIR to a folder with room for its output");
	record->complete = true;
	_exit(0);
}
