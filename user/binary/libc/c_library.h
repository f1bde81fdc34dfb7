/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LIBC_C_LIBRARY_H
#define FPMODE_BINARY_LIBC_C_LIBRARY_H

#include "binary/elf/functions.h"
#include "binary/elf/symbols.h"

/* Is the whole file the C library, its maths or its dynamic loader? */
bool is_c_library(const struct binary *binary);

/* Whether it is one of libmvec's resolvers, whatever file it is in. */
bool is_vector_maths(const struct symbol *symbol);

/* Can c_library_mark() leave any function FUNCTION_UNTOLD? This is quick. */
bool c_library_may_be_untold(const struct binary *binary);

/*
 * Set FUNCTION_C_LIBRARY on every function of such a file, and on those that a
 * static x86-64 program took from libc.a and libm.a, stripped or not. It
 * may split a function that is FUNCTION_UNLISTED.
 */
int c_library_mark(const struct binary *binary, function_list *functions);

#endif
