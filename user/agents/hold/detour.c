// SPDX-License-Identifier: LGPL-2.1-or-later
#include "agents/hold/detour.h"

#include <string.h>

#include "base/util.h"
#include "isa/arm64.h"
#include "isa/x86.h"
#include "supervisor/space/breakpoint.h"
#include "supervisor/space/journal.h"
#include "supervisor/space/maps.h"
#include "supervisor/space/remote.h"

#define IDLE_PREFIX 0x2e

struct detour {
	uint64_t site;
	struct instruction_bytes original; /* followed by what comes after it */
	unsigned int padding; /* bytes before the jump */
	uint64_t lowest, highest; /* where a jump from the site can arrive */
	uint8_t code[80];
	size_t size;
};

static void put(struct detour *detour, const void *bytes, size_t size)
{
	memcpy(detour->code + detour->size, bytes, size);
	detour->size += size;
}

static void put_word(struct detour *detour, uint32_t word)
{
	put(detour, &word, sizeof(word));
}

#ifdef __x86_64__
#define JUMP_SIZE 5
/* From the opcode of: ldmxcsr (%rsp); pop %rax; popf; pop %rax */
#define ENDING "\xae\x14\x24\x58\x9d\x58"
#define PUT(detour, text) put(detour, text, sizeof(text) - 1)

static void encode_jump(uint8_t jump[JUMP_SIZE], uint64_t from, uint64_t to)
{
	uint32_t displacement = to - from - JUMP_SIZE;

	jump[0] = 0xe9;
	memcpy(jump + 1, &displacement, sizeof(displacement));
}

/*
 * If the jump is longer than the instruction, it ends with the first bytes of
 * the next one. Those must stay, so they decide roughly where it goes. Prefixes
 * that do nothing bring other bytes into that place.
 */
static bool find_reach(struct detour *detour, bool compat)
{
	unsigned int size = detour->original.size,
		     free_bits = 8 * (size - detour->padding - 1);
	int32_t fixed;

	if (size >= JUMP_SIZE) {
		detour->lowest =
			detour->site - MIN(detour->site, INT32_MAX / 2);
		detour->highest = detour->site + INT32_MAX / 2;
		return !detour->padding;
	}
	if (!free_bits)
		return false;
	memcpy(&fixed, detour->original.bytes + detour->padding + 1,
	       sizeof(fixed));
	detour->lowest = detour->site + detour->padding + JUMP_SIZE +
			 (int32_t)(fixed & -BIT(free_bits));
	if (compat)
		detour->lowest = (uint32_t)detour->lowest;
	detour->highest = detour->lowest + BIT(free_bits) - 1;
	return true;
}

static int build(struct detour *detour, bool compat, uint32_t pinned)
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
	put(detour, "\x48", !compat);
	PUT(detour, "\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
	PUT(detour, "\x50"); /* push %rax */
	put(detour, &(uint8_t){ 0x48 | extension }, !compat);
	/* lea ..., %rax */
	put(detour, (uint8_t[]){ 0x8d, bytes[modrm] & 0xc7 }, 2);
	put(detour, bytes + modrm + 1, decoded.length - modrm - 1);
	PUT(detour, "\x8b\x80"); /* mov OFFSET(%rax), %eax */
	put_word(detour, on_stack ? RED_ZONE + (compat ? 4 : 8) : 0);
	PUT(detour, "\x9c\x50"); /* pushf; push %rax */
	PUT(detour, "\x0f\xae\x1c\x24"); /* stmxcsr (%rsp) */
	PUT(detour, "\x33\x04\x24\x25"); /* xor (%rsp), %eax; and $..., %eax */
	put_word(detour, ~pinned);
	PUT(detour, "\x31\x04\x24"); /* xor %eax, (%rsp) */
	PUT(detour, "\x0f" ENDING);
	put(detour, "\x48", !compat);
	PUT(detour, "\x8d\xa4\x24"); /* lea 128(%rsp), %rsp */
	put_word(detour, RED_ZONE);
	return 0;
}

bool detour_ends_with(const uint8_t *code, size_t size)
{
	return size >= strlen(ENDING) && !memcmp(code, ENDING, strlen(ENDING));
}
#else
#define JUMP_SIZE 4
#define BRANCH_REACH (127 << 20)
#define POP_PAIR 0xa8c103e0 /* ldp x0, x0, [sp], #16 */

