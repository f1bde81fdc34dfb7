// SPDX-License-Identifier: LGPL-2.1-or-later
/* What every command shares: its options, and how it fails. */
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "cli/command.h"

enum {
	KEY_BACKEND = 0x1000,
	KEY_FIRST_SETTING,
};

static const struct command *current;

void say(const char *format, ...)
{
	char *text, *printable = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		printable = text_printable(text, false);
		free(text);
	}
	va_end(args);
	fprintf(stderr, "fpmode: %s\n", printable ?: "out of memory");
	free(printable);
}

void exit_failure(bool point_to_help)
{
	if (point_to_help)
		fprintf(stderr, "Try 'fpmode %s%s--help'.\n",
			current ? current->name : "", current ? " " : "");
	exit(current ? current->failure_status : EXIT_LAUNCHER_FAILED);
}

void *must(void *pointer)
{
	must_succeed(!pointer);
	return pointer;
}

void must_succeed(int ret)
{
	if (ret)
		die("out of memory");
}

int finish_output(int status)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %m");
	return status;
}

long option_number(const char *option, const char *text, long min, long max)
{
	char *end;
	long number;

	errno = 0;
	number = strtol(text, &end, 10);
	if (end == text || end[strspn(end, " \t\r\n")] || errno ||
	    number < min || number > max)
		die("%s must be a whole number from %ld to %ld, not '%s'",
		    option, min, max, text);
	return number;
}

static bool has_option(const struct option *options, const char *name)
{
	for (; options->name; options++)
		if (!strcmp(options->name, name))
			return true;
	return false;
}

void command_build_options(const struct command *command,
			   struct arguments *args)
{
	struct option *next = args->long_options;
	char *letters = stpcpy(args->short_options,
			       command->flags & TAKES_PROGRAM ? "+:hV" : ":hV");
	size_t count = 0;

	memset(args->long_options, 0, sizeof(args->long_options));
	*next++ = (struct option){ "help", no_argument, NULL, 'h' };
	*next++ = (struct option){ "version", no_argument, NULL, 'V' };
	if (command->flags & TAKES_BACKEND)
		*next++ = (struct option){ "backend", required_argument, NULL,
					   KEY_BACKEND };
	for (const struct command_option *own = command->options;
	     own && own->name; own++) {
		*next++ = (struct option){ own->name, !!own->argument, NULL,
					   own->key };
		if (own->key < KEY_LONG_ONLY)
			letters += sprintf(letters, "%c%s", own->key,
					   own->argument ? ":" : "");
	}
	if (command->flags & TAKES_MODE)
		count = setting_spellings(args->spellings);
	for (size_t i = 0; i < count; i++) {
		const struct spelling *spelling = &args->spellings[i];

		if (!has_option(args->long_options, spelling->name))
			*next++ = (struct option){ spelling->name,
						   spelling->has_arg, NULL,
						   KEY_FIRST_SETTING + (int)i };
	}
}

static enum backend parse_backend(const char *text)
{
	if (!strcasecmp(text, "module"))
		return BACKEND_MODULE;
	if (!strcasecmp(text, "ptrace"))
		return BACKEND_PTRACE;
	die("--backend does not take '%s'; choose from module, ptrace", text);
}

/* getopt_long() refused a word. It may be a setting in capitals: --FTZ. */
static void handle_unknown(struct arguments *args)
{
	char *word = args->argv[optind - 1];
	struct error error;

	if (optopt && optopt < KEY_LONG_ONLY && strncmp(word, "--", 2) != 0)
		die_usage("unknown option '-%c'", optopt);
	if (optopt)
		die_usage("%.*s takes no value", (int)strcspn(word, "="), word);
	if (!(current->flags & TAKES_MODE))
		die_usage("unknown option '%s'", word);
	if (mode_parse_words(&args->mode, &word, 1, &error))
		die_usage("%s", error.text);
}

static void handle_setting(struct arguments *args, int key, const char *value)
{
	const char *name = args->spellings[key - KEY_FIRST_SETTING].name;
	struct error error;

	if (mode_parse_option(&args->mode, name, value, &error))
		die("%s", error.text);
}

int next_option(struct arguments *args)
{
	for (;;) {
		int key = getopt_long(args->argc, args->argv,
				      args->short_options, args->long_options,
				      NULL);

		switch (key) {
		case -1:
			args->operands = args->argv + optind;
			args->operand_count = args->argc - optind;
			return key;
		case 'h':
			print_command_help(current);
			exit(finish_output(0));
		case 'V':
			print_version();
			exit(finish_output(0));
		case ':':
			/* A setting's own refusal lists its choices. */
			if (optopt >= KEY_FIRST_SETTING)
				handle_setting(args, optopt, NULL);
			die_usage("%s needs a value", args->argv[optind - 1]);
		case '?':
			handle_unknown(args);
			break;
		case 'J':
			args->json = true;
			break;
		case KEY_BACKEND:
			args->backend = parse_backend(optarg);
			break;
		default:
			if (key < KEY_FIRST_SETTING) {
				args->value = optarg;
				return key;
			}
			handle_setting(args, key, optarg);
		}
	}
}

bool take_switch(struct arguments *args)
{
	bool given = false;

	while (next_option(args) != -1)
		given = true;
	return given;
}

int command_run(const struct command *command, int argc, char **argv)
{
	static struct arguments args;

	current = command;
	args.argc = argc;
	args.argv = argv;
	command_build_options(command, &args);
	return finish_output(command->main(&args));
}
