// SPDX-License-Identifier: LGPL-2.1-or-later
/* What every command shares: its options, and how it fails. */
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"

enum {
	KEY_FIRST_LONG = 0x100, /* options that have no letter */
	KEY_BACKEND = 0x1000,
	KEY_FIRST_SETTING,
};

static const struct command *current;
bool json_wanted;

void say(const char *format, ...)
{
	char *text, *printable CLEANUP_FREE = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		printable = text_printable(text, false);
		free(text);
	}
	va_end(args);
	fprintf(stderr, "fpmode: %s\n", printable ?: "out of memory");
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

static unsigned int find_choice(const char *option, const char *word,
				size_t length, choice_fn *choice)
{
	struct error known = { "" };

	for (unsigned int i = 0; choice(i); i++) {
		if (!strncasecmp(choice(i), word, length) && !choice(i)[length])
			return i;
		error_append(&known, "%s%s",
			     !i		   ? "" :
			     choice(i + 1) ? ", " :
					     " and ",
			     choice(i));
	}
	die_usage("%s: '%.*s' is none of %s", option, (int)length, word,
		  known.text);
}

uint32_t option_choices(const char *option, const char *list, choice_fn *choice)
{
	static const char separators[] = ", \t\r\n";
	uint32_t chosen = 0;

	for (list += strspn(list, separators); *list || !chosen;
	     list += strspn(list, separators)) {
		size_t length = strcspn(list, separators);

		chosen |= BIT(find_choice(option, list, length, choice));
		list += length;
	}
	return chosen;
}

static bool has_option(const struct option *options, const char *name)
{
	for (; options->name; options++)
		if (!strcmp(options->name, name))
			return true;
	return false;
}

static int key_of(const struct command *command,
		  const struct command_option *option)
{
	int index = (int)(option - command->options);

	return option->letter ?: KEY_FIRST_LONG + index;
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
	for (const struct command_option *own = command->options; own->name;
	     own++) {
		*next++ = (struct option){ own->name, !!own->argument, NULL,
					   key_of(command, own) };
		if (own->letter)
			letters += sprintf(letters, "%c%s", own->letter,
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
static void handle_unknown(struct arguments *args, char *word)
{
	struct error error;

	if (optopt && optopt < KEY_FIRST_LONG && strncmp(word, "--", 2) != 0)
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

static void handle_own(int key, const char *value)
{
	const struct command_option *option = current->options;
	char name[32];

	while (key_of(current, option) != key)
		option++;
	snprintf(name, sizeof(name), "--%s", option->name);
	if (option->flag)
		*option->flag = true;
	else if (option->text)
		*option->text = value;
	else if (option->number)
		*option->number =
			option_number(name, value, option->min, option->max);
	else
		option->take(value);
}

/* @word is the last that getopt_long() has taken. */
static void handle_option(struct arguments *args, int key, char *word)
{
	switch (key) {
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
		die_usage("%s needs a value", word);
	case '?':
		handle_unknown(args, word);
		break;
	case KEY_BACKEND:
		args->backend = parse_backend(optarg);
		break;
	default:
		if (key < KEY_FIRST_SETTING)
			handle_own(key, optarg);
		else
			handle_setting(args, key, optarg);
	}
}

int command_run(const struct command *command, int argc, char **argv)
{
	static struct arguments args;
	int key;

	current = command;
	command_build_options(command, &args);
	while ((key = getopt_long(argc, argv, args.short_options,
				  args.long_options, NULL)) != -1)
		handle_option(&args, key, argv[optind - 1]);
	args.operands = argv + optind;
	args.operand_count = argc - optind;
	return finish_output(command->main(&args));
}
