// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode run: becomes the program, in a mode. */
#include <fcntl.h>
#include <stdio.h>

#include "base/util.h"
#include "cli/command.h"

static bool verbose;
static unsigned int report_fd;

void run_print_notice(const struct notice *notice,
		      void *context __attribute__((unused)))
{
	if (notice->kind != NOTICE_APPLIED &&
	    (verbose ||
	     (notice->kind != NOTICE_DETAIL && notice->kind != NOTICE_HELD)))
		say("%s", notice->text);
}

static void describe(const struct launch *launch)
{
	uint32_t seed = launch->plan.arithmetic.of[SETTING_SEED];
	bool module = launch->has_module && launch->backend != BACKEND_PTRACE;
	struct mode shown = *launch->mode;
	char *mode CLEANUP_FREE = NULL;

	if (seed)
		mode_put(&shown, SETTING_SEED, seed);
	mode = must(mode_format(&shown));
	say("running %s %s%s, through the %s", launch->path,
	    *mode ? "with " : "as it is", mode,
	    module ? "module" : "supervisor");
}

static int run_main(struct arguments *args)
{
	static struct launch launch;
	struct error error;
	int ret;

	if (!args->operand_count)
		die_usage("no program given");
	launch.mode = &args->mode;
	launch.argv = args->operands;
	launch.backend = args->backend;
	launch.notice = run_print_notice;

	ret = launch_prepare(&launch, &error) ?:
		      launch_check_scope(&launch, &error);
	if (!ret && (launch_needs_agents(&launch) || launch_may_trap(&launch)))
		ret = run_add_agents(&launch, &error);
	if (!ret && verbose)
		describe(&launch);
	if (report_fd)
		fcntl(report_fd, F_SETFD, FD_CLOEXEC);
	ret = ret ?: launch_exec(&launch, &error);

	if (!report_fd || dprintf(report_fd, "%d %s", ret, error.text) < 0)
		say("%s", error.text);
	return launch_exit_status(&launch, ret);
}

static const struct command_option options[] = {
	{ "verbose", 'v', NULL, "say what was done, object by object",
	  .flag = &verbose },
	{ REPORT_OPTION, 0, "FD", "write a failure to start to this descriptor",
	  .number = &report_fd, 3, INT_MAX },
	{},
};

const struct command run_command = {
	.name = "run",
	.summary = "start a program, its threads and its descendants in a mode",
	.usage = "[MODE] [--] PROG [ARG...]",
	.description =
		"fpmode becomes PROG: same pid, arguments, descriptors and exit status. Its own\n"
		"failures exit 125, 126 (not executable) or 127 (not found). A setting that is\n"
		"not named is left alone. Compilers that PROG starts keep the default mode,\n"
		"unless --program names them. Python and Go keep no result of the mode.",
	.examples = "fpmode run --x87-ext ./prog\n"
		    "fpmode run --like=arm64-linux go test ./...\n"
		    "fpmode run --flush python3 -c 'print(5e-324 * 1.0)'\n"
		    "fpmode run --mxcsr=0x9fc0 --program='test_*' make check",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_LAUNCHER_FAILED,
	.main = run_main,
};
