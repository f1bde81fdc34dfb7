/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_EXPERIMENT_H
#define FPMODE_CLI_EXPERIMENT_H

#include "analysis/trial/weigh.h"
#include "cli/print/output.h"
#include "cli/command.h"

/* The program that is being tried, and the options about it. */
extern struct baseline experiment;
/* As typed, for suggested commands. */
extern const char *experiment_timeout, *experiment_tolerance;
void experiment_ignore(const char *pattern);
void experiment_add_file(const char *argument);

/* clang-format off */
#define OPTION_EXPECT \
	{ "expect", 'e', "FILE", "the output to reproduce, or a part of it", \
	  .text = &experiment.report }

#define OPTION_CHECK \
	{ "check", 0, "COMMAND", "judge each run's output by its exit status", \
	  .text = &experiment.check }

#define OPTION_FILE \
	{ "file", 0, "PATH[:f32|:f64]", "a file that counts as output too", \
	  .take = experiment_add_file }

#define OPTIONS_EXPERIMENT \
	OPTION_FILE, \
	{ "tolerance", 0, "X", "relative differences up to X do not count", \
	  .text = &experiment_tolerance }, \
	OPTIONS_RUNS

#define OPTIONS_RUNS \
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

/* "stdout", "stderr" or "file"; and the path of the last, or null. */
json_t *json_stream(enum stream stream);
json_t *json_file(enum stream stream);

/* Null if there is no difference. */
json_t *json_difference(const struct difference *difference);

/* Unless there are none: "2 tests VERB REST:", and their names. */
void print_tests(const text_list *names, const char *verb, const char *rest);

/* guesses.c: a caveat for each guess that @finding, a sentence's subject, needs. */
void caveat_guesses(const struct weighing *weighing, const char *finding);
/* The same for a choice that @mode, which gives the report, has made itself. */
void caveat_choice(const struct mode *mode);
json_t *json_guesses(const struct weighing *weighing);

/* Keep the caveats on the native runs, and on how a run matches the report. */
void caveat_repeatability(void);
void caveat_match(const struct match *match);

/* After print_caveats(), which is to end with those on the native runs. */
void print_variation(void);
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
