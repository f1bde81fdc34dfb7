// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * fpmode: the program that users call. Loading the libraries behind the other
 * commands would more than double the time that a launch takes, so this one
 * does only `set`, and `run` with register settings. The rest it hands to
 * fpmode-tools.
 */
#include "base/util.h"
#include "cli/command.h"

static char **command_line;

static noreturn void hand_over(void)
{
	char *path = must(tools_path());

	execv(path, command_line);
	die("cannot run %s: %m; reinstall fpmode", path);
}

int run_add_agents(struct launch *launch __attribute__((unused)),
		   struct error *error __attribute__((unused)))
{
	hand_over();
}

int main(int argc, char **argv)
{
	static const struct command *const own[] = { &run_command,
						     &set_command };

	command_line = argv;
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(own); i++)
		if (!strcmp(argv[1], own[i]->name))
			return command_run(own[i], argc - 1, argv + 1);
	hand_over();
}
