/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_COMMANDS_RUN_H
#define FPMODE_CLI_COMMANDS_RUN_H

#include "control/launch.h"

/* launch_add_agents(), as the program that run.c is linked into can do it. */
int run_add_agents(struct launch *launch, struct error *error);

#endif
