/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_PASTE_H
#define FPMODE_ANALYSIS_REPORT_PASTE_H

#include "analysis/output/noise.h"

/* Copy @path, or standard input for "-", to a temporary file, as UTF-8. */
int paste_load(const char *path, struct error *error);

/*
 * The next line that says something, without the marks of quoting. Both sides
 * are read through this, so a program that prints such marks still matches.
 */
bool paste_next_line(const struct noise *noise, struct lines *lines,
		     struct line *line);

/* Equal for lines that differ only in blanks, spelling and noise. */
uint64_t paste_hash(const struct noise *noise, const struct line *line);

#endif
