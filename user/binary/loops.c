// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the ways out of the loops in x86 code. */
#include "binary/loops.h"

#include "base/util.h"
#include "isa/x86.h"

#define LOOP_SEARCH_BYTES 4096

/* A loop is left by falling through a branch back, or by a branch past one. */
int loops_find_exits(struct function_finder *finder, uint64_t address,
		     uint64_t *exits, int room)
{
	const struct binary *binary = finder->binary;
	struct function function = function_around(finder, address);
	uint64_t end = function.address + function.size;
	const uint8_t *code =
		binary_bytes(binary, function.address, function.size);
	uint64_t forward[16];
	ZydisDecodedInstruction decoded;
	size_t waiting = 0;
	bool has_arrived = false;
	int count = 0;

	for (uint64_t at = function.address;
	     code && at < MIN(end, address + LOOP_SEARCH_BYTES);
	     at += decoded.length) {
		uint64_t target;
		bool conditional;

		has_arrived |= at == address;
		if (!x86_decode(code + (at - function.address), end - at,
				binary_word_size(binary) == 4, &decoded))
			break;
		conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
		if (!has_arrived || !decoded.raw.imm[0].is_relative ||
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
	return has_arrived ? count : -ENOENT;
}
