// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode debug: becomes the user's gdb, connected to a program's supervisor. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/util.h"
#include "cli/command.h"
#include "control/debug.h"

#define BLANKS " \t\r\n"

static const char *gdb = "gdb";
static unsigned int pid, relay_fd;

static bool pass_on(int from, int to)
{
	char bytes[16384];
	ssize_t size = read(from, bytes, sizeof(bytes));

	return size > 0 && send(to, bytes, size, MSG_NOSIGNAL) == size;
}

/* gdb takes no descriptor as its target, but it does take a command. */
static int relay(int stream)
{
	struct pollfd ends[] = { { STDIN_FILENO, POLLIN, 0 },
				 { stream, POLLIN, 0 } };

	if (fcntl(stream, F_GETFD) < 0)
		die("--relay-fd: %m");
	/* While this is open, gdb tries to read it before each byte of an answer. */
	close(STDERR_FILENO);
	while (TEMP_FAILURE_RETRY(poll(ends, ARRAY_SIZE(ends), -1)) > 0)
		if ((ends[0].revents && !pass_on(STDIN_FILENO, stream)) ||
		    (ends[1].revents && !pass_on(stream, STDOUT_FILENO)))
			break;
	/* gdb has the descriptor too. */
	shutdown(stream, SHUT_RDWR);
	return 0;
}

/* Ours come last among the words, and yet run before the user's commands. */
static noreturn void become_gdb(int stream)
{
	/* A shell runs the relay, so this program goes by a name that needs no quotes. */
	int self = fcntl(open("/proc/self/exe", O_PATH | O_CLOEXEC), F_DUPFD,
			 STDERR_FILENO + 1);
	char target[96], *rest = must(strdup(gdb)), *word;
	char *commands[] = {
		/* The files are this machine's, and quicker to read directly. */
		"set sysroot /",
		/* Or `run` would start the program again, outside the mode. */
		"set auto-connect-native-target off",
		target,
	};
	ARRAY(char *) words = { 0 };

	snprintf(target, sizeof(target),
		 "target remote | exec /proc/self/fd/%d debug --relay-fd=%d",
		 self, stream);
	fcntl(stream, F_SETFD, 0);
	while ((word = strsep(&rest, BLANKS)))
		if (*word)
			must_succeed(array_append(&words, word));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		must_succeed(array_append(&words, "-iex") ?:
				     array_append(&words, commands[i]));
	must(array_push(&words));
	execvp(words.items[0], words.items);
	die("cannot run '%s': %m; install gdb, or name it with --gdb",
	    words.items[0]);
}

static int start_program(const struct arguments *args)
{
	static struct launch launch;
	struct error error;
	int ret;

	launch.mode = &args->mode;
	launch.argv = args->operands;
	launch.backend = args->backend;
	launch.notice = run_print_notice;
	ret = launch_prepare(&launch, &error) ?:
		      launch_check_scope(&launch, &error);
	ret = ret ?: run_add_agents(&launch, &error);
	ret = ret ?: debug_launch(&launch, &error);
	if (ret >= 0)
		return ret;
	say("%s", error.text);
	exit(launch_exit_status(&launch, ret));
}

static int debug_main(struct arguments *args)
{
	struct error error;
	int stream;

	if (relay_fd)
		return relay((int)relay_fd);
	if (!gdb[strspn(gdb, BLANKS)])
		die_usage("--gdb: the command is empty");
	if (pid && args->operand_count)
		die_usage("give a program or --pid, not both");
	if (!pid && !args->operand_count)
		die_usage("no program or --pid given");
	if (pid && args->mode.named)
		die_usage(
			"--pid leaves the process in its mode; change that with 'fpmode set'");
	stream = pid ? debug_attach((pid_t)pid, &error) : start_program(args);
	if (stream < 0)
		die("%u: %s", pid, error.text);
	become_gdb(stream);
}

static const struct command_option options[] = {
	{ "pid", 'p', "PID", "stop a process that 'fpmode run' supervises",
	  .number = &pid, 1, INT_MAX },
	{ "gdb", 0, "WORDS", "the debugger's command, split at blanks",
	  .text = &gdb },
	{ "relay-fd", 0, "FD", "for gdb itself: connect it to this descriptor",
	  .number = &relay_fd, 3, INT_MAX },
	{},
};

const struct command debug_command = {
	.name = "debug",
	.summary = "start gdb on a program in a mode",
	.usage = "[OPTION...] [MODE] [--] PROG [ARG...]\n"
		 "[OPTION...] --pid PID",
	.description =
		"The program is stopped at its first instruction, or where it is: set breakpoints\n"
		"and type 'continue'. gdb sees the original code, and stopping changes no result.\n"
		"'monitor x87' shows numbers with their excess precision. The exit status is\n"
		"gdb's, or 125, 126 or 127 as for run.",
	.examples =
		"fpmode debug --like=i386-linux ./prog\n"
		"fpmode debug --trap=invalid ./solver input.dat\n"
		"fpmode debug --gdb='gdb -batch -x script' --like=arm64-linux ./prog\n"
		"fpmode debug --pid 1234",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_LAUNCHER_FAILED,
	.main = debug_main,
};
