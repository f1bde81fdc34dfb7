/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_X86_JUMP_H
#define FPMODE_ISA_X86_JUMP_H

/* The two instructions that x86 code is patched with: jmp and int3. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define JUMP_SIZE 5
#define TRAP_BYTE 0xcc

/*
 * Write at @bytes a jump that will run at @from. False if it is too far, which
 * does not matter in i386 code, where addresses wrap around.
 */
static inline bool encode_jump(uint8_t *bytes, uint64_t from, uint64_t to)
{
	int64_t distance = (int64_t)(to - from - JUMP_SIZE);
	int32_t narrow = (int32_t)distance;

	bytes[0] = 0xe9;
	memcpy(bytes + 1, &narrow, sizeof(narrow));
	return narrow == distance;
}

#endif
