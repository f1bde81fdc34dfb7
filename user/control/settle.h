/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_SETTLE_H
#define FPMODE_CONTROL_SETTLE_H

#include "control/backend.h"
#include "binary/elf/traits.h"
#include "supervisor/requests/get_set.h"

/* As live_attach(), through @backend. A change may give SET_UNTIL_EXEC. */
typedef int live_fn(const struct live_request *request, enum backend backend,
		    thread_list *threads, struct error *error);

/* Make a change with @serve, and again until it stays; -ECANCELED if it won't. */
int set_and_settle(const struct live_request *request, enum backend backend,
		   live_fn *serve, struct error *error);

struct program_traits process_traits(pid_t pid);

/* For a back end that does not tell which threads a change has found awake. */
int list_awake_threads(const struct live_request *request, thread_list *awake);

#endif
