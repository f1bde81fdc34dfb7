/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_SNAPSHOT_H
#define FPMODE_BINARY_ELF_SNAPSHOT_H

#include "binary/elf/functions.h"

/* x86-64 code that is in no file. It is linked at @start. */
struct snapshot {
	const uint8_t *code;
	size_t size;
	uint64_t start;
	function_list functions; /* may be empty */
};

/* The descriptor of a nameless ELF file that holds it, or a negative errno. */
int snapshot_write(const struct snapshot *snapshot);

#endif
