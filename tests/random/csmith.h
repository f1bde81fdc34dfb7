/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_RANDOM_CSMITH_H
#define FPMODE_TESTS_RANDOM_CSMITH_H

/*
 * Csmith's programs include this in place of its own header. Its checksum is
 * quick, so that signals land in the program, and is blind to a NaN's sign.
 */
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#include "storm.h"

static double wide = 0.3;
static float narrow = 0.6f;
static uint64_t tally, steps;

/*
 * Csmith's own arithmetic seldom rounds. So each of its checked operations also
 * takes a step of a chaotic map, which lets no wrong bit die away.
 */
static inline __attribute__((always_inline)) void stir(int kind)
{
	if (kind % 3)
		wide = 3.9 * wide * (1 - wide);
	else
		narrow = 3.8f * (narrow - narrow * narrow);
	if (kind % 5 == 0)
		tally += (int)(wide / narrow * 1000);
	else if (kind % 7 == 0 && wide > narrow)
		wide = (wide + narrow) / 2;
}

/* What safe_math.h leaves to its includer. */
#ifdef INTEGERS_ONLY
#define LOG_EXEC steps++;
#else
#define LOG_EXEC steps++, stir(__LINE__);
#endif
#define LOG_INDEX
#define STATIC static
#define UNDEFINED(value) (value)
#define FUNC_NAME(name) (safe_##name)
#include <csmith/safe_math.h>

#define main random_main
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(crc, verbose)                          \
	(checksum_add_number(wide), checksum_add_number(narrow), \
	 checksum_add(tally), note_steps(steps))
#define transparent_crc(value, name, verbose) checksum_add(value)
#define transparent_crc_bytes(address, size, name, verbose) \
	checksum_add_number(*(address))

/* Csmith knows only float. */
#ifdef DOUBLES
#define float double
#define safe_add_func_float_f_f safe_add_func_double_f_f
#define safe_sub_func_float_f_f safe_sub_func_double_f_f
#define safe_mul_func_float_f_f safe_mul_func_double_f_f
#define safe_div_func_float_f_f safe_div_func_double_f_f
#endif

#endif
