// SPDX-License-Identifier: LGPL-2.1-or-later
/* From options to a mode. Letter case and stray blanks do not matter. */
#include <ctype.h>
#include <getopt.h>
#include <strings.h>

#include "base/array.h"
#include "base/util.h"
#include "mode/mode.h"
#include "mode/programs.h"

#define BLANKS " \t\r\n"

struct slice {
	const char *text;
	int length;
};

static struct slice trim(const char *text, size_t length)
{
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	return (struct slice){ text, (int)length };
}

/* /proc/cpuinfo writes sse4_1 and gcc sse4.1; x86_64 is also x86-64. */
static int fold(char c)
{
	return c == '_' || c == '.' ? '-' : tolower((unsigned char)c);
}

static bool slice_is(struct slice slice, const char *name)
{
	for (int i = 0; i < slice.length; i++)
		if (fold(slice.text[i]) != fold(name[i]))
			return false;
	return !name[slice.length];
}

static bool spells(struct slice word, const struct choice *choice)
{
	for (size_t i = 0; i < ARRAY_SIZE(choice->aliases); i++)
		if (choice->aliases[i] && slice_is(word, choice->aliases[i]))
			return true;
	return slice_is(word, choice->name);
}

static int parse_choice(const struct setting *setting, struct slice word,
			uint32_t *value, struct error *error)
{
	for_each_choice(choice, setting->choices) {
		if (spells(word, choice)) {
			*value = choice->value;
			return 0;
		}
	}
	error_format(error, "--%s does not take '%.*s'; choose from",
		     setting->name, MIN(word.length, 200), word.text);
	for_each_choice(choice, setting->choices)
		error_append(error, " %s%s", choice->name,
			     choice[1].name ? "," : "");
	return -EINVAL;
}

static int parse_set(const struct setting *setting, const char *text,
		     uint32_t *set, struct error *error)
{
	char members[SETTING_TEXT_MAX];
	bool none = false;

	*set = 0;
	do {
		size_t length = strcspn(text, ",");
		uint32_t member;
		int ret = parse_choice(setting, trim(text, length), &member,
				       error);

		if (ret)
			return ret;
		*set |= member;
		none |= !member;
		text += length;
	} while (*text++ && text[strspn(text, BLANKS)]);

	if (__builtin_popcount(*set & setting->exclusive) > 1)
		return error_set(error, -EINVAL, "--%s takes only one of %s",
				 setting->name,
				 setting_value_text(setting, setting->exclusive,
						    members));
	if (none && *set)
		return error_set(error, -EINVAL,
				 "--%s takes either 'none' or a list, not both",
				 setting->name);
	return 0;
}

static int parse_number(const struct setting *setting, struct slice word,
			uint32_t *value, struct error *error)
{
	bool is_hexadecimal = !strncasecmp(word.text, "0x", 2);
	char *end;
	uint64_t number = strtoull(word.text, &end, is_hexadecimal ? 16 : 10);

	if (word.length && end == word.text + word.length &&
	    number >= setting->least && number <= setting->greatest) {
		*value = (uint32_t)number + setting->bias;
		return 0;
	}
	if (!parse_choice(setting, word, value, NULL))
		return 0;
	error_format(error, "--%s does not take '%.*s'; give", setting->name,
		     MIN(word.length, 200), word.text);
	for_each_choice(choice, setting->choices)
		error_append(error, " %s%s", choice->name,
			     choice[1].name ? "," : " or");
	error_append(error, " a whole number from %u to %u", setting->least,
		     setting->greatest);
	return -EINVAL;
}

static int check_register(const struct register_info *info, uint64_t value,
			  struct error *error)
{
	uint64_t reserved = value & ~(uint64_t)(info->control | info->ignored);

	if (reserved)
		return error_set(
			error, -EINVAL,
			"--%s=0x%lx sets reserved bit %d; the valid bits are 0x%x",
			info->name, value, __builtin_ctzll(reserved),
			info->control | info->ignored);
	if (info == &register_table[FPREG_X87_CW] && (value & 0x300) == 0x100)
		return error_set(
			error, -EINVAL,
			"--%s=0x%04lx has the reserved precision 1 in bits 8-9; choose 0 (24 bits), 2 (53) or 3 (64)",
			info->name, value);
	return 0;
}

/* Reports write 0x9fc0, 9FC0, 9FC0h or, in Pascal, $9FC0. */
static int parse_register(const struct register_info *info, struct slice word,
			  uint32_t *result, struct error *error)
{
	int prefix = !strncasecmp(word.text, "0x", 2) ? 2 : *word.text == '$';
	const char *digits = word.text + prefix;
	int count = (int)strspn(digits, "0123456789abcdefABCDEF");
	bool suffix = tolower((unsigned char)digits[count]) == 'h';
	uint64_t value = strtoull(digits, NULL, 16);

	if (!count || count > 16 || prefix + count + suffix != word.length)
		return error_set(
			error, -EINVAL,
			"--%s does not take '%.*s'; give a hexadecimal value such as 0x%04x",
			info->name, MIN(word.length, 200), word.text,
			info->initial);
	if (!prefix && !suffix && value > 9 && *digits != '0' &&
	    (int)strspn(digits, "0123456789") == count)
		return error_set(
			error, -EINVAL,
			"--%s=%.*s is ambiguous; write 0x%lx, or 0x%llx if it is decimal",
			info->name, count, digits, value,
			strtoull(digits, NULL, 10));
	*result = (uint32_t)value;
	return check_register(info, value, error);
}

