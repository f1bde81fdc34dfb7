/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CONTROL_BACKEND_H
#define FPMODE_CONTROL_BACKEND_H

#include "module/module.h"
#include "mode/mode.h"

/* Who sets the registers. */
enum backend {
	BACKEND_AUTO,
	BACKEND_MODULE,
	BACKEND_PTRACE,
};

/*
 * Connect to the module, or give NULL if ptrace is to do the work. Only
 * BACKEND_MODULE can fail.
 */
int backend_open(enum backend backend, struct module **module,
		 struct error *error);

/* If a loaded module is out of this process's reach, add why to @error. */
void backend_explain_fallback(struct error *error);

/* The program that has every command. The caller frees the path. */
char *tools_path(void);

/* What this machine's processor implements. */
struct cpu host_cpu(void);
bool host_faults_at_cpuid(void);

/* What @mode comes to on this machine, or why no program could have it. */
int plan_for_host(const struct mode *mode, struct plan *plan,
		  struct error *error);

/* What works on this machine. Each struct error says why something does not. */
struct host_status {
	int module; /* zero, -ENOENT if it is not loaded, or another failure */
	struct module_info module_info;
	struct error module_error;
	int supervisor;
	struct error supervisor_error;
	int yama_scope; /* -1 without Yama */
	const char *backend; /* that `run` would use; NULL if it would fail */
	const char *no_arithmetic; /* why arithmetic settings fail, or NULL */
	/* BIT(enum setting_id): the register settings that the CPU has, and lacks. */
	uint32_t present, missing;
};

/* status.c */
void host_status_read(struct host_status *status);

#endif
