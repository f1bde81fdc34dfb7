// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds out which back ends and settings work on this machine. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/util.h"
#include "control/backend.h"
#include "supervisor/core/daemon.h"
#include "supervisor/requests/nesting.h"

static int read_yama_scope(void)
{
	int fd CLEANUP_CLOSE = open("/proc/sys/kernel/yama/ptrace_scope",
				    O_RDONLY | O_CLOEXEC);
	char digit;

	return fd >= 0 && read(fd, &digit, 1) == 1 ? digit - '0' : -1;
}

/* Yama, seccomp and security modules all have a say, so just try it. */
static void try_supervisor(struct host_status *status)
{
	struct host_status *shared = mmap(NULL, sizeof(*shared),
					  PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	static const struct supervisor_options options;
	pid_t child;

	status->supervisor = error_set(&status->supervisor_error, -ECHILD,
				       "cannot start a process");
	if (shared == MAP_FAILED)
		return;
	*shared = *status;
	child = fork();
	if (!child) {
		nesting_leave();
		shared->supervisor = supervisor_start_daemon(
			&options, -1, &shared->supervisor_error);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	*status = *shared;
	munmap(shared, sizeof(*shared));
}

static void find_register_settings(struct host_status *status)
{
	struct cpu cpu = host_cpu();

	for (enum setting_id id = SETTING_X87_PRECISION; id <= SETTING_EBF;
	     id++) {
		struct register_change change =
			setting_change(&setting_table[id], true, cpu.arch);
		bool has = true;

		for_each_register(r)
			has &= !(change.mask[r] & ~cpu.writable[r]);
		if (!has)
			status->missing |= BIT(id);
		else if (!register_change_is_empty(&change))
			status->present |= BIT(id);
	}
}

void host_status_read(struct host_status *status)
{
	struct module *module CLEANUP_MODULE = NULL;
	struct error *why = &status->module_error;

	*status = (struct host_status){ .yama_scope = read_yama_scope() };
	status->module =
		backend_open(BACKEND_MODULE, &module, why) ?:
			module_query(module, &status->module_info, why);
	try_supervisor(status);
	if (!status->module || !status->supervisor)
		status->backend = status->module ? "ptrace" : "module";
	if (HOST_ARCH != ARCH_X86)
		status->no_arithmetic = "they rewrite x86-64 code";
	else if (status->supervisor)
		status->no_arithmetic = "they need the supervisor";
	find_register_settings(status);
}
