/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Most passes look for instructions, and keep out of the C library. A pass that
 * imitates another platform's library picks whole functions of it instead, when
 * the file is first read. Those are its routines.
 */
#ifndef FPMODE_REWRITE_X86_LIBRARY_H
#define FPMODE_REWRITE_X86_LIBRARY_H

#include "binary/elf/functions.h"
#include "binary/elf/symbols.h"
#include "mode/settings.h"

struct routine {
	const struct pass *pass; /* NULL if none has picked the function */
	const void *row; /* for that pass: what it is to do there */
	uint64_t callee; /* another function that this takes, or zero */
	bool calls_ifunc;
};

/* A file, as such a pass sees it. Its functions have FUNCTION_C_LIBRARY. */
struct library {
	const struct pass *pass; /* that is picking */
	const struct arithmetic *arithmetic;
	const struct binary *binary;
	const function_list *functions;
	bool is_static; /* a program that holds its C library */
	unsigned int release; /* if it holds the C library: glibc_release() */
	bool has_checked_maths; /* it holds libm, and glibc_is_checked() */

	/* For passes/libc/routine.c. */
	struct routine *routines; /* NULL, or one for each function */
	symbol_list symbols; /* the C library's, by name, once they are needed */
	bool has_read_symbols;
	int error;
};

#endif
