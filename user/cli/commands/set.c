// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode set: changes the mode of running processes. */
#include "cli/print/threads.h"

#ifdef __x86_64__
#define HANDLERS_TOO " and later signal handlers start without it"
#else
#define HANDLERS_TOO ""
#endif

static const struct mode *mode;
static struct plan plan;
static bool until_exec;

static void tell_of_escapes(pid_t pid)
{
	unsigned int caveats = process_caveats(pid, &plan);

	if (caveats & CAVEAT_JVM)
		say("%d is a JVM, and will reset MXCSR whenever it enters Java code; set all of its threads, once it has started, as a user who may debug it",
		    pid);
	if (caveats & CAVEAT_CONTEXTS)
		say("%d switches between contexts, and one that has not run just now will resume in its old mode; 'fpmode run' has no such limit",
		    pid);
}

static int set_one(const struct process_target *target, struct error *error)
{
	int ret = process_set(target, mode, error);

	until_exec |= ret == SET_UNTIL_EXEC;
	if (ret >= 0)
		tell_of_escapes(target->pid);
	return ret;
}

static int set_main(struct arguments *args)
{
	struct error error;
	bool served;

	mode = &args->mode;
	targets_parse(args);
	if (process_resolve_mode(mode, &plan, &error))
		die("%s", error.text);
	served = targets_serve(set_one);
	if (until_exec)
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
