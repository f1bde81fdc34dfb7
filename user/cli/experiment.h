/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_EXPERIMENT_H
#define FPMODE_CLI_EXPERIMENT_H

#include "analysis/trial/baseline.h"
#include "cli/print/output.h"
#include "cli/command.h"

/* The program that is being tried, and the options about it. */
extern struct baseline experiment;
extern const char *experiment_timeout; /* as typed, for suggested commands */
void experiment_ignore(const char *pattern);

/* clang-format off */
#define OPTION_EXPECT \
	{ "expect", 'e', "FILE", "the output to reproduce, or a part of it", \
	  .text = &experiment.report }

#define OPTIONS_EXPERIMENT \
	{ "ignore", 0, "REGEX", \
	  "leave out the lines that match; may be repeated", \
	  .take = experiment_ignore }, \
	{ "timeout", 0, "SECONDS", \
	  "for each run; by default scaled from the first", \
	  .text = &experiment_timeout }, \
	OPTION_JSON
/* clang-format on */

/* Open the baseline. */
void experiment_prepare(struct arguments *args);

/* That, and run the program natively. */
void experiment_begin(struct arguments *args);

/* Clear the line of progress; then die if @ret is an error. */
void experiment_check(int ret);

/* difference.c: to standard output, indented, with the sides so named. */
void print_difference(const struct difference *difference, const char *first,
		      const char *second);

/* Null if there is no difference. */
json_t *json_difference(const struct difference *difference);

/* Say what varied between the native runs, if anything did. */
void print_repeatability(void);
json_t *json_repeatability(void);

/*
 * "fpmode COMMAND OPTIONS PROG ...", for a shell; with the experiment's own
 * options for bisect. The caller frees it.
 */
char *experiment_command(const char *command, const char *options);

/* How the run that is called @name misses the report. */
void print_miss(const struct difference *difference, const char *name);

/* Say what has to be added to those commands, if anything does. */
void print_command_notes(bool has_bisect);

/* Print @command, indented, and free it. */
void print_command(char *command);

#endif
