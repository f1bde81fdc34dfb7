/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Telling whether a file has changed. */
#ifndef FPMODE_BASE_FILE_H
#define FPMODE_BASE_FILE_H

#include <stdbool.h>
#include <sys/stat.h>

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
