// SPDX-License-Identifier: LGPL-2.1-or-later
/* Starts one run of a program, waits for it and collects the result. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/trial/monitor.h"
#include "base/tempfile.h"
#include "base/util.h"

/* Rewritten code can be ten times slower, and rewriting itself takes time. */
#define TIMEOUT_FACTOR 30
#define TIMEOUT_MARGIN 5
#define OUTPUT_MAX (64ULL << 30)
#define OUTPUT_FACTOR 4
#define OUTPUT_MARGIN (64ULL << 20)

int subject_open(struct subject *subject, int input_fd, struct error *error)
{
	/* A second run needs as much again, so more would only fill the disk. */
	uint64_t room = tempfile_room() / 2;

	subject->output_limit = MIN(room, OUTPUT_MAX);
	/* Our own descriptors must not land where the run's will be put. */
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return error_set(error, last_error(), "/dev/null: %m");
	return input_open(&subject->input, input_fd, error);
}

uint64_t trial_output_size(const struct trial *trial)
{
	struct stat status;
	off_t size = 0;

	for_each_output(stream, trial)
		if (!fstat(trial->output[stream], &status))
			size = MAX(size, status.st_size);
	return size;
}

void subject_limit(struct subject *subject, const struct trial *native)
{
	if (!subject->timeout)
		subject->timeout =
			native->wall * TIMEOUT_FACTOR + TIMEOUT_MARGIN;
	subject->output_limit =
		trial_output_size(native) * OUTPUT_FACTOR + OUTPUT_MARGIN;
}

/* Returns once nothing of the run is left. */
static void monitor_stop(struct monitor *monitor)
{
	if (!monitor->pid)
		return;
	suspend_forget(monitor);
	if (!monitor->complete)
		kill(monitor->pid, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(monitor->pid, NULL, 0));
	close(monitor->done);
	monitor->pid = 0;
}

static void monitor_free(struct trial *trial)
{
	struct monitor *monitor = trial->monitor;

	if (!monitor)
		return;
	monitor_stop(monitor);
	site_log_free(monitor->log);
	munmap(monitor, sizeof(*monitor));
	trial->monitor = NULL;
}

