/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_STATUS_H
#define FPMODE_CONTROL_STATUS_H

#include "base/error.h"
#include "module/module.h"

/* What works on this machine. Each struct error says why something does not. */
struct host_status {
	int module; /* zero, -ENOENT if it is not loaded, or another failure */
	struct module_info module_info;
	struct error module_error;
	int supervisor;
	struct error supervisor_error;
	int yama_scope; /* -1 without Yama */
	const char *
		backend; /* the one that `run` would use; NULL if it would fail */
	const char *no_arithmetic; /* why arithmetic settings fail, or NULL */
	/* BIT(enum setting_id): the register settings that the CPU has, and lacks. */
	uint32_t present, missing;
};

void host_status_read(struct host_status *status);

#endif
