// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode-tools: every command. launcher.c tells why there are two programs. */
#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <strings.h>

#include "base/util.h"
#include "cli/command.h"

const struct command *const command_table[] = {
	&run_command,	&compare_command, &bisect_command, &digits_command,
	&debug_command, &trace_command,	  &scan_command,   &get_command,
	&set_command,	&ps_command,	  &bench_command,  &time_command,
	&list_command,	&status_command,  &module_command,
};
const size_t command_count = ARRAY_SIZE(command_table);

static void print_help(void)
{
	puts("Usage:\n"
	     "  fpmode COMMAND [OPTION...]\n\n"
	     "Run a program under another platform's floating-point behaviour.\n\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(command_table); i++)
		printf("  %-9s%s\n", command_table[i]->name,
		       command_table[i]->summary);
	puts("\nOptions:\n"
	     "  -h, --help     show this help; after a command, its own\n"
	     "  -V, --version  show the version\n\n"
	     "Examples:\n"
	     "  fpmode run --x87-ext ./prog\n"
	     "  fpmode run --flush python3 -c 'print(5e-324 * 1.0)'\n"
	     "  fpmode compare --expect report.txt ./prog\n"
	     "  fpmode list --mxcsr=0x9fc0");
}

static const struct command *find_command(const char *name)
{
	struct error known = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(command_table); i++) {
		if (!strcasecmp(name, command_table[i]->name))
			return command_table[i];
		error_append(&known, "%s%s", i ? ", " : "",
			     command_table[i]->name);
	}
	die_usage("unknown command '%s'; %schoose from %s", name,
		  *name == '-' ? "options follow the command: " : "",
		  known.text);
}

int run_add_agents(struct launch *launch, struct error *error)
{
	launch_report_traps(launch);
	return launch_add_agents(launch, error);
}

int main(int argc, char **argv)
{
	const char *first = argv[argc > 1];

	/* Inside a run, the mode is for the programs that this one starts. */
	fesetenv(FE_DFL_ENV);
	/* Only this: numbers are always read and written with a point. */
	setlocale(LC_CTYPE, "");
	if (argc < 2)
		die_usage("no command given");
	if (!strcmp(first, "--complete"))
		print_completions(argv + 2, argc - 2);
	else if (!strcmp(first, "help") && argc > 2)
		print_command_help(find_command(argv[2]));
	else if (!strcmp(first, "help") || !strcmp(first, "--help") ||
		 !strcmp(first, "-h"))
		print_help();
	else if (!strcmp(first, "--version") || !strcmp(first, "-V"))
		print_version();
	else
		return command_run(find_command(first), argc - 1, argv + 1);
	return finish_output(0);
}
