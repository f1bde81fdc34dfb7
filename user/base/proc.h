/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_PROC_H
#define FPMODE_BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

/* For records that start with their tid, so that a pid_t serves as a key. */
static inline int compare_tids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* The fields of /proc/TID/status that fpmode uses. */
struct proc_status {
	char name[64];
	char state;
	pid_t tgid;
	pid_t parent;
	pid_t tracer;
	bool is_init; /* of its PID namespace */
	int seccomp_mode, seccomp_filters;
	unsigned long long library_size; /* of their code, in KB */
	unsigned long long pending_signals; /* its own and its process's */
	unsigned long long blocked_signals;
	unsigned long long caught_signals;
	unsigned long long ignored_signals;
};

/*
 * For a process that may be in a PID namespace with no /proc of its own: from
 * now on, look each process up under the number that /proc knows it by.
 */
int proc_adapt_to_namespace(void);

#define PROC_PATH_MAX 96

const char *proc_path(char path[PROC_PATH_MAX], pid_t pid, const char *name);

/* Open /proc/@pid/@name. A descriptor, or -ESRCH if the task is gone. */
int proc_open(pid_t pid, const char *name, int flags);

/* Read up to @size bytes of /proc/@pid/@name and give their number. */
ssize_t proc_read(pid_t pid, const char *name, void *buffer, size_t size);

int proc_status(pid_t pid, struct proc_status *status);

/* The same letter as in struct proc_status, at less cost; 'X' if it is gone. */
char proc_state(pid_t tid);

/* The processor time that the thread has had, up to the last tick or switch. */
uint64_t proc_cpu_ns(pid_t tid);

/* False for a task that is exiting or gone, and for a kernel thread. */
bool proc_has_memory(pid_t tid);

/* Append the threads of @pid, or every process, to @list. */
int proc_threads(pid_t pid, pid_list *list);
int proc_processes(pid_list *list);

#endif
