// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints a command's --help from its table. */
#include <ctype.h>
#include <stdio.h>

#include "base/util.h"
#include "cli/command.h"

#define HELP_COLUMN 28
#define HELP_WIDTH (80 - HELP_COLUMN)

void print_version(void)
{
	puts("fpmode " VERSION);
}

static const char *choice_prefix(const struct setting *setting, bool first)
{
	if (setting->syntax == SYNTAX_SUFFIX)
		return first ? "-" : ", --x87-";
	if (!first)
		return "|";
	return setting->syntax == SYNTAX_OPTIONAL_CHOICE ? "[=" : "=";
}

char *setting_synopsis(const struct setting *setting)
{
	char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	fprintf(stream, "--%s%s",
		setting->syntax == SYNTAX_SWITCH ? "[no-]" : "", setting->name);
	if (setting->argument) {
		fprintf(stream, "=%s", setting->argument);
	} else {
		for_each_choice(choice, setting->choices)
			fprintf(stream, "%s%s",
				choice_prefix(setting,
					      choice == setting->choices),
				choice->name);
	}
	if (setting->syntax == SYNTAX_OPTIONAL_CHOICE)
		fputc(']', stream);
	fclose(stream);
	return must(text);
}

static void finish_row(int width, const char *help)
{
	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	while (*help) {
		const char *end = help + strlen(help);

		if (end - help > HELP_WIDTH)
			end = memrchr(help, ' ', HELP_WIDTH + 1) ?: end;
		printf("%*s%.*s\n", HELP_COLUMN - width, "", (int)(end - help),
		       help);
		help = end + !!*end;
		width = 0;
	}
}

static void print_option(const struct command_option *option)
{
	int width;

	if (option->letter)
		width = printf("  -%c, ", option->letter);
	else
		width = printf("      ");
	width += printf("--%s%s%s", option->name, option->argument ? "=" : "",
			option->argument ?: "");
	finish_row(width, option->help);
}

static void print_members(const struct setting *setting)
{
	char members[SETTING_TEXT_MAX], *rest = members;
	int width = printf("      from ");

	setting_value_text(setting, UINT32_MAX, members);
	while (rest) {
		const char *member = strsep(&rest, ",");

		if (width + strlen(member) >= HELP_COLUMN + HELP_WIDTH)
			width = printf("\n           ") - 1;
		width += printf("%s%s", member, rest ? "," : "");
	}
	puts(setting_choice(setting, 0) ? ", or none" : "");
}

static void print_setting(const struct setting *setting)
{
	char *synopsis CLEANUP_FREE = setting_synopsis(setting);

	finish_row(printf("  %s", synopsis), setting->help);
	if (setting->syntax == SYNTAX_SET)
		print_members(setting);
}

static void print_settings(void)
{
	static const char *const titles[] = {
		[GROUP_PLATFORM] = "Platforms ('fpmode list' names them)",
		[GROUP_REGISTER] = "Register settings",
		[GROUP_ARITHMETIC] =
			"Arithmetic settings, which rewrite x86-64 code in memory",
		[GROUP_SCOPE] = "Scope",
	};

	for (size_t group = 0; group < ARRAY_SIZE(titles); group++) {
		printf("\n%s:\n", titles[group]);
		for_each_setting(id)
			if (setting_table[id].group == group)
				print_setting(&setting_table[id]);
	}
}

static void print_lines(const char *prefix, const char *name, const char *lines)
{
	do {
		int length = (int)strcspn(lines, "\n");

		printf("  %s%s%s%.*s\n", prefix, name,
		       *name && length ? " " : "", length, lines);
		lines += length;
	} while (*lines++ && *lines);
}

void print_command_help(const struct command *command)
{
	static const struct command_option backend = {
		"backend", 0, "NAME",
		.help = "who sets the registers: module or ptrace"
	};
	static const struct command_option help = { "help", 'h', NULL,
						    .help = "show this help" };

	puts("Usage:");
	print_lines("fpmode ", command->name, command->usage);
	printf("\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
	if (command->description)
		printf("\n%s\n", command->description);

	puts("\nOptions:");
	for (const struct command_option *own = command->options; own->name;
	     own++)
		print_option(own);
	if (command->flags & TAKES_BACKEND)
		print_option(&backend);
	print_option(&help);

	if (command == &run_command)
		print_settings();
	else if (command->flags & TAKES_MODE)
		puts("\nA MODE is made of the settings that 'fpmode list' shows.");
	puts("\nExamples:");
	print_lines("", "", command->examples);
}
