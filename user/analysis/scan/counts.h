/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_COUNTS_H
#define FPMODE_ANALYSIS_SCAN_COUNTS_H

#include "binary/elf/functions.h"

/* Kinds of x86 instruction. Moves and integer vectors are in none. */
enum scan_tally {
	TALLY_X87,
	TALLY_SSE,
	TALLY_AVX,
	TALLY_AVX512,
	TALLY_FMA,
	TALLY_LONG_DOUBLE, /* 80-bit loads and stores */
	TALLY_TO_INTEGER,
	TALLY_COUNT,
};

/* Remembers what it has decoded, so use one for many files. free() it. */
struct count_cache;

struct count_cache *count_cache_create(void);

/* Add up the instructions in an x86-64 or i386 @binary. */
void counts_add(struct count_cache *cache, const struct binary *binary,
		const function_list *functions, uint64_t counts[TALLY_COUNT]);

#endif
