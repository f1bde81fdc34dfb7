// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode set: changes the mode of running processes. */
#include "cli/print/threads.h"

#ifdef __x86_64__
#define HANDLERS_TOO " and later signal handlers start without it"
#else
#define HANDLERS_TOO ""
#endif

struct change {
	const struct mode *mode;
	bool until_exec;
};

static void tell_of_escapes(pid_t pid, const struct mode *mode)
{
	unsigned int caveats = process_caveats(pid, mode);

	if (caveats & CAVEAT_JVM)
		say("%d is a JVM, which resets MXCSR whenever it enters Java code, so new threads lose the mode",
		    pid);
	if (caveats & CAVEAT_CONTEXTS)
		say("%d switches between contexts, and one that has not run just now will resume in its old mode; 'fpmode run' has no such limit",
		    pid);
}

static int set_one(const struct process_target *target, void *context,
		   struct error *error)
{
	struct change *change = context;
	int ret = process_set(target, change->mode, error);

	change->until_exec |= ret == SET_UNTIL_EXEC;
	if (ret >= 0)
		tell_of_escapes(target->pid, change->mode);
	return ret;
}

static int set_main(struct arguments *args)
{
	struct change change = { .mode = &args->mode };
	struct targets targets;
	struct error error;
	bool served;

	targets_parse(&targets, args);
	if (process_check_mode(&args->mode, &error))
		die("%s", error.text);
	served = targets_serve(&targets, set_one, &change);
	if (change.until_exec)
		say("set through ptrace, so the mode ends at the next exec%s; the module has no such limit",
		    HANDLERS_TOO);
	return !served;
}

const struct command set_command = {
	.name = "set",
	.summary = "change the mode of running processes",
	.usage = "MODE [OPTION...] PID...",
	.description =
		"Only the named register settings change. A thread that puts back a register\n"
		"that it had saved is changed again, and the command fails if the mode will not\n"
		"stay.",
	.examples = "fpmode set --flush $(pidof pipewire)\n"
		    "fpmode set --round=nearest --tid 1240\n"
		    "fpmode set --like=x86-64-linux --tree 1234",
	.options = (const struct command_option[]){ OPTIONS_TARGETS, {} },
	.flags = TAKES_MODE | TAKES_BACKEND,
	.failure_status = 1,
	.main = set_main,
};
