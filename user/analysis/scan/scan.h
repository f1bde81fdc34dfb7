/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_SCAN_H
#define FPMODE_ANALYSIS_SCAN_SCAN_H

#include "binary/elf/functions.h"
#include "mode/registers.h"

/* Kinds of x86 instruction. Moves and integer vectors are in none. */
enum scan_tally {
	TALLY_X87,
	TALLY_SSE,
	TALLY_AVX,
	TALLY_AVX512,
	TALLY_FMA,
	TALLY_LONG_DOUBLE, /* 80-bit loads and stores */
	TALLY_TO_INTEGER,
	TALLY_COUNT,
};

/* counts.c: add up the instructions in an x86-64 or i386 @binary. */
int counts_add(const struct binary *binary, const function_list *functions,
	       uint64_t counts[TALLY_COUNT]);

/* What a file's constructors do to the mode. */
struct startup {
	struct register_change change; /* empty if they leave it alone */
	bool undecided; /* they set a mode that is known only at run time */
	uint64_t constructor; /* the last that does either */
};

/* startup.c, for x86 and AArch64. -ENODATA if the constructors are hidden. */
int startup_examine(struct startup *startup, const struct binary *binary,
		    const function_list *functions);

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

enum scan_verdict {
	SCAN_CLEAN,
	SCAN_OFFENDS, /* a check has found a file that changes the mode */
	SCAN_INCOMPLETE, /* a file that was asked for by name was not read */
};

struct scan_totals {
	bool check; /* given: whether changing the mode is an offence */
	uint64_t files[SCAN_MISSING + 1]; /* by status */
	uint64_t changing;
	enum scan_verdict verdict;
};

void scan_totals_add(struct scan_totals *totals, const struct scanned *file);

static inline bool scanned_changes_mode(const struct scanned *file)
{
	return !register_change_is_empty(&file->startup.change);
}

#endif
