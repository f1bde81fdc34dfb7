/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_IMPORTS_H
#define FPMODE_BINARY_ELF_IMPORTS_H

#include "binary/elf/binary.h"

/* The slot that the x86-64 linker's stub at @address jumps through, or zero. */
uint64_t import_slot(const struct binary *binary, uint64_t address);

/* The function of another file whose address is put in @slot, or NULL. */
const char *import_name(const struct binary *binary, uint64_t slot);

#endif
