/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_LINES_H
#define FPMODE_ANALYSIS_OUTPUT_LINES_H

#include <string.h>
#include <sys/types.h>

#include "base/util.h"

/* A longer line comes in pieces, so that memory use is fixed. */
#define LINE_PIECE_MAX (1 << 20)

struct line {
	const char *text; /* with its newline; not terminated */
	size_t length;
	uint64_t number; /* from 1; the pieces of a line share theirs */
	off_t offset;
};

static inline bool line_equal(const struct line *a, const struct line *b)
{
	return a->length == b->length &&
	       (a->text && b->text ? !memcmp(a->text, b->text, a->length) :
				     a->text == b->text);
}

/* Reads a file without moving its offset. */
struct lines {
	char *buffer; /* first, for CLEANUP_LINES */
	int fd;
	int error; /* why reading ended early */
	size_t start;
	size_t end;
	off_t offset; /* of buffer[end] */
	uint64_t complete; /* lines so far */
};

/* struct lines lines CLEANUP_LINES = lines_open(fd); */
struct lines lines_open(int fd);
#define CLEANUP_LINES CLEANUP_FREE

/* The text lasts until the next call. At the end it is NULL. */
bool lines_next(struct lines *lines, struct line *line);

/* The length of the terminal's code at @p, such as one for a colour; or zero. */
size_t escape_length(const char *p, const char *end);

/*
 * Copy as much as fits, without such codes and the blanks at its end, and
 * terminate it. Gives the length.
 */
size_t line_plain(const struct line *line, char *text, size_t size);

/* A NUL is shown in four bytes, and there may be dots at both ends. */
#define EXCERPT_BYTES 200

/* A copy of a line for people to read, without colours and its newline. */
struct excerpt {
	char text[4 * EXCERPT_BYTES + 7];
	size_t focus; /* the offset in it of what matters */
};

/* A long line is shortened around the offset @focus. */
void line_excerpt(const struct line *line, size_t focus,
		  struct excerpt *excerpt);

#endif
