/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_EH_FRAME_H
#define FPMODE_BINARY_ELF_EH_FRAME_H

#include "binary/elf/functions.h"

/* Append a function for each unwind entry, in the order of linking. */
int eh_frame_read(const struct binary *binary, function_list *functions);

/* The one that holds @address, or -ENOENT; -ENODATA if the file has no index. */
int eh_frame_find(const struct binary *binary, uint64_t address,
		  struct function *function);

#endif
