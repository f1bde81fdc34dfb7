/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_LINKS_H
#define FPMODE_ANALYSIS_SCAN_LINKS_H

#include "binary/elf/binary.h"

/* The functions of <fenv.h> that matter. */
enum import {
	IMPORT_NONE,
	IMPORT_GET_ROUND,
	IMPORT_RESTORE,
	IMPORT_SET_ROUND,
	IMPORT_ENABLE_TRAPS,
};

/* A slot that is filled with an address. */
struct slot_link {
	uint64_t slot;
	uint64_t target; /* zero if it is in another file */
	enum import import;
};

struct links {
	uint64_t table; /* the global offset table */
	ARRAY(uint64_t) constructors;
	ARRAY(struct slot_link) slots; /* sorted */
};

/* -ENODATA if nothing tells where the constructors are. */
int links_read(struct links *links, const struct binary *binary);
void links_free(struct links *links);

/* All zeroes if nothing is known of @slot. */
struct slot_link links_follow(const struct links *links, uint64_t slot);

#endif
