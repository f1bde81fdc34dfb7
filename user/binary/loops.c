// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the ways out of the loops in x86 code. */
#include "binary/loops.h"

#include "base/util.h"
#include "isa/x86.h"

#define LOOP_SEARCH_BYTES 4096

static bool decode(const struct binary *binary, const struct function *function,
		   uint64_t address, ZydisDecodedInstruction *decoded)
{
	size_t size = function->address + function->size - address;
	const uint8_t *code = binary_bytes(binary, address, size);

	return code &&
	       x86_decode(code, size, binary_word_size(binary) == 4, decoded);
}

static bool starts_instruction(const struct binary *binary,
			       struct function function, uint64_t address)
{
	ZydisDecodedInstruction decoded;
	uint64_t at;

	for (at = function.address; function.size && at < address;
	     at += decoded.length)
		if (!decode(binary, &function, at, &decoded))
			break;
	return function.size && at == address;
}

/* A loop is left by falling through a branch back, or by a branch past one. */
int loops_find_exits(struct function_finder *finder, uint64_t address,
		     uint64_t *exits, int room)
{
	const struct binary *binary = finder->binary;
	struct function function = function_around(finder, address);
	uint64_t end = function.address + function.size;
	uint64_t forward[16], at = address;
	ZydisDecodedInstruction decoded;
	size_t waiting = 0;
	int count = 0;

	if (!starts_instruction(binary, function, address))
		return -ENOENT;
	for (; at < MIN(end, address + LOOP_SEARCH_BYTES);
	     at += decoded.length) {
		uint64_t target;
		bool conditional;

		if (!decode(binary, &function, at, &decoded))
			break;
		conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
		if (!decoded.raw.imm[0].is_relative ||
		    decoded.meta.category == ZYDIS_CATEGORY_CALL)
			continue;
		target = at + decoded.length + decoded.raw.imm[0].value.s;
		if (target > at && target < end && conditional &&
		    waiting < ARRAY_SIZE(forward))
			forward[waiting++] = target;
		if (target > address || target < function.address)
			continue;
		if (conditional && count < room && at + decoded.length < end)
			exits[count++] = at + decoded.length;
		for (; waiting; waiting--)
			if (forward[waiting - 1] > at && count < room)
				exits[count++] = forward[waiting - 1];
	}
	return count;
}
