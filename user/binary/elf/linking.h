/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a file and the dynamic loader tell each other. */
#ifndef FPMODE_BINARY_ELF_LINKING_H
#define FPMODE_BINARY_ELF_LINKING_H

#include "binary/elf/binary.h"

/* What a dynamic loader offers to debuggers. Zero for what a file lacks. */
struct loader {
	uint64_t hook; /* called before and after a change of libraries */
	uint64_t r_debug; /* its list of objects, and the state of a change */
};

struct loader loader_find(const struct binary *binary);

/* The slot that the x86-64 linker's stub at @address jumps through, or zero. */
uint64_t import_slot(const struct binary *binary, uint64_t address);

/* The function of another file whose address is put in @slot, or NULL. */
const char *import_name(const struct binary *binary, uint64_t slot);

typedef ARRAY(uint64_t) import_list; /* sorted */

/* The slots of the functions whose names are @wanted, and the stubs for those. */
int imports_find(const struct binary *binary, bool (*wanted)(const char *name),
		 import_list *imports);
bool imports_hold(const import_list *imports, uint64_t address);

/* Does @address lie among the linker's stubs? */
bool is_in_stubs(const struct binary *binary, uint64_t address);

/* The last entry of .init_array. Both fields are zero if there is none. */
struct constructor {
	uint64_t slot; /* where the pointer to it is */
	uint64_t address; /* what that will point to after relocation */
};

struct constructor last_constructor(const struct binary *binary);

#endif
