/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_SOURCE_FILE_H
#define FPMODE_BINARY_SOURCE_SOURCE_FILE_H

#include <stdbool.h>

/* @file as compiled in @folder, which may be NULL; without "." and "..". */
char *source_path(const char *folder, const char *file);

/* Whether that is the file meant by @wanted, itself from source_path(). */
bool source_path_is(const char *folder, const char *file, const char *wanted);

#endif
