/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_LIBFPMODE_SPAWN_H
#define FPMODE_LIBFPMODE_SPAWN_H

#include "control/backend.h"

/* See fpmode_spawn(). */
struct spawn {
	const struct mode *mode;
	enum backend backend;
	char *const *argv;
	char *const *envp;
	const int *stdio;
};

int spawn_program(const struct spawn *spawn, pid_t *pid, struct error *error);

#endif
