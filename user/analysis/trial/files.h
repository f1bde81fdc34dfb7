/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_FILES_H
#define FPMODE_ANALYSIS_TRIAL_FILES_H

#include <sys/stat.h>

#include "analysis/trial/trial.h"

/* A file that the program writes, and that counts as its output. */
struct written_file {
	char *path;
	unsigned int number_size; /* 4 or 8 if it holds raw numbers, or zero */
	struct stat before; /* the latest run; zero if it did not exist */
	bool was_written; /* by that run */
};

struct written_files {
	ARRAY(struct written_file) list;
	unsigned int stdout_number_size;
};

/* As --file takes it: PATH, PATH:f32 or PATH:f64, where "-" is standard output. */
int files_add(struct written_files *files, const char *argument,
	      struct error *error);
void files_free(struct written_files *files);

/* Just before a run. Runs that have files must not overlap. */
void files_prepare(struct written_files *files);

/*
 * After it: copy each file to a stream of @trial, from STREAM_FILES on. That is
 * empty if the run did not write the file. Raw numbers become a line each.
 */
int files_collect(struct written_files *files, struct trial *trial,
		  struct error *error);

/* Fail if the latest run, which should have, did not write them all. */
int files_check(const struct written_files *files, const char *program,
		const struct trial *trial, struct error *error);

/* "standard error", or a file's path. */
const char *files_stream_name(const struct written_files *files,
			      enum stream stream);

#endif
