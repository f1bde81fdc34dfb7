/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_WALK_H
#define FPMODE_BINARY_ELF_WALK_H

#include "binary/elf/functions.h"
#include "isa/x86.h"

/* A walk over x86-64 instructions, and the addresses that they refer to. */
struct walk {
	const struct binary *binary;
	uint64_t next, end;
	const uint8_t *bytes; /* at @next */
	ZydisDecodedInstruction decoded;
	/* What it calls, jumps to, or addresses relative to RIP; or zero. */
	uint64_t target;
};

/* It is empty unless all @size bytes are in the file. */
struct walk walk_start(const struct binary *binary, uint64_t address,
		       uint64_t size);
/* Bytes that are no instruction are stepped over. */
bool walk_next(struct walk *walk);

/* The target, or else a constant that may be an address in this file. */
uint64_t walk_address(const struct walk *walk);

/* Whether it has a floating-point instruction of one of the set @kinds. */
bool function_holds(const struct binary *binary,
		    const struct function *function, uint64_t kinds);

#define for_each_instruction(walk, binary, function)                    \
	for (struct walk walk = walk_start(binary, (function)->address, \
					   (function)->size);           \
	     walk_next(&(walk));)

#endif
