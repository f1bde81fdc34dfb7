// SPDX-License-Identifier: LGPL-2.1-or-later
/* A detour around ldmxcsr, for x86-64 and i386. */
#include "agents/hold/detour.h"
#include "base/util.h"
#include "isa/x86.h"
#include "isa/x86_jump.h"

#define IDLE_PREFIX 0x2e
#define PUT(detour, text) detour_put(detour, text, sizeof(text) - 1)

size_t detour_encode_branch(uint8_t *bytes, unsigned int padding, uint64_t from,
			    uint64_t to)
{
	memset(bytes, IDLE_PREFIX, padding);
	encode_jump(bytes + padding, from + padding, to);
	return padding + JUMP_SIZE;
}

/*
 * If the jump is longer than the instruction, it ends with the first bytes of
 * the next one. Those must stay, so they decide roughly where it goes. Prefixes
 * that do nothing bring other bytes into that place.
 */
bool detour_find_reach(struct detour *detour, bool compat)
{
	unsigned int size = detour->original.size,
		     free_bits = 8 * (size - detour->padding - 1);
	int32_t fixed;

	if (size >= JUMP_SIZE) {
		detour->lowest =
			detour->address - MIN(detour->address, INT32_MAX / 2);
		detour->highest = detour->address + INT32_MAX / 2;
		return !detour->padding;
	}
	if (!free_bits)
		return false;
	memcpy(&fixed, detour->original.bytes + detour->padding + 1,
	       sizeof(fixed));
	detour->lowest = detour->address + detour->padding + JUMP_SIZE +
			 (int32_t)(fixed & -BIT(free_bits));
	if (compat)
		detour->lowest = (uint32_t)detour->lowest;
	detour->highest = detour->lowest + BIT(free_bits) - 1;
	return true;
}

int detour_build(struct detour *detour, bool compat, uint32_t pinned)
{
	const uint8_t *bytes = detour->original.bytes;
	ZydisDecodedInstruction decoded;
	unsigned int modrm, extension;
	bool on_stack;

	if (!x86_decode(bytes, detour->original.size, compat, &decoded) ||
	    decoded.opcode != 0xae ||
	    decoded.attributes &
		    (ZYDIS_ATTRIB_IS_RELATIVE | ZYDIS_ATTRIB_HAS_SEGMENT |
		     ZYDIS_ATTRIB_HAS_ADDRESSSIZE))
		return -EOPNOTSUPP;
	detour->original.size = decoded.length;
	modrm = decoded.raw.modrm.offset;
	extension = decoded.raw.rex.X << 1 | decoded.raw.rex.B;
	if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && !compat)
		extension = !decoded.raw.vex.X << 1 | !decoded.raw.vex.B;
	on_stack = decoded.raw.modrm.rm == 4 && decoded.raw.sib.base == 4 &&
		   !(extension & 1);

	/* The same bytes serve i386, without the REX prefixes. */
	detour_put(detour, "\x48", !compat);
	PUT(detour, "\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
	PUT(detour, "\x50"); /* push %rax */
	detour_put(detour, &(uint8_t){ 0x48 | extension }, !compat);
	/* lea ..., %rax */
	detour_put(detour, (uint8_t[]){ 0x8d, bytes[modrm] & 0xc7 }, 2);
	detour_put(detour, bytes + modrm + 1, decoded.length - modrm - 1);
	PUT(detour, "\x8b\x80"); /* mov OFFSET(%rax), %eax */
	detour_put_word(detour, on_stack ? RED_ZONE + (compat ? 4 : 8) : 0);
	PUT(detour, "\x9c\x50"); /* pushf; push %rax */
	PUT(detour, "\x0f\xae\x1c\x24"); /* stmxcsr (%rsp) */
	PUT(detour, "\x33\x04\x24\x25"); /* xor (%rsp), %eax; and $..., %eax */
	detour_put_word(detour, ~pinned);
	PUT(detour, "\x31\x04\x24"); /* xor %eax, (%rsp) */
	PUT(detour, "\x0f\xae\x14\x24"); /* ldmxcsr (%rsp) */
	PUT(detour, "\x58\x9d\x58"); /* pop %rax; popf; pop %rax */
	detour_put(detour, "\x48", !compat);
	PUT(detour, "\x8d\xa4\x24"); /* lea 128(%rsp), %rsp */
	detour_put_word(detour, RED_ZONE);
	return 0;
}
