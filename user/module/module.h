/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The client of the kernel module. */
#ifndef FPMODE_MODULE_MODULE_H
#define FPMODE_MODULE_MODULE_H

#include <sys/types.h>

#include "base/error.h"
#include "mode/programs.h"
#include "base/util.h"
#include "mode/registers.h"

/*
 * A connection to the kernel module, for one thread at a time. The module
 * refuses it after a fork or a change of credentials.
 */
struct module;

struct module_info {
	uint32_t protocol;
	uint32_t writable[FPREG_COUNT];
	uint64_t policies; /* tasks that have one */
};

/* Whether the module is loaded; asks sysfs, so that nothing runs modprobe. */
bool module_is_loaded(void);

/* -ENOENT if it is not loaded, -EPROTO if it speaks another protocol. */
int module_open(struct module **module, struct error *error);
void module_close(struct module *module); /* which may be NULL */

static inline void module_close_at_scope_end(struct module **module)
{
	module_close(*module);
}

#define CLEANUP_MODULE CLEANUP(module_close_at_scope_end)

int module_query(struct module *module, struct module_info *info,
		 struct error *error);

/* Open, query and close. */
int module_probe(struct module_info *info, struct error *error);

/* The calling thread's policy: empty, with no globs, if it has none. */
struct module_policy {
	struct register_change registers;
	struct program_rules rules; /* they point into @globs */
	char globs[PROGRAM_RULES_BYTES];
};

int module_get_policy(struct module *module, struct module_policy *policy,
		      struct error *error);

/* Replace the calling thread's policy. It takes effect at the next exec. */
int module_set_policy(struct module *module,
		      const struct register_change *registers,
		      const struct program_rules *rules, struct error *error);

/* Called once a thread; a negative errno ends the walk. */
typedef int thread_state_fn(const struct thread_state *thread, void *context);

/*
 * Read or change the threads of process @pid: all of them, or only @tid if
 * that is not zero. -ESRCH if it is gone, -EPERM if the caller may not debug
 * it.
 */
int module_get(struct module *module, pid_t pid, pid_t tid,
	       thread_state_fn *report, void *context, struct error *error);
int module_set(struct module *module, pid_t pid, pid_t tid,
	       const struct register_change *change, struct error *error);

/*
 * The threads, process by process, that the caller may debug. Unless @all is
 * set, only processes in which a thread has a policy or registers that are not
 * the default.
 */
int module_dump(struct module *module, bool all, thread_state_fn *report,
		void *context, struct error *error);

/* Load the installed module, or the file @path if that is not NULL. */
int module_load(const char *path, struct error *error);

/* -EBUSY while tasks have a policy, unless @force is set. */
int module_unload(bool force, struct error *error);

#endif
