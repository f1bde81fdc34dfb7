// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists of texts, and texts made safe for a terminal or a shell. */
#include <stdarg.h>

#include "base/text.h"

int text_list_add(text_list *list, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length >= 0 && !array_append(list, text))
		return 0;
	if (length >= 0)
		free(text);
	return -ENOMEM;
}

void text_list_free(text_list *list)
{
	array_for_each(text, list)
		free(*text);
	array_free(list);
}

/* The length of the well-formed UTF-8 sequence at @p (RFC 3629), or zero. */
static size_t sequence_length(const unsigned char *p)
{
	unsigned char low = 0x80, high = 0xbf;
	size_t length;

	if (p[0] < 0x80)
		return 1;
	if (p[0] < 0xc2 || p[0] > 0xf4)
		return 0;
	length = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
	if (p[0] == 0xe0 || p[0] == 0xf0)
		low = p[0] == 0xe0 ? 0xa0 : 0x90;
	if (p[0] == 0xed || p[0] == 0xf4)
		high = p[0] == 0xed ? 0x9f : 0x8f;
	if (p[1] < low || p[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((p[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

/* Of C0, DEL or C1; a terminal acts on all three. */
static bool is_control(const unsigned char *p)
{
	return p[0] < 0x20 || p[0] == 0x7f || (p[0] == 0xc2 && p[1] < 0xa0);
}

/*
 * Copy @text, with each invalid byte or control character written by @format.
 * Control characters are spared if they are in @spared, or if that is NULL.
 */
static char *escape(const char *text, const char *spared, const char *format)
{
	const unsigned char *p = (const unsigned char *)text;
	char *copy = malloc(strlen(format) * strlen(text) + 1), *end = copy;

	if (!copy)
		return NULL;
	while (*p) {
		size_t length = sequence_length(p);

		if (length &&
		    (!spared || !is_control(p) || strchr(spared, *p))) {
			end = mempcpy(end, p, length);
			p += length;
		} else {
			end += sprintf(end, format, *p++);
		}
	}
	*end = '\0';
	return copy;
}

char *text_printable(const char *text, bool keep_controls)
{
	return escape(text, keep_controls ? NULL : "", "\\x%02x");
}

void text_write_quoted(FILE *stream, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyz"
				    "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,:/@%";

	/* zsh makes a program's path of =NAME. */
	if (*word && *word != '=' && !word[strspn(word, plain)]) {
		fputs(word, stream);
		return;
	}
	fputc('\'', stream);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", stream);
		else
			fputc(*word, stream);
	}
	fputc('\'', stream);
}

/* Not $'\377', which dash does not know. */
char *text_pasteable(const char *command)
{
	return escape(command, "\n", "'\"$(printf '\\%03o')\"'");
}
