/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_FORTRAN_H
#define FPMODE_BINARY_SOURCE_FORTRAN_H

#include "binary/source/source.h"

/* The products of a statement that are terms of a sum, or are assigned. */
struct fortran_products {
	unsigned int bare; /* a*b + c */
	unsigned int enclosed; /* (a*b) + c */
};

struct fortran_products fortran_count_products(const char *statement);

/*
 * The same for the statement at @address. False if its source file cannot be read,
 * or is newer than the binary.
 */
bool fortran_read_products(struct source *source, uint64_t address,
			   struct fortran_products *products);

#endif
