// SPDX-License-Identifier: LGPL-2.1-or-later
/* Completes a command line for bash and zsh. */
#include <stdio.h>

#include "cli/command.h"

static const char *typed;

static void offer(int kept, const char *prefix, const char *word,
		  const char *suffix)
{
	char candidate[256];

	snprintf(candidate, sizeof(candidate), "%.*s%s%s%s", kept, typed,
		 prefix, word, suffix);
	if (!strncmp(candidate, typed, strlen(typed)))
		puts(candidate);
}

/* @name runs up to an equals sign or its end. */
static bool is_named(const char *name, const char *wanted)
{
	size_t length = strcspn(name, "=");

	return !strncmp(name, wanted, length) && !wanted[length];
}

static bool spells(const char *word, const struct option *option)
{
	if (word[1] == '-')
		return !strcmp(word + 2, option->name);
	return word[1] == option->val && !word[2];
}

static bool takes_next_word(const struct arguments *args, const char *word)
{
	for (const struct option *option = args->long_options; option->name;
	     option++)
		if (spells(word, option))
			return option->has_arg == required_argument;
	return false;
}

static void offer_values(const struct command *command, const char *option)
{
	const char *last = strrchr(typed, ',') ?: strchr(typed, '=');
	int kept = last ? (int)(last + 1 - typed) : 0;

	option += strspn(option, "-");
	if (is_named(option, "backend")) {
		offer(kept, "", "module", "");
		offer(kept, "", "ptrace", "");
		return;
	}
	for (const struct command_option *own = command->options; own->name;
	     own++) {
		if (!own->choice ||
		    !(is_named(option, own->name) ||
		      is_named(option, (char[]){ (char)own->letter, 0 })))
			continue;
		for (unsigned int i = 0; own->choice(i); i++)
			offer(kept, "", own->choice(i), "");
		return;
	}
	for_each_setting(id) {
		if (!is_named(option, setting_table[id].name))
			continue;
		for_each_choice(choice, setting_table[id].choices)
			offer(kept, "", choice->name, "");
		return;
	}
	if (is_named(option, "pid") || is_named(option, "p"))
		puts(":pids");
	else
		puts(":files");
}

static void offer_operands(const struct command *command, int position)
{
	if (command->flags & TAKES_PROGRAM) {
		printf(":command %d\n", position + 1);
	} else if (strstr(command->usage, "PID")) {
		puts(":pids");
	} else if (command == &module_command && position == 1) {
		offer(0, "", "load", "");
		offer(0, "", "unload", "");
	} else {
		puts(":files");
	}
}

static void complete_command(const struct command *command, char **words,
			     int count)
{
	static struct arguments args;
	int at = 1;

	command_build_options(command, &args);
	for (; at < count - 1; at++) {
		bool ends_options = !strcmp(words[at], "--");

		if (ends_options ||
		    (*words[at] != '-' && command->flags & TAKES_PROGRAM)) {
			offer_operands(command, at + ends_options);
			return;
		}
		at += *words[at] == '-' && takes_next_word(&args, words[at]);
	}
	if (at == count)
		offer_values(command, words[count - 2]);
	else if (*typed == '-' && strchr(typed, '='))
		offer_values(command, typed);
	else if (*typed != '-')
		offer_operands(command, at);
	else
		for (const struct option *option = args.long_options;
		     option->name; option++)
			offer(0, "--", option->name,
			      option->has_arg == required_argument ? "=" : "");
}

void print_completions(char **words, int count)
{
	typed = count ? words[count - 1] : "";
	for (size_t i = 0; i < command_count; i++) {
		if (count <= 1)
			offer(0, "", command_table[i]->name, "");
		else if (!strcmp(words[0], command_table[i]->name))
			complete_command(command_table[i], words, count);
	}
}
