/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_NOTICE_H
#define FPMODE_SUPERVISOR_NOTICE_H

/* What the supervisor has to tell the user, as data. */
#include <sys/types.h>

enum notice_kind {
	/* A program has started with the mode in force. */
	NOTICE_APPLIED,
	/* For -v: what was done to an object or a process. */
	NOTICE_DETAIL,
	/* For -v too: --hold has undone a change, or will from now on unseen. */
	NOTICE_HELD,
	/* Some of the program runs outside the mode. Given once per text. */
	NOTICE_ESCAPE,
	/* fpmode itself failed; the process is killed if it would go wrong. */
	NOTICE_FAILURE,
	/* A process is dying of a trap that the mode enabled. */
	NOTICE_TRAP,
	/* A line of the listing that FPMODE_DUMP asks for. */
	NOTICE_DUMP,
};

/* What the supervisor has to say. It prints nothing itself. */
struct notice {
	enum notice_kind kind;
	pid_t pid;
	const char *text; /* one line; may hold any bytes from file names */
};

/* Called in the supervisor's process, while the task concerned is stopped. */
typedef void notice_fn(const struct notice *notice, void *context);

#endif
