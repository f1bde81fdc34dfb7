/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_LINES_H
#define FPMODE_ANALYSIS_OUTPUT_LINES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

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
	return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

/* Reads a file without moving its offset. */
struct lines {
	int fd;
	int error; /* why reading ended early */
	char *buffer;
	size_t start;
	size_t end;
	off_t offset; /* of buffer[end] */
	uint64_t complete; /* lines so far */
};

void lines_open(struct lines *lines, int fd);

/* The text lasts until the next call. At the end it is NULL. */
bool lines_next(struct lines *lines, struct line *line);

/* These give lines->error. */
int lines_close(struct lines *lines);
int lines_close_both(struct lines lines[2]);

/* A NUL is shown in four bytes, and there may be dots at both ends. */
#define EXCERPT_BYTES 200
#define EXCERPT_TEXT_MAX (4 * EXCERPT_BYTES + 7)

/* A copy for people to read: shortened around @focus, without its newline. */
void line_excerpt(const struct line *line, size_t focus,
		  char text[EXCERPT_TEXT_MAX]);

#endif
