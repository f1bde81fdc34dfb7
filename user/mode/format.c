// SPDX-License-Identifier: LGPL-2.1-or-later
/* Modes and settings as the options that would set them. */
#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "mode/mode.h"

const char *setting_value_text(const struct setting *setting, uint32_t value,
			       char text[SETTING_TEXT_MAX])
{
	char *end = text;

	*text = '\0';
	if (setting->syntax == SYNTAX_REGISTER)
		sprintf(text, "0x%04x", value);
	else if (setting->syntax == SYNTAX_NUMBER &&
		 !setting_choice(setting, value))
		sprintf(text, "%u", value - setting->bias);
	else if (!setting->choices)
		sprintf(text, "%s", value ? "on" : "off");
	for_each_choice(choice, setting->choices)
		if (choice->value == value ||
		    (setting->syntax == SYNTAX_SET && choice->value & value))
			end += sprintf(end, "%s%s", end == text ? "" : ",",
				       choice->name);
	return text;
}

const char *setting_option_text(const struct setting *setting, uint32_t value,
				char text[SETTING_TEXT_MAX])
{
	bool bare = setting->syntax == SYNTAX_FLAG ||
		    setting->syntax == SYNTAX_SWITCH ||
		    (setting->syntax == SYNTAX_OPTIONAL_CHOICE &&
		     value == setting->choices[0].value);
	char argument[SETTING_TEXT_MAX];

	if (bare)
		snprintf(text, SETTING_TEXT_MAX, "--%s%s", value ? "" : "no-",
			 setting->name);
	else
		snprintf(text, SETTING_TEXT_MAX, "--%s%c%.100s", setting->name,
			 setting->syntax == SYNTAX_SUFFIX ? '-' : '=',
			 setting_value_text(setting, value, argument));
	return text;
}

static struct spelling *spell(struct spelling *spelling, enum setting_id id,
			      uint32_t value, int has_arg)
{
	const struct setting *setting = &setting_table[id];
	char option[SETTING_TEXT_MAX];

	*spelling = (struct spelling){ .id = id,
				       .value = value,
				       .has_arg = has_arg };
	snprintf(spelling->name, sizeof(spelling->name), "%.23s",
		 has_arg == no_argument ?
			 setting_option_text(setting, value, option) + 2 :
			 setting->name);
	return spelling + 1;
}

size_t setting_spellings(struct spelling spellings[SPELLINGS_MAX])
{
	struct spelling *next = spellings;

	for_each_setting(id) {
		const struct setting *setting = &setting_table[id];

		switch (setting->syntax) {
		case SYNTAX_SWITCH:
			next = spell(next, id, true, no_argument);
			next = spell(next, id, false, no_argument);
			break;
		case SYNTAX_FLAG:
			next = spell(next, id, true, no_argument);
			break;
		case SYNTAX_SUFFIX:
			for_each_choice(choice, setting->choices)
				next = spell(next, id, choice->value,
					     no_argument);
			break;
		case SYNTAX_OPTIONAL_CHOICE:
			next = spell(next, id, setting->choices[0].value,
				     optional_argument);
			break;
		default:
			next = spell(next, id, 0, required_argument);
		}
	}
	return next - spellings;
}

int mode_for_each_option(const struct mode *mode,
			 int (*emit)(const char *option, void *context),
			 void *context)
{
	char option[SETTING_TEXT_MAX + NAME_LIST_BYTES];
	int ret = 0;

	for_each_setting(id) {
		const struct setting *setting = &setting_table[id];
		const struct name_list *list = mode_list(mode, id);

		if (list) {
			name_list_for_each(name, list) {
				snprintf(option, sizeof(option), "--%s=%s",
					 setting->name, name);
				ret = ret ?: emit(option, context);
			}
		} else if (mode_names(mode, id)) {
			setting_option_text(setting, mode->value[id], option);
			ret = ret ?: emit(option, context);
		}
	}
	return ret;
}

static int write_option(const char *option, void *stream)
{
	size_t name_length = strcspn(option, "=");

	fprintf(stream, "%s%.*s", ftell(stream) ? " " : "", (int)name_length,
		option);
	if (option[name_length]) {
		fputc('=', stream);
		text_write_quoted(stream, option + name_length + 1);
	}
	return 0;
}

char *mode_format(const struct mode *mode)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return NULL;
	mode_for_each_option(mode, write_option, stream);
	if (fclose(stream)) {
		free(text);
		return NULL;
	}
	return text;
}
