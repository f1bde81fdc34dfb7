/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_EXPERIMENT_H
#define FPMODE_CLI_EXPERIMENT_H

#include "analysis/trial/baseline.h"
#include "cli/command.h"
#include "cli/print/difference.h"

enum {
	KEY_IGNORE = KEY_LONG_ONLY,
	KEY_TIMEOUT,
	KEY_EXPERIMENT_END,
};

/* clang-format off */
#define OPTION_EXPECT \
	{ "expect", 'e', "FILE", "the output to reproduce, or a part of it" }

#define OPTIONS_EXPERIMENT \
	{ "ignore", KEY_IGNORE, "REGEX", \
	  "leave out the lines that match; may be repeated" }, \
	{ "timeout", KEY_TIMEOUT, "SECONDS", \
	  "for each run; by default scaled from the first" }, \
	OPTION_JSON
/* clang-format on */

/* Take OPTION_EXPECT, or one of OPTIONS_EXPERIMENT. */
void experiment_option(struct baseline *baseline, int key, const char *value);

/* Open the baseline, once all options have been taken. */
void experiment_prepare(struct baseline *baseline, struct arguments *args);

/* That, and run the program natively. */
void experiment_begin(struct baseline *baseline, struct arguments *args);

/* Clear the line of progress; then die if @ret is an error. */
void experiment_check(const struct baseline *baseline, int ret);

/* Say what varied between the native runs, if anything did. */
void print_repeatability(const struct baseline *baseline);
json_t *json_repeatability(const struct baseline *baseline);

/*
 * "fpmode COMMAND OPTIONS PROG ...", for a shell; with the experiment's own
 * options for bisect. The caller frees it.
 */
char *experiment_command(const struct baseline *baseline, const char *command,
			 const char *options);

/* How the run that is called @name misses the report. */
void print_miss(const struct difference *difference, const char *name);

/* Say what has to be added to those commands, if anything does. */
void print_command_notes(const struct baseline *baseline, bool has_bisect);

/* Print @command, indented, and free it. */
void print_command(char *command);

#endif