static void encode_jump(uint8_t jump[JUMP_SIZE], uint64_t from, uint64_t to)
{
	uint32_t word = 0x14000000 | ((to - from) / 4 & 0x3ffffff);

	memcpy(jump, &word, sizeof(word));
}

static bool find_reach(struct detour *detour, bool compat)
{
	detour->lowest = detour->site - MIN(detour->site, BRANCH_REACH);
	detour->highest = detour->site + BRANCH_REACH;
	return !compat && !detour->padding;
}

static int build(struct detour *detour, bool compat, uint32_t pinned)
{
	uint32_t word, source, a, b;

	memcpy(&word, detour->original.bytes, sizeof(word));
	if (compat || (word & ~31) != MSR_FPCR)
		return -EOPNOTSUPP;
	source = word & 31;
	a = source < 2 ? 2 : 0;
	b = a + 1;

	put_word(detour, 0xa9bf03e0 | b << 10 | a); /* stp a, b, [sp, #-16]! */
	put_word(detour, 0xd53b4400 | b); /* mrs b, fpcr */
	put_word(detour, 0xca000000 | source << 16 | b << 5 | b); /* eor */
	put_word(detour, 0xd2800000 | (pinned & 0xffff) << 5 | a); /* movz */
	put_word(detour, 0xf2a00000 | pinned >> 16 << 5 | a); /* movk */
	put_word(detour, 0x8a000000 | a << 16 | b << 5 | b); /* and */
	put_word(detour, 0xca000000 | source << 16 | b << 5 | b); /* eor */
	put_word(detour, MSR_FPCR | b);
	put_word(detour, POP_PAIR | b << 10 | a);
	return 0;
}

bool detour_ends_with(const uint8_t *code, size_t size)
{
	uint32_t words[2] = { 0 };

	memcpy(words, code, MIN(size, sizeof(words)));
	return (words[1] & ~(31 << 10 | 31)) == POP_PAIR;
}
#endif

/* The top of a gap, where a heap would arrive last; but never below a stack. */
static long find_room(struct task *task, const struct detour *detour)
{
	uint64_t page = getpagesize(), gap_start = page;
	struct memory_map map;
	long result = memory_map_read(&map, task) ?: -ENOSPC;

	array_for_each(mapping, &map.all) {
		uint64_t at =
			MIN(mapping->start - page, detour->highest & -page);

		if (result < 0 && at >= gap_start &&
		    MAX(at, detour->lowest) <=
			    at + page - sizeof(detour->code) &&
		    (strcmp(mapping->path, "[stack]") != 0 ||
		     mapping->start - at > INT32_MAX))
			result = remote_map(task, (int64_t)at, page, true);
		gap_start = mapping->end;
	}
	memory_map_free(&map);
	if (result < 0)
		return result;
	return (long)MAX((uint64_t)result, detour->lowest);
}

static int connect_detour(struct task *task, struct detour *detour,
			  uint64_t start)
{
	uint8_t jump[2 * JUMP_SIZE];
	int ret;

	encode_jump(jump, start + detour->size,
		    detour->site + detour->original.size);
	put(detour, jump, JUMP_SIZE);
	memset(jump, IDLE_PREFIX, detour->padding);
	encode_jump(jump + detour->padding, detour->site + detour->padding,
		    start);
	ret = task_patch(task, start, detour->code, detour->size);
	if (ret)
		return ret;
	return breakpoint_replace(task, detour->site, jump,
				  detour->padding + JUMP_SIZE);
}

int detour_install(struct task *task, uint32_t pinned)
{
	bool compat = task->process->compat;
	struct detour detour = { 0 };
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	detour.site = REGS_PC(&regs);
	ret = ret ?: abi_read_instruction(task, detour.site, &detour.original);
	if (ret)
		return ret;
	breakpoints_hide(task, detour.site, detour.original.bytes,
			 detour.original.size);
	ret = build(&detour, compat, pinned);
	if (!ret)
		task_settle_forks(task);
	for (; !ret && find_reach(&detour, compat); detour.padding++) {
		long start = find_room(task, &detour);

		if (start >= 0)
			return connect_detour(task, &detour, start);
	}
	return ret ?: -ENOSPC;
}
