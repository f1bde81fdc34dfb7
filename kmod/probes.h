/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_PROBES_H
#define FPMODE_PROBES_H

/* Gives the hooks their probes. None is attached until a task has a policy. */
int fpmode_probes_init(void);

#endif
