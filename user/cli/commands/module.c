// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode module: loads or unloads the kernel module. */
#include <strings.h>

#include "cli/command.h"
#include "module/module.h"

static bool force;

static int module_main(struct arguments *args)
{
	struct error error;
	const char *verb = args->operands[0] ?: "";
	int ret;

	if (!strcasecmp(verb, "load") && args->operand_count <= 2 && !force)
		ret = module_load(args->operands[1], &error);
	else if (!strcasecmp(verb, "unload") && args->operand_count == 1)
		ret = module_unload(force, &error);
	else
		die_usage("give 'load [FILE]' or 'unload [--force]'");
	if (ret)
		die("%s", error.text);
	return 0;
}

static const struct command_option options[] = {
	{ "force", 'f', NULL, "unload even while processes have a policy",
	  .flag = &force },
	{},
};

const struct command module_command = {
	.name = "module",
	.summary = "load or unload the kernel module",
	.usage = "load [FILE]\n"
		 "unload [--force]",
	.description =
		"Both need root. After a forced unload, programs keep their registers but lose\n"
		"the mode at their next exec.",
	.examples = "fpmode module load\n"
		    "fpmode module load ./fpmode.ko",
	.options = options,
	.failure_status = 1,
	.main = module_main,
};
