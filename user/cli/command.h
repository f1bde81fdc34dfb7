/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_COMMAND_H
#define FPMODE_CLI_COMMAND_H

#include <getopt.h>
#include <stdnoreturn.h>

#include "control/launch.h"

/* As with env, so that it is not taken for the status of PROG. */
#define EXIT_LAUNCHER_FAILED 125

/* As with diff and grep. */
#define EXIT_TROUBLE 2

/* The words that an option takes, one by one; NULL after the last. */
typedef const char *choice_fn(unsigned int index);

/* An option, and what giving it does: one of the fields after @help. */
struct command_option {
	const char *name; /* hides a setting of the same name */
	int letter; /* its short form, or zero */
	const char *argument; /* "FILE", or NULL if it takes none */
	const char *help;
	bool *flag;
	const char **text;
	unsigned int *number; /* a whole one, from @min to @max */
	long min, max;
	void (*take)(const char *value);
	choice_fn *choice; /* for completion, beside @take */
};

extern bool json_wanted;

/* clang-format off */
#define OPTION_JSON { "json", 'J', NULL, "print JSON", .flag = &json_wanted }
/* clang-format on */

enum command_flags {
	TAKES_MODE = 0x1, /* the settings are options */
	TAKES_BACKEND = 0x2, /* --backend */
	TAKES_PROGRAM = 0x4, /* options end at the first operand */
};

#define OPTIONS_MAX (SPELLINGS_MAX + 24)

struct arguments {
	struct mode mode;
	enum backend backend;
	char **operands; /* ends with NULL */
	int operand_count;

	/* The parser's own. */
	struct option long_options[OPTIONS_MAX];
	struct spelling spellings[SPELLINGS_MAX];
	char short_options[2 * OPTIONS_MAX];
};

/* One table drives a command's parsing, help and completion. */
struct command {
	const char *name;
	const char *summary; /* one short line, with no full stop */
	const char *usage; /* what follows "fpmode NAME"; one form a line */
	const char *description; /* wrapped at 78 columns; may be NULL */
	const char *examples; /* one a line, each starting with "fpmode" */
	const struct command_option *options; /* ends with a nameless one */
	unsigned int flags;
	int failure_status; /* of die() */
	int (*main)(struct arguments *args);
};

/* Fill in the parser's tables in @args. */
void command_build_options(const struct command *command,
			   struct arguments *args);

/* Parse the options and run @command; argv[0] is its name. */
int command_run(const struct command *command, int argc, char **argv);

/* @text as a whole number from @min to @max, or die naming @option. */
long option_number(const char *option, const char *text, long min, long max);

/* BIT(index) for each word of @list, in any case; or die naming @option. */
uint32_t option_choices(const char *option, const char *list,
			choice_fn *choice);

/* "fpmode: ..." on standard error, with control characters made visible. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exit with the command's failure_status. */
noreturn void exit_failure(bool point_to_help);

#define die(...) (say(__VA_ARGS__), exit_failure(false))
#define die_usage(...) (say(__VA_ARGS__), exit_failure(true))

/* @status, or die if standard output could not be written. */
int finish_output(int status);

/* These die for lack of memory: if @pointer is NULL, or @ret is not zero. */
void *must(void *pointer) __attribute__((returns_nonnull));
void must_succeed(int ret);

/* launch_add_agents(), as the program that run.c is linked into can do it. */
int run_add_agents(struct launch *launch, struct error *error);

/* Say what the user of a program that fpmode has started should know. */
notice_fn run_print_notice;

/* help.c */
void print_version(void);
void print_command_help(const struct command *command);

/* "--[no-]ftz", "--round=nearest|up|down|zero". The caller frees it. */
char *setting_synopsis(const struct setting *setting);

/*
 * complete.c, for the shells. @words follow "fpmode", and the last is being
 * typed. Prints the words that could stand there, a line each; or ":files",
 * ":pids", or ":command N" if another command line starts at word N, from 1.
 */
void print_completions(char **words, int count);

extern const struct command *const command_table[];
extern const size_t command_count;
extern const struct command run_command, compare_command, bisect_command,
	digits_command, debug_command, trace_command, scan_command, get_command,
	set_command, ps_command, bench_command, time_command, list_command,
	status_command, module_command;

#endif
