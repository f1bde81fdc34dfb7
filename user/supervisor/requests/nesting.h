/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_REQUESTS_NESTING_H
#define FPMODE_SUPERVISOR_REQUESTS_NESTING_H

#include "base/error.h"
#include "mode/plan.h"

/*
 * Get the plan of the supervisor that is tracing the calling thread: 1 if there
 * is one, 0 if not, -EPROTO if it is of another version.
 */
int nesting_query(struct plan *outer, struct error *error);

/* Have that supervisor let the calling process go, so that another can take it. */
void nesting_leave(void);

#endif
