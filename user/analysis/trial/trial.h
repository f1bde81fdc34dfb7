/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_TRIAL_H
#define FPMODE_ANALYSIS_TRIAL_TRIAL_H

#include "analysis/bisect/site_log.h"
#include "analysis/output/runners.h"
#include "control/launch.h"

#define TRIALS_AT_ONCE_MAX 64

enum stream {
	STREAM_OUT,
	STREAM_ERR,
	STREAM_COUNT,
	STREAM_FILES = STREAM_COUNT, /* the first of those in files.h */
	STREAMS_MAX = STREAM_FILES + 16,
};

#define for_each_stream(s) for (enum stream s = 0; s < STREAM_COUNT; s++)

/* Those two, and the files. */
#define for_each_output(s, trial) \
	for (enum stream s = 0;   \
	     s < STREAM_FILES + (unsigned int)(trial)->file_count; s++)

/* input.c: standard input that can be given to any number of runs. */
struct replayed_input {
	int source; /* negative for no input */
	off_t start; /* in @source, if that is a file */
	int spool; /* otherwise, what any run has taken from it so far */
};

int input_open(struct replayed_input *input, int source, struct error *error);
void input_close(struct replayed_input *input);

/* What every run of one program shares. The caller gives the first three. */
struct subject {
	char *const *argv;
	enum backend backend;
	double timeout; /* seconds; zero for none */
	uint64_t output_limit; /* bytes a stream */
	struct replayed_input input;
};

/*
 * Every run will read the same bytes from @input_fd, which is read only as far
 * as some run does; nothing, if it is a terminal or negative.
 */
int subject_open(struct subject *subject, int input_fd, struct error *error);

enum trial_end {
	TRIAL_EXITED,
	TRIAL_KILLED,
	TRIAL_TIMED_OUT,
	TRIAL_FLOODED, /* it passed the output limit */
	/* These two say nothing about the program; see trial.failure. */
	TRIAL_REFUSED, /* this machine or PROG cannot take the mode */
	TRIAL_FAILED, /* fpmode failed, or the mode never came into force */
};

#define LAST_WORDS_MAX 200

/* What the command of --check made of a run. */
struct check_result {
	int status;
	char words[LAST_WORDS_MAX]; /* the last line that it printed */
};

/* One run. Fill in the first group of fields and zero the rest. */
struct trial {
	const struct mode *mode; /* NULL for a native run */
	const site_list *only; /* sorted; NULL rewrites every site */
	struct witness_log *witness; /* to be filled in; or NULL */
	bool list_sites;
	bool is_local; /* as in struct launch; @only implies it */
	/* Do all that the mode does but change the arithmetic. */
	bool placebo;

	bool started;
	bool rewrites; /* the mode has arithmetic settings */
	bool sets_registers; /* to other than their defaults */
	bool changed_program; /* code outside the C library was rewritten */
	bool changed_libc; /* or its maths, or its view of the processor */
	bool overruled; /* --hold may have undone what the program set */
	uint8_t file_count; /* among its streams */
	bool was_suspended; /* by Ctrl-Z, which disturbs any timing */
	uint32_t guesses; /* BIT(enum guess): made at any of the sites */
	enum trial_end end;
	int status; /* the exit status, or the signal */
	struct error failure; /* why it is no result */
	text_list escapes; /* what ran outside the mode */
	int output[STREAMS_MAX]; /* nameless temporary files */
	uint8_t number_size[STREAMS_MAX]; /* as in struct written_file */
	struct check_result check; /* from baseline_finish() */
	struct test_log tests; /* likewise; it goes with the output */
	double wall; /* seconds until PROG ended, less those suspended */
	double cpu; /* of PROG and the children that it waited for */
	site_list sites; /* those rewritten, if they are listed; sorted */
	site_objects objects;
	struct monitor *monitor; /* while it runs */
};

/*
 * Start the program. It runs to its end, or to a limit, and then whatever it has
 * left behind is killed. That also happens if this process is interrupted or
 * killed. These two fail only if PROG cannot be executed, or memory, processes
 * or disk space run out. In any case the caller frees the trial.
 */
int trial_start(struct trial *trial, const struct subject *subject,
		struct error *error);

/* Finish one of @trials, which are all running, and give its index. */
int trial_wait(struct trial *const *trials, size_t count, struct error *error);

/* check.c: give the run's output to the shell's @command, and keep the result. */
int trial_check(struct trial *trial, const char *command, double timeout,
		struct error *error);

/* The last line of @stream that is not blank. If there is none, @text stays. */
int trial_last_words(const struct trial *trial, enum stream stream,
		     char text[LAST_WORDS_MAX]);

/* Give back the disk space, and keep the other results. */
void trial_drop_output(struct trial *trial);

/* Ends the run if it is still going, and zeroes @trial. */
void trial_free(struct trial *trial);

/* Whether the run tells anything about the program. */
static inline bool trial_is_result(const struct trial *trial)
{
	return trial->end < TRIAL_REFUSED;
}

static inline bool trial_reached_no_code(const struct trial *trial)
{
	return trial->rewrites && !trial->changed_program &&
	       !trial->changed_libc;
}

/* Whether it was cut short, so that the length of its output means nothing. */
static inline bool trial_was_stopped(const struct trial *trial)
{
	return trial->end == TRIAL_TIMED_OUT || trial->end == TRIAL_FLOODED;
}

static inline bool trial_ends_alike(const struct trial *a,
				    const struct trial *b)
{
	return a->end == b->end && a->status == b->status;
}

#define TRIAL_END_TEXT_MAX 48

/* "exit 0", "killed by SIGFPE", "timed out". Returns @text. */
const char *trial_end_format(const struct trial *trial,
			     char text[TRIAL_END_TEXT_MAX]);

/* The same in a buffer that lasts to the end of the block. */
#define trial_end_text(trial) \
	trial_end_format(trial, (char[TRIAL_END_TEXT_MAX]){})

/* clock_seconds(), less the time for which Ctrl-Z has suspended the runs. */
double running_seconds(void);

/* The bytes in the longest of its streams. */
uint64_t trial_output_size(const struct trial *trial);

/* Scale the output limit, and the time-out if there is none, from a run. */
void subject_limit(struct subject *subject, const struct trial *native);

#endif
