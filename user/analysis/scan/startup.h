/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_STARTUP_H
#define FPMODE_ANALYSIS_SCAN_STARTUP_H

#include "binary/elf/functions.h"
#include "mode/registers.h"

/* What a file's constructors do to the mode. */
struct startup {
	struct register_change change; /* empty if they leave it alone */
	bool undecided; /* they set a mode that is known only at run time */
	uint64_t constructor; /* the last that does either */
};

/* For x86-64, i386 and AArch64. -ENODATA if the constructors are hidden. */
int startup_examine(struct startup *startup, const struct binary *binary,
		    const function_list *functions);

#endif
