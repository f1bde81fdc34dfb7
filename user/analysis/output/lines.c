// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads a run's output line by line, in a fixed amount of memory. */

#include "analysis/output/lines.h"
#include "base/error.h"
#include "base/util.h"

#define READ_BYTES 65536

struct lines lines_open(int fd)
{
	char *buffer = malloc(LINE_PIECE_MAX);

	return (struct lines){ .fd = fd,
			       .buffer = buffer,
			       .error = buffer ? 0 : -ENOMEM };
}

static bool refill(struct lines *lines)
{
	ssize_t count;

	lines->end -= lines->start;
	if (lines->start)
		memmove(lines->buffer, lines->buffer + lines->start,
			lines->end);
	lines->start = 0;
	count = pread(lines->fd, lines->buffer + lines->end,
		      MIN(READ_BYTES, LINE_PIECE_MAX - lines->end),
		      lines->offset);
	if (count < 0)
		lines->error = last_error();
	if (count <= 0)
		return false;
	lines->end += count;
	lines->offset += count;
	return true;
}

bool lines_next(struct lines *lines, struct line *line)
{
	const char *newline;
	size_t searched = 0;

	*line = (struct line){ .number = lines->complete + 1 };
	if (lines->error)
		return false;
	do {
		newline = memchr(lines->buffer + lines->start + searched, '\n',
				 lines->end - lines->start - searched);
		searched = lines->end - lines->start;
	} while (!newline && refill(lines));
	if (!searched)
		return false;
	line->text = lines->buffer + lines->start;
	line->length = newline ? (size_t)(newline + 1 - line->text) : searched;
	line->offset = lines->offset - (off_t)searched;
	lines->start += line->length;
	lines->complete += !!newline;
	return true;
}

/* As in ECMA-48: ESC [ and parameters, or the choice of a character set. */
size_t escape_length(const char *p, const char *end)
{
	const char *next = p + 2;

	if (end - p < 2 || *p != '\033' || (p[1] != '[' && p[1] != '('))
		return 0;
	while (next < end && *next >= ' ' && *next++ < '@')
		;
	return next - p;
}

size_t line_plain(const struct line *line, char *text, size_t size)
{
	const char *p = line->text, *end = p + line->length;
	size_t length = 0, code;

	while (p < end && length + 1 < size) {
		code = *p == '\033' ? escape_length(p, end) : 0;
		if (!code)
			text[length++] = *p;
		p += code ?: 1;
	}
	while (length && strchr(" \t\r\n", text[length - 1]))
		length--;
	text[length] = '\0';
	return length;
}

void line_excerpt(const struct line *line, size_t focus,
		  struct excerpt *excerpt)
{
	const char *p = line->text, *end = p + line->length, *start = p;
	char *text = excerpt->text;
	size_t count = 0, code;

	if (end > p && end[-1] == '\n')
		end--;
	if (end - p > EXCERPT_BYTES && focus > EXCERPT_BYTES / 2)
		start = MIN(p + focus, end) - EXCERPT_BYTES / 2;
	text = stpcpy(text, start > p ? "..." : "");
	excerpt->focus = 0;
	for (; p < end && count < EXCERPT_BYTES; p += code ?: 1) {
		code = escape_length(p, end);
		if (code || p < start)
			continue;
		if (p <= line->text + focus)
			excerpt->focus = text - excerpt->text;
		text = *p ? mempcpy(text, p, 1) : stpcpy(text, "\\x00");
		count++;
	}
	stpcpy(text, p < end ? "..." : "");
}
