/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_CACHES_H
#define FPMODE_CONTROL_CACHES_H

#include "base/error.h"

/*
 * Turn off Python's and Go's caches of results in this process's environment.
 * A second call changes nothing.
 */
int caches_guard(struct error *error);

#endif
