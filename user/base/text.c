// SPDX-License-Identifier: LGPL-2.1-or-later
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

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

static bool is_control(const unsigned char *p)
{
	return p[0] < 0x20 || p[0] == 0x7f || (p[0] == 0xc2 && p[1] < 0xa0);
}

char *text_printable(const char *text, bool keep_controls)
{
	const unsigned char *p = (const unsigned char *)text;
	char *copy = malloc(4 * strlen(text) + 1), *end = copy;

	if (!copy)
		return NULL;
	while (*p) {
		size_t length = sequence_length(p);

		if (length && (keep_controls || !is_control(p))) {
			end = mempcpy(end, p, length);
			p += length;
		} else {
			end += sprintf(end, "\\x%02x", *p++);
		}
	}
	*end = '\0';
	return copy;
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
	const unsigned char *p = (const unsigned char *)command;
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return NULL;
	while (*p) {
		size_t length = sequence_length(p);

		if (length && (*p == '\n' || !is_control(p))) {
			fwrite(p, 1, length, stream);
			p += length;
		} else {
			fprintf(stream, "'\"$(printf '\\%03o')\"'", *p++);
		}
	}
	if (fclose(stream)) {
		free(text);
		return NULL;
	}
	return text;
}
