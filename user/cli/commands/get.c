// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode get: shows the mode of running processes. */
#include "cli/print/threads.h"

static thread_list threads;

static int get_one(const struct process_target *target, struct error *error)
{
	/* Named twice in a row, it would seem to have twice the threads. */
	if (threads.count &&
	    threads.items[threads.count - 1].pid == target->pid)
		return 0;
	return process_get(target, &threads, error);
}

static int get_main(struct arguments *args)
{
	bool served;

	targets_parse(args);
	served = targets_serve(get_one);
	print_threads(&threads);
	array_free(&threads);
	return !served;
}

const struct command get_command = {
	.name = "get",
	.summary = "show the mode of running processes",
	.usage = "[OPTION...] PID...",
	.description =
		"MODE and the registers are what the threads compute with now; threads that\n"
		"differ get rows of their own. POLICY is what they get at exec. RAISED lists\n"
		"the sticky exception flags.",
	.examples = "fpmode get $(pidof pipewire)\n"
		    "fpmode get --tree --json 1234",
	.options = (const struct command_option[]){ OPTIONS_TARGETS,
						    OPTION_JSON,
						    {} },
	.flags = TAKES_BACKEND,
	.failure_status = 1,
	.main = get_main,
};
