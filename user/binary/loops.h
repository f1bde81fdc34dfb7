/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LOOPS_H
#define FPMODE_BINARY_LOOPS_H

#include "binary/elf/functions.h"

/*
 * Fill @exits with where the loops around @address may be left, innermost first,
 * and give their number. -ENOENT unless decoding a known function from its start
 * arrives at @address.
 */
int loops_find_exits(struct function_finder *finder, uint64_t address,
		     uint64_t *exits, int room);

#endif
