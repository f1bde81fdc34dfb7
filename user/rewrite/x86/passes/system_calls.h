/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_SYSTEM_CALLS_H
#define FPMODE_REWRITE_X86_PASSES_SYSTEM_CALLS_H

#include "rewrite/x86/pass.h"

/* x86-64's numbers, whatever the host is. */
enum signal_call {
	CALL_SIGACTION = 13,
	CALL_SIGPROCMASK = 14,
	CALL_PRCTL = 157,
	CALL_SECCOMP = 317,
};

/*
 * It changes no arithmetic, so it reaches every function whatever --only and
 * --skip say. It must be the last pass.
 */
extern const struct pass signal_calls_pass;

#endif
