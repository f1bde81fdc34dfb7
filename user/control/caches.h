/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_CACHES_H
#define FPMODE_CONTROL_CACHES_H

#include "base/error.h"

/*
 * Set this process's environment so that Python keeps no constants that it has
 * folded, and Go neither keeps nor replays a test. A second call changes nothing.
 */
int caches_guard(struct error *error);

/*
 * Also have Python compile every module anew, and so fold its constants in the
 * mode. That makes imports several times slower. Zero or -ENOMEM.
 */
int caches_bypass(void);

#endif
