/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_CONTROL_INSNS_H
#define FPMODE_BINARY_CONTROL_INSNS_H

#include "binary/landmarks.h"

/* Fill in landmarks->sites. Code that no table describes is left out. */
int sites_find(struct landmarks *landmarks, unsigned int kinds);

/*
 * In code that is in no file: the offset of the next opcode, at @from or later,
 * that writes MXCSR or FPCR. @size if there is none.
 */
size_t sites_next_write(unsigned int machine, const uint8_t *code, size_t size,
			size_t from);

#endif
