/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_REQUESTS_GET_SET_H
#define FPMODE_SUPERVISOR_REQUESTS_GET_SET_H

/* Reading and changing a running process with ptrace. */
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "base/idle.h"
#include "mode/registers.h"

typedef ARRAY(struct thread_state) thread_list;

struct live_request {
	int32_t pid;
	int32_t tid; /* zero for every thread */
	struct register_change change; /* empty to read */
	bool past_handlers; /* read what signal handlers will return to */
	struct idle_test *idle; /* to finish before ptrace wakes any thread */
};

/*
 * Seize the process for a moment. A read appends its threads to @threads, and a
 * change the ids of those that were awake.
 */
int live_attach(const struct live_request *request, thread_list *threads,
		struct error *error);

/*
 * The same through the supervisor that is tracing the process; -ENOTCONN if
 * none is. @beside_module tells whether the module has a policy for it too.
 */
int live_ask_supervisor(const struct live_request *request,
			thread_list *threads, bool *beside_module,
			struct error *error);

/* A stream on which that supervisor serves gdb; -ENOTCONN if there is none. */
int supervisor_open_debugger(pid_t pid, struct error *error);

/* To pass a list to another process, in a file. */
int thread_list_write(const thread_list *threads, int file,
		      struct error *error);
int thread_list_read(thread_list *threads, int file);

#endif
