// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads what /proc says about processes and threads. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/proc.h"
#include "base/file.h"

static bool foreign_mount;

int proc_adapt_to_namespace(void)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0)
		return last_error();
	foreign_mount = strtol(self, NULL, 10) != getpid();
	return 0;
}

/* A pidfd's fdinfo gives the number in the namespace of the /proc it is in. */
static pid_t number_in_proc(pid_t pid)
{
	int pidfd CLEANUP_CLOSE = (int)syscall(SYS_pidfd_open, pid, 0);
	int info CLEANUP_CLOSE = -1;
	char text[256] = "";
	const char *field;

	snprintf(text, sizeof(text), "/proc/self/fdinfo/%d", pidfd);
	info = open(text, O_RDONLY | O_CLOEXEC);
	if (info < 0 || read(info, text, sizeof(text) - 1) < 0)
		return 0;
	field = strstr(text, "\nPid:");
	return field ? (pid_t)strtol(field + 5, NULL, 10) : 0;
}

const char *proc_path(char path[PROC_PATH_MAX], pid_t pid, const char *name)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/%s",
		 foreign_mount ? number_in_proc(pid) : pid, name);
	return path;
}

int proc_open(pid_t pid, const char *name, int flags)
{
	char path[PROC_PATH_MAX];
	int fd = open(proc_path(path, pid, name), flags | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? -ESRCH : last_error();
	return fd;
}

ssize_t proc_read(pid_t pid, const char *name, void *buffer, size_t size)
{
	int fd CLEANUP_CLOSE = proc_open(pid, name, O_RDONLY);
	ssize_t length;

	if (fd < 0)
		return fd;
	length = read(fd, buffer, size);
	return length < 0 ? last_error() : length;
}

static void parse_status_line(char *line, struct proc_status *status)
{
	const char *key = strsep(&line, "\t");

	if (!line)
		return;
	if (!strcmp(key, "Name:"))
		snprintf(status->name, sizeof(status->name), "%.*s",
			 (int)strcspn(line, "\n"), line);
	else if (!strcmp(key, "State:"))
		status->state = line[0];
	else if (!strcmp(key, "Tgid:"))
		status->tgid = (pid_t)strtol(line, NULL, 10);
	else if (!strcmp(key, "NStgid:"))
		status->is_init =
			strtol(strrchr(line, '\t') ?: line, NULL, 10) == 1;
	else if (!strcmp(key, "PPid:"))
		status->parent = (pid_t)strtol(line, NULL, 10);
	else if (!strcmp(key, "TracerPid:"))
		status->tracer = (pid_t)strtol(line, NULL, 10);
	else if (!strcmp(key, "VmLib:"))
		status->library_size = strtoull(line, NULL, 10);
	else if (!strcmp(key, "Seccomp:"))
		status->seccomp_mode = (int)strtol(line, NULL, 10);
	else if (!strcmp(key, "Seccomp_filters:"))
		status->seccomp_filters = (int)strtol(line, NULL, 10);
	else if (!strcmp(key, "SigPnd:") || !strcmp(key, "ShdPnd:"))
		status->pending_signals |= strtoull(line, NULL, 16);
	else if (!strcmp(key, "SigBlk:"))
		status->blocked_signals = strtoull(line, NULL, 16);
	else if (!strcmp(key, "SigIgn:"))
		status->ignored_signals = strtoull(line, NULL, 16);
	else if (!strcmp(key, "SigCgt:"))
		status->caught_signals = strtoull(line, NULL, 16);
}

int proc_status(pid_t pid, struct proc_status *status)
{
	char path[PROC_PATH_MAX];

	*status = (struct proc_status){ 0 };
	proc_path(path, pid, "status");
	errno = ESRCH;
	for_each_line(reader, path, '\n')
		parse_status_line(reader.line, status);
	if (status->state)
		return 0;
	return errno == ENOENT ? -ESRCH : last_error();
}

#define STAT_BYTES 512

/* The fields after the name, which may hold anything. */
static const char *read_stat(pid_t tid, char text[STAT_BYTES])
{
	char name[32];
	ssize_t length;
	const char *end;

	/* /proc/TID/stat would add up all threads. */
	snprintf(name, sizeof(name), "task/%d/stat",
		 foreign_mount ? number_in_proc(tid) : tid);
	length = proc_read(tid, name, text, STAT_BYTES - 1);
	text[MAX(length, 0)] = '\0';
	end = strrchr(text, ')');
	return end && end[1] ? end + 2 : "X";
}

char proc_state(pid_t tid)
{
	char text[STAT_BYTES];

	return *read_stat(tid, text);
}

uint64_t proc_cpu_ns(pid_t tid)
{
	char text[STAT_BYTES] = "", *next;
	uint64_t user, precise;
	const char *field;

	proc_read(tid, "schedstat", text, sizeof(text) - 1);
	precise = strtoull(text, NULL, 10);
	if (precise)
		return precise;
	/* A kernel without CONFIG_SCHED_INFO counts only in clock ticks. */
	field = read_stat(tid, text);
	for (int i = 0; i < 11 && field; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	user = strtoull(field, &next, 10);
	return (user + strtoull(next, NULL, 10)) *
	       (1000000000 / sysconf(_SC_CLK_TCK));
}

bool proc_has_memory(pid_t tid)
{
	char pages = '0';

	proc_read(tid, "statm", &pages, 1);
	return pages != '0';
}

static int list_numbers(const char *path, pid_list *list)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	int ret = 0;

	if (!directory)
		return errno == ENOENT ? -ESRCH : last_error();
	while (!ret && (entry = readdir(directory))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			ret = array_append(list, pid);
	}
	closedir(directory);
	return ret;
}

int proc_threads(pid_t pid, pid_list *list)
{
	char path[PROC_PATH_MAX];

	return list_numbers(proc_path(path, pid, "task"), list);
}

int proc_processes(pid_list *list)
{
	return list_numbers("/proc", list);
}
