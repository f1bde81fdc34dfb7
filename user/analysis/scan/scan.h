/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_SCAN_H
#define FPMODE_ANALYSIS_SCAN_SCAN_H

#include "analysis/scan/counts.h"
#include "analysis/scan/startup.h"

enum scan_status {
	SCAN_DONE,
	SCAN_NOT_BINARY, /* no ELF executable or library */
	SCAN_FOREIGN, /* for another architecture */
	SCAN_UNREADABLE, /* or damaged */
	SCAN_MISSING,
};

struct scanned {
	const char *path;
	bool named; /* by the caller, and not found in a folder */
	enum scan_status status;
	struct error reason; /* unless it is done; with the path */
	uint64_t size;
	const char *machine; /* "x86-64", "i386" or "aarch64" */
	enum architecture arch;
	bool counted;
	uint64_t counts[TALLY_COUNT];
	struct startup startup;
};

typedef void scanned_fn(const struct scanned *file, void *context);

/*
 * Report on each of @paths, which end with NULL, and on every file below those
 * that are folders. Symbolic links in a folder are not followed.
 */
int scan(char *const *paths, bool count, scanned_fn *report, void *context);

#endif
