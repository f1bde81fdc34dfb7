/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ISA_X86_JUMP_H
#define FPMODE_ISA_X86_JUMP_H

/* The two instructions that x86 code is patched with: jmp and int3. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define JUMP_SIZE 5
#define OPCODE_JUMP 0xe9
#define TRAP_BYTE 0xcc

/* Write the 32-bit @field. False if the distance does not fit. */
static inline bool store_distance(uint8_t *field, uint64_t from, uint64_t to)
{
	int32_t distance = (int32_t)(to - from);

	memcpy(field, &distance, sizeof(distance));
	return distance == (int64_t)(to - from);
}

/*
 * Write at @bytes a jump that will run at @from. False if it is too far, which
 * does not matter in i386 code, where addresses wrap around.
 */
static inline bool encode_jump(uint8_t *bytes, uint64_t from, uint64_t to)
{
	bytes[0] = OPCODE_JUMP;
	return store_distance(bytes + 1, from + JUMP_SIZE, to);
}

#endif
