/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_BUILD_LOG_H
#define FPMODE_ANALYSIS_REPORT_BUILD_LOG_H

#include "analysis/report/expect.h"

/* A report, read as a log in which tests fail. Start with all zeroes. */
struct build_log {
	struct test_log tests;
	ARRAY(uint64_t) numbers; /* hashes of its long ones; sorted */
	test_change_pool changes; /* that matches point to */
};

/* Read it, or read it again. The program itself is known to use @runners. */
int build_log_read(struct build_log *log, int fd, const struct noise *noise,
		   uint32_t runners);
void build_log_free(struct build_log *log);

/* If tests fail in the log, they decide on a @run whose text does not match. */
int build_log_match(struct build_log *log, const struct trial *run,
		    struct match *match);

#endif
