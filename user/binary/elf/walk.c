// SPDX-License-Identifier: LGPL-2.1-or-later
/* Follow x86-64 code in a file, without the cost of decoding operands. */
#include "binary/elf/walk.h"

#include "isa/x86_fp.h"

struct walk walk_start(const struct binary *binary, uint64_t address,
		       uint64_t size)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);

	return (struct walk){ .binary = binary,
			      .next = address,
			      .end = bytes ? address + size : address,
			      .bytes = bytes };
}

bool walk_next(struct walk *walk)
{
	const ZydisDecodedInstruction *decoded = &walk->decoded;

	while (walk->next < walk->end &&
	       !x86_decode(walk->bytes, walk->end - walk->next, false,
			   &walk->decoded)) {
		walk->next++;
		walk->bytes++;
	}
	if (walk->next >= walk->end)
		return false;
	walk->next += decoded->length;
	walk->bytes += decoded->length;
	if (decoded->raw.imm[0].is_relative)
		walk->target = walk->next + decoded->raw.imm[0].value.s;
	else if (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		walk->target = walk->next + decoded->raw.disp.value;
	else
		walk->target = 0;
	return true;
}

uint64_t walk_address(const struct walk *walk)
{
	const ZydisDecodedInstruction *decoded = &walk->decoded;

	if (walk->target || walk->binary->header.e_type != ET_EXEC ||
	    decoded->raw.imm[0].size < 32)
		return walk->target;
	return decoded->raw.imm[0].value.u;
}

bool function_holds(const struct binary *binary,
		    const struct function *function, uint64_t kinds)
{
	for_each_instruction(walk, binary, function)
		if (fp_is(fp_find(walk.decoded.mnemonic,
				  walk.decoded.opcode_map),
			  kinds))
			return true;
	return false;
}
