/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_RANDOM_STORM_H
#define FPMODE_TESTS_RANDOM_STORM_H

#include <stdint.h>

int random_main(void);
void checksum_add(uint64_t value);
void checksum_add_number(double value);
void note_steps(uint64_t count);

#endif
