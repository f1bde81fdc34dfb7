/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_LOADER_H
#define FPMODE_BINARY_ELF_LOADER_H

#include "binary/elf/binary.h"

/* What a dynamic loader offers to debuggers. Zero for what a file lacks. */
struct loader {
	uint64_t hook; /* called before and after a change of libraries */
	uint64_t r_debug; /* its list of objects, and the state of a change */
};

struct loader loader_find(const struct binary *binary);

#endif
