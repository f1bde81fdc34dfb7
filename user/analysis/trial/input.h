/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_TRIAL_INPUT_H
#define FPMODE_ANALYSIS_TRIAL_INPUT_H

#include <poll.h>
#include <sys/types.h>

#include "base/error.h"

/* Standard input that can be given to any number of runs. */
struct replayed_input {
	int source; /* negative for no input */
	off_t start; /* in @source, if that is a file */
	int spool; /* otherwise, what any run has taken from it so far */
};

int input_open(struct replayed_input *input, int source, struct error *error);
void input_close(struct replayed_input *input);

/* One run's progress through the input. */
struct feed {
	const struct replayed_input *input;
	int pipe; /* negative once there is nothing to do */
	off_t offset;
};

/* Returns the descriptor that the run is to read. */
int feed_start(struct feed *feed, const struct replayed_input *input);

/*
 * Pass on what can be without blocking, and say in @wait what to wait for. If
 * that is the source, another run may take the bytes first: so look again soon.
 */
int feed_advance(struct feed *feed, struct pollfd *wait);

#endif