static int add_name(struct mode *mode, enum setting_id id, const char *text,
		    struct error *error)
{
	struct name_list *list = mode_list(mode, id);
	const char *option = setting_table[id].name;

	if (!*text)
		return error_set(error, -EINVAL, "--%s needs a %s", option,
				 setting_table[id].argument);
	if (id == SETTING_PROGRAM &&
	    (list->count == PROGRAM_RULES_MAX ||
	     list->size + strlen(text) >= PROGRAM_RULES_BYTES))
		return error_set(
			error, -E2BIG,
			"--program takes at most %d globs, of %d bytes in all; use wider ones",
			PROGRAM_RULES_MAX, PROGRAM_RULES_BYTES);
	if (name_list_add(list, text))
		return error_set(
			error, -E2BIG,
			"--%s takes at most %d bytes in all; name a function or library instead",
			option, NAME_LIST_BYTES);
	return 0;
}

static int find_spelling(struct slice name, struct spelling *found,
			 struct error *error)
{
	struct spelling spellings[SPELLINGS_MAX];
	size_t count = setting_spellings(spellings);

	for (size_t i = 0; i < count; i++) {
		if (slice_is(name, spellings[i].name)) {
			*found = spellings[i];
			return 0;
		}
	}
	error_format(error, "unknown option '--%.*s'; the settings are",
		     MIN(name.length, 200), name.text);
	for (size_t i = 0; i < count; i++)
		if (strncmp(spellings[i].name, "no-", 3) != 0)
			error_append(error, " --%s", spellings[i].name);
	return -EINVAL;
}

static int parse_value(struct mode *mode, const struct spelling *spelling,
		       const char *text, struct error *error)
{
	const struct setting *setting = &setting_table[spelling->id];
	uint32_t value = spelling->value;
	int ret = 0;

	if (!text && spelling->has_arg == required_argument)
		text = "";
	if (!text)
		value = spelling->value;
	else if (spelling->has_arg == no_argument)
		ret = error_set(error, -EINVAL, "--%s takes no value",
				spelling->name);
	else if (setting->syntax == SYNTAX_TEXT)
		ret = add_name(mode, spelling->id, text, error);
	else if (setting->syntax == SYNTAX_SET)
		ret = parse_set(setting, text, &value, error);
	else if (setting->syntax == SYNTAX_NUMBER)
		ret = parse_number(setting, trim(text, strlen(text)), &value,
				   error);
	else if (setting->syntax == SYNTAX_REGISTER)
		ret = parse_register(
			&register_table[spelling->id - SETTING_X87_CW],
			trim(text, strlen(text)), &value, error);
	else
		ret = parse_choice(setting, trim(text, strlen(text)), &value,
				   error);
	if (!ret)
		mode_put(mode, spelling->id, value);
	return ret;
}

int mode_parse_option(struct mode *mode, const char *name, const char *value,
		      struct error *error)
{
	struct spelling spelling;

	return find_spelling(trim(name, strlen(name)), &spelling, error) ?:
		       parse_value(mode, &spelling, value, error);
}

int mode_parse_words(struct mode *mode, char *const *words, size_t count,
		     struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		const char *name = words[i] + strspn(words[i], "-");
		size_t length = strcspn(name, "=");
		const char *value = name[length] ? name + length + 1 : NULL;
		struct spelling spelling;
		int ret = find_spelling(trim(name, length), &spelling, error);

		if (ret)
			return ret;
		if (!value && spelling.has_arg == required_argument &&
		    i + 1 < count)
			value = words[++i];
		ret = parse_value(mode, &spelling, value, error);
		if (ret)
			return ret;
	}
	return 0;
}

/*
 * Take the quotes out of the word at @text, in place, and give what follows
 * it; NULL if a quote is left open. Nothing is expanded, as wordexp() would.
 */
static char *cut_word(char *text)
{
	char *out = text, quote = 0;

	for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
		if (*text == quote)
			quote = 0;
		else if (!quote && (*text == '\'' || *text == '"'))
			quote = *text;
		else if (!quote && *text == '\\' && text[1])
			*out++ = *++text;
		else
			*out++ = *text;
	}
	text += !!*text;
	*out = '\0';
	return quote ? NULL : text;
}

int mode_parse(struct mode *mode, const char *text, struct error *error)
{
	char *copy = strdup(text), *rest = copy;
	ARRAY(char *) words CLEANUP_ARRAY = { 0 };
	int ret = copy ? 0 : error_no_memory(error);

	while (!ret && *(rest += strspn(rest, BLANKS))) {
		if (array_append(&words, rest))
			ret = error_no_memory(error);
		else if (!(rest = cut_word(rest)))
			ret = error_set(error, -EINVAL,
					"a quote in the mode is not closed");
	}
	if (!ret)
		ret = mode_parse_words(mode, words.items, words.count, error);
	free(copy);
	return ret;
}
