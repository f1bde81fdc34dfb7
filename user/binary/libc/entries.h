/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LIBC_ENTRIES_H
#define FPMODE_BINARY_LIBC_ENTRIES_H

#include "binary/elf/functions.h"

enum libc_function {
	LIBC_DLOPEN,
	LIBC_DLMOPEN,
	LIBC_EXECVE,
	LIBC_MPROTECT,
	LIBC_MUNMAP,
	LIBC_REGISTER_FRAME, /* in libgcc */
	LIBC_SIGACTION,
	LIBC_FUNCTIONS
};

/* Zero for each that @binary lacks. */
void libc_find_functions(const struct binary *binary,
			 uint64_t addresses[LIBC_FUNCTIONS]);

/* What dlopen() calls, in a static x86 program without symbols; or zero. */
uint64_t libc_find_unnamed_dlopen(struct function_finder *finder);

bool is_libc(const struct binary *binary);
bool is_libm(const struct binary *binary);
bool is_libmvec(const struct binary *binary);
bool is_dynamic_loader(const struct binary *binary);

#endif