static int monitor_start(struct trial *trial, const struct subject *subject)
{
	struct monitor *monitor = mmap(NULL, sizeof(*monitor),
				       PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t self = getpid();
	int ends[2], ret;

	if (monitor == MAP_FAILED)
		return last_error();
	trial->monitor = monitor;
	monitor->trial = *trial;
	monitor->subject = *subject;
	ret = trial->list_sites ? site_log_create(&monitor->log) : 0;
	if (ret)
		return ret;
	if (pipe2(ends, O_CLOEXEC))
		return last_error();
	if (!suspend_fork_monitor(monitor))
		monitor_main(monitor, self);
	ret = monitor->pid ? 0 : last_error();
	monitor->done = ends[0];
	close(ends[1]);
	if (ret)
		close(ends[0]);
	return ret;
}

int trial_start(struct trial *trial, const struct subject *subject,
		struct error *error)
{
	int ret;

	trial->started = true;
	for_each_stream(stream)
		trial->output[stream] = tempfile_create(error);
	for_each_stream(stream)
		if (trial->output[stream] < 0)
			return trial->output[stream];
	ret = monitor_start(trial, subject);
	if (ret)
		return error_set(error, ret, "cannot start %s: %s",
				 subject->argv[0], strerror(-ret));
	return 0;
}

/* A run in which the mode was never in force tells nothing about the mode. */
static void find_failure(struct trial *trial, const struct monitor *monitor)
{
	if (monitor->refused || monitor->failed) {
		trial->end = monitor->refused ? TRIAL_REFUSED : TRIAL_FAILED;
		return;
	}
	if (monitor->complete && monitor->applied)
		return;
	trial->end = TRIAL_FAILED;
	if (!monitor->complete)
		error_format(&trial->failure,
			     "the process that watched the run was killed");
	else if (monitor->escape_count)
		trial->failure = monitor->escapes[0];
	else
		error_format(&trial->failure,
			     "no program ran with the mode in force");
}

static int collect(struct trial *trial, struct error *error)
{
	struct monitor *monitor = trial->monitor;
	int ret = 0;

	monitor_stop(monitor);
	if (monitor->ret)
		return error_set(error, monitor->ret, "%s",
				 monitor->trial.failure.text);
	*trial = monitor->trial;
	find_failure(trial, monitor);
	for (size_t i = 0; !ret && i < monitor->escape_count; i++)
		ret = text_list_add(&trial->escapes, "%s",
				    monitor->escapes[i].text);
	if (!ret && monitor->log)
		ret = site_log_read(monitor->log, &trial->sites,
				    &trial->objects);
	if (ret == -E2BIG)
		return error_set(
			error, ret,
			"the mode changes too many instructions to list; narrow it with --only or --program");
	return ret ? error_no_memory(error) : 0;
}

/* The signals that would end this process, from a terminal or `kill`. */
static void fatal_signals(sigset_t *signals)
{
	static const int usual[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(signals);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (!sigaction(usual[i], NULL, &action) &&
		    action.sa_handler != SIG_IGN &&
		    !sigismember(&blocked, usual[i]))
			sigaddset(signals, usual[i]);
}

/*
 * A fatal signal is held back until the runs are gone, so that nothing is left
 * by the time the shell shows its prompt.
 */
static int wait_for_any(struct trial *const *trials, size_t count)
{
	struct pollfd waits[TRIALS_AT_ONCE_MAX + 1];
	sigset_t signals, mask;
	int index = -EINTR;

	fatal_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	for (size_t i = 0; i < count; i++)
		waits[i] =
			(struct pollfd){ trials[i]->monitor->done, POLLIN, 0 };
	waits[count] = (struct pollfd){ signalfd(-1, &signals, SFD_CLOEXEC),
					POLLIN, 0 };
	TEMP_FAILURE_RETRY(poll(waits, count + 1, -1));
	for (size_t i = 0; i < count; i++) {
		if (waits[count].revents)
			monitor_free(trials[i]);
		else if (waits[i].revents)
			index = (int)i;
	}
	close(waits[count].fd);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return index;
}

int trial_wait(struct trial *const *trials, size_t count, struct error *error)
{
	int index = wait_for_any(trials, MIN(count, TRIALS_AT_ONCE_MAX));
	int ret;

	if (index < 0)
		return error_set(error, index, "interrupted");
	ret = collect(trials[index], error);
	monitor_free(trials[index]);
	return ret ?: index;
}

void trial_drop_output(struct trial *trial)
{
	test_log_free(&trial->tests);
	for_each_output(stream, trial) {
		if (trial->started && trial->output[stream] >= 0)
			close(trial->output[stream]);
		trial->output[stream] = -1;
	}
}

void trial_free(struct trial *trial)
{
	monitor_free(trial);
	trial_drop_output(trial);
	text_list_free(&trial->escapes);
	array_free(&trial->sites);
	site_objects_free(&trial->objects);
	*trial = (struct trial){};
}

const char *trial_end_format(const struct trial *trial,
			     char text[TRIAL_END_TEXT_MAX])
{
	static const char *const words[] = {
		[TRIAL_EXITED] = "exit",
		[TRIAL_KILLED] = "killed by signal",
		[TRIAL_TIMED_OUT] = "timed out",
		[TRIAL_FLOODED] = "stopped for endless output",
		[TRIAL_REFUSED] = "refused",
		[TRIAL_FAILED] = "fpmode failed",
	};

	if (trial->end == TRIAL_KILLED && sigabbrev_np(trial->status))
		snprintf(text, TRIAL_END_TEXT_MAX, "killed by SIG%s",
			 sigabbrev_np(trial->status));
	else if (trial->end <= TRIAL_KILLED)
		snprintf(text, TRIAL_END_TEXT_MAX, "%s %d", words[trial->end],
			 trial->status);
	else
		snprintf(text, TRIAL_END_TEXT_MAX, "%s", words[trial->end]);
	return text;
}
