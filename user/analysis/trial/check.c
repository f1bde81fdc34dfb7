// SPDX-License-Identifier: LGPL-2.1-or-later
/* Has the user's own command judge a run. */
#include "analysis/output/lines.h"
#include "analysis/trial/trial.h"

/* As a shell ends when it cannot execute or find a command. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

int trial_last_words(const struct trial *trial, enum stream stream,
		     char text[LAST_WORDS_MAX])
{
	struct lines lines CLEANUP_LINES = lines_open(trial->output[stream]);
	char plain[LAST_WORDS_MAX];
	struct line line;

	while (lines_next(&lines, &line))
		if (line_plain(&line, plain, sizeof(plain)))
			memcpy(text, plain, sizeof(plain));
	return lines.error;
}

static int read_verdict(const struct trial *check, struct check_result *result,
			struct error *error)
{
	*result = (struct check_result){ .status = check->status };
	for_each_stream(stream)
		trial_last_words(check, stream, result->words);
	if (check->end == TRIAL_EXITED &&
	    check->status != STATUS_NOT_EXECUTABLE &&
	    check->status != STATUS_NOT_FOUND)
		return 0;
	return error_set(error, -EINVAL,
			 "the command of --check gave no verdict (%s%s%s)",
			 trial_end_text(check), *result->words ? ": " : "",
			 result->words);
}

/* It is a trial of its own, so that it too is limited and cleaned up after. */
int trial_check(struct trial *trial, const char *command, double timeout,
		struct error *error)
{
	char status[32], errors[64];
	char *argv[] = { "env", status,		 errors, "sh",
			 "-c",	(char *)command, NULL };
	struct subject subject = { .argv = argv, .timeout = timeout };
	struct trial check CLEANUP(trial_free) = {}, *running = &check;
	int ret;

	snprintf(status, sizeof(status), "FPMODE_STATUS=%d",
		 trial->status +
			 (trial->end == TRIAL_KILLED) * STATUS_SIGNALLED);
	snprintf(errors, sizeof(errors), "FPMODE_STDERR=/proc/%d/fd/%d",
		 getpid(), trial->output[STREAM_ERR]);
	lseek(trial->output[STREAM_OUT], 0, SEEK_SET);
	ret = subject_open(&subject, trial->output[STREAM_OUT], error);
	ret = ret ?: trial_start(&check, &subject, error);
	ret = ret ?: trial_wait(&running, 1, error);
	input_close(&subject.input);
	return ret ?: read_verdict(&check, &trial->check, error);
}
