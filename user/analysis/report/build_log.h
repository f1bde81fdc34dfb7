/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_REPORT_BUILD_LOG_H
#define FPMODE_ANALYSIS_REPORT_BUILD_LOG_H

#include "analysis/report/expect.h"

/* A report, read as a log in which tests fail. Start with all zeroes. */
struct build_log {
	struct test_log tests;
	ARRAY(uint64_t) numbers; /* hashes of its long ones; sorted */
	size_t native_others; /* tests that fail natively, and not in it */
	test_change_pool changes; /* that matches point to */
};

/* Read it, or read it again, beside what the @native run says of its tests. */
int build_log_read(struct build_log *log, int fd, const struct noise *noise,
		   const struct test_log *native);
void build_log_free(struct build_log *log);

/* If tests fail in the log, they decide on a @run whose text does not match. */
int build_log_match(struct build_log *log, const struct trial *run,
		    struct match *match);

#endif
