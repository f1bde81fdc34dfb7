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

void line_excerpt(const struct line *line, size_t focus,
		  char text[EXCERPT_TEXT_MAX])
{
	size_t length = line->length, start = 0, end;

	if (length && line->text[length - 1] == '\n')
		length--;
	if (length > EXCERPT_BYTES && focus > EXCERPT_BYTES / 2)
		start = MIN(focus, length) - EXCERPT_BYTES / 2;
	end = MIN(length, start + EXCERPT_BYTES);
	text = stpcpy(text, start ? "..." : "");
	for (size_t i = start; i < end; i++)
		if (line->text[i])
			*text++ = line->text[i];
		else
			text = stpcpy(text, "\\x00");
	stpcpy(text, end < length ? "..." : "");
}
