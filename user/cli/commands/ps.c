// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode ps: lists the processes that are not in the default mode. */
#include "base/util.h"
#include "cli/print/threads.h"

static bool all;

static int ps_main(struct arguments *args)
{
	thread_list threads CLEANUP_ARRAY = {};
	struct error error;

	if (args->operand_count)
		die_usage(
			"ps takes no operand; 'fpmode get PID' shows one process");
	if (process_list(all, &threads, &error))
		die("%s", error.text);
	print_threads(&threads);
	return 0;
}

static const struct command_option options[] = {
	{ "all", 'a', NULL, "list every process", .flag = &all },
	OPTION_JSON,
	{},
};

const struct command ps_command = {
	.name = "ps",
	.summary = "list the processes that are not in the default mode",
	.usage = "[OPTION...]",
	.description =
		"It needs the module, stops nothing, and shows only what you could debug.",
	.examples = "fpmode ps\n"
		    "fpmode ps --all --json",
	.options = options,
	.failure_status = 1,
	.main = ps_main,
};
