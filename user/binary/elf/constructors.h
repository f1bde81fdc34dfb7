/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_CONSTRUCTORS_H
#define FPMODE_BINARY_ELF_CONSTRUCTORS_H

#include "binary/elf/binary.h"

/* The last entry of .init_array. Both fields are zero if there is none. */
struct constructor {
	uint64_t slot; /* where the pointer to it is */
	uint64_t address; /* what that will point to after relocation */
};

struct constructor last_constructor(const struct binary *binary);

#endif
