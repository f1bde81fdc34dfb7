/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a file, and telling whether it has changed. */
#ifndef FPMODE_BASE_FILE_H
#define FPMODE_BASE_FILE_H

#include <stdio.h>
#include <sys/stat.h>

#include "base/util.h"

struct line_reader {
	FILE *file;
	char *line;
	size_t size;
};

static inline void line_reader_close(struct line_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
}

/* @reader.line ends with @end. A file that cannot be opened only sets errno. */
#define for_each_line(reader, path, end)                                    \
	for (struct line_reader reader CLEANUP(                             \
		     line_reader_close) = { .file = fopen(path, "re") };    \
	     (reader).file && getdelim(&(reader).line, &(reader).size, end, \
				       (reader).file) > 0;)

/*
 * Whether two looks have found the same file, with the same contents. The time
 * of modification would not do: cp -p puts it back.
 */
static inline bool file_is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
	       a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

#endif
