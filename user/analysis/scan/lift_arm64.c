// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Lifts AArch64 instructions to the actions of lift.h. The encodings are those
 * of the Arm Architecture Reference Manual, C4.1.
 */
#include <string.h>

#include "analysis/scan/lift.h"
#include "base/util.h"
#include "isa/arm64.h"
#include "mode/registers.h"

#define SP 31
#define IP1 17 /* the linker's, so free between instructions */

#define MRS_FPCR 0xd53b4400
#define BTI_C 0xd503245f

static uint32_t field(uint32_t word, int low, int width)
{
	return word >> low & (BIT(width) - 1);
}

static int32_t signed_field(uint32_t word, int low, int width)
{
	return (int32_t)(field(word, low, width) ^ BIT(width - 1)) -
	       (int32_t)BIT(width - 1);
}

/* Number 31 is the stack pointer to some instructions, and zero to these. */
static struct ref general(uint32_t word, int low)
{
	unsigned int number = field(word, low, 5);

	return number == SP ? ref_constant(0) : ref_register(number);
}

static uint32_t word_at(const struct binary *binary, uint64_t address)
{
	const uint8_t *bytes = binary_bytes(binary, address, 4);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static bool is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

static uint64_t page_of(uint32_t adrp, uint64_t address)
{
	int64_t pages = signed_field(adrp, 5, 19) * 4 + (int)field(adrp, 29, 2);

	return (address & ~0xfffULL) + pages * 0x1000;
}

/* A stub in the procedure linkage table starts "adrp x16; ldr x17, [x16]". */
static uint64_t stub_slot(const struct binary *binary, uint64_t address)
{
	uint32_t adrp, load;

	if (word_at(binary, address) == BTI_C)
		address += 4;
	adrp = word_at(binary, address);
	load = word_at(binary, address + 4);
	if (!is_adrp(adrp) || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return page_of(adrp, address) + field(load, 10, 12) * 8;
}

static bool read_flow(const struct binary *binary, uint64_t address,
		      uint32_t word, struct lift *lift)
{
	if ((word & 0x7c000000) == 0x14000000) {
		uint64_t target = address + signed_field(word, 0, 26) * 4;

		lift->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		lift->slot = stub_slot(binary, target);
		lift->target = lift->slot ? 0 : target;
	} else if ((word & 0xff000000) == 0x54000000 ||
		   (word & 0x7e000000) == 0x34000000) {
		lift->flow = FLOW_BRANCH;
		lift->target = address + signed_field(word, 5, 19) * 4;
	} else if ((word & 0x7e000000) == 0x36000000) {
		lift->flow = FLOW_BRANCH;
		lift->target = address + signed_field(word, 5, 14) * 4;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		static const enum lift_flow flows[] = { FLOW_JUMP, FLOW_CALL,
							FLOW_RETURN,
							FLOW_STOP };

		lift->flow = flows[field(word, 21, 2)];
	} else if ((word & 0xffe00000) == 0xd4200000 || !(word >> 16)) {
		lift->flow = FLOW_STOP;
	}
	return lift->flow != FLOW_NEXT;
}

/* The low half of a logical immediate: a run of ones, rotated and repeated. */
static uint32_t bit_pattern(uint32_t word)
{
	unsigned int ones = field(word, 10, 6), size = 64;
	uint32_t pattern = 0;

	if (!field(word, 22, 1))
		for (size = 32; size > 2 && ones & size;)
			size /= 2;
	for (unsigned int i = 0; i < 32; i++)
		if ((i + field(word, 16, 6)) % size <= ones % size)
			pattern |= BIT(i);
	return pattern;
}

static void read_wide_move(uint32_t word, struct lift *lift)
{
	unsigned int shift = 16 * field(word, 21, 2);
	uint32_t mask = shift < 32 ? 0xffffU << shift : 0;
	uint32_t value = shift < 32 ? field(word, 5, 16) << shift : 0;
	struct ref to = general(word, 0);

	if (field(word, 29, 2) != 3) {
		lift_move(lift, to,
			  ref_constant(field(word, 30, 1) ? value : ~value));
		return;
	}
	lift_add(lift, ACTION_AND, to, to, ref_constant(~mask));
	lift_add(lift, ACTION_OR, to, to, ref_constant(value));
}

static bool read_data(uint64_t address, uint32_t word, struct lift *lift)
{
	static const enum action_kind logic[] = { ACTION_AND, ACTION_OR,
						  ACTION_XOR, ACTION_AND };
	enum action_kind kind = logic[field(word, 29, 2)];
	struct ref to_or_sp = ref_register(field(word, 0, 5));

	if (is_adrp(word)) {
		lift_move(lift, general(word, 0),
			  ref_constant(page_of(word, address)));
	} else if ((word & 0x3f800000) == 0x11000000) {
		uint32_t amount = field(word, 10, 12)
				  << 12 * field(word, 22, 1);

		lift_add(lift, ACTION_ADD, to_or_sp,
			 ref_register(field(word, 5, 5)),
			 ref_constant(field(word, 30, 1) ? -amount : amount));
	} else if ((word & 0x1f800000) == 0x12000000) {
		lift_add(lift, kind,
			 field(word, 29, 2) == 3 ? general(word, 0) : to_or_sp,
			 general(word, 5), ref_constant(bit_pattern(word)));
	} else if ((word & 0x1f800000) == 0x12800000) {
		read_wide_move(word, lift);
	} else if ((word & 0x1fc00000) == 0x0a000000) {
		struct ref second = ref_register(IP1);

		lift_add(lift, ACTION_SHIFT_LEFT, second, general(word, 16),
			 ref_constant(field(word, 10, 6)));
		lift_add(lift, ACTION_XOR, second, second,
			 ref_constant(-field(word, 21, 1)));
		lift_add(lift, kind, general(word, 0), general(word, 5),
			 second);
	} else {
		return false;
	}
	return true;
}

/* One register of a load or store. Vector registers are not followed. */
static void transfer(uint32_t word, int low, struct ref memory, bool load,
		     struct lift *lift)
{
	struct ref reg = {};

	if (!field(word, 26, 1))
		reg = general(word, low);

	if (load)
		lift_move(lift, reg, memory);
	else
		lift_move(lift, memory, reg);
}

static bool read_memory(uint32_t word, struct lift *lift)
{
	unsigned int base = field(word, 5, 5), size = BIT(field(word, 30, 2));
	bool pair = (word & 0x3a000000) == 0x28000000;
	bool load = field(word, 22, pair || field(word, 26, 1) ? 1 : 2);
	unsigned int indexing = 0; /* 1 adds to the base after, 3 before */
	int32_t offset;

	if (pair) {
		size = field(word, 26, 1) ? 4 * size : 4U << field(word, 31, 1);
		offset = signed_field(word, 15, 7) * (int)size;
		indexing = field(word, 23, 2);
	} else if ((word & 0x3b000000) == 0x39000000) {
		size = field(word, 26, 1) && field(word, 23, 1) ? 16 : size;
		offset = (int32_t)(field(word, 10, 12) * size);
	} else if ((word & 0x3b200000) == 0x38000000) {
		offset = signed_field(word, 12, 9);
		indexing = field(word, 10, 2);
	} else {
		return false;
	}
	transfer(word, 0, ref_memory(base, indexing == 1 ? 0 : offset, size),
		 load, lift);
	if (pair)
		transfer(word, 10,
			 ref_memory(base, (indexing == 1 ? 0 : offset) + size,
				    size),
			 load, lift);
	if (indexing & 1)
		lift_adjust(lift, base, offset);
	return true;
}

static bool lift_instruction(const struct binary *binary, uint64_t table,
			     uint64_t address, struct lift *lift)
{
	uint32_t word = word_at(binary, address);

	(void)table;
	*lift = (struct lift){ .length = sizeof(word) };
	if ((word & ~0x1fU) == MRS_FPCR)
		lift_move(lift, general(word, 0), ref_control(FPREG_FPCR));
	else if ((word & ~0x1fU) == MSR_FPCR)
		lift_move(lift, ref_control(FPREG_FPCR), general(word, 0));
	else if (!read_flow(binary, address, word, lift) &&
		 !read_data(address, word, lift) && !read_memory(word, lift))
		lift_clobber(lift, general(word, 0));
	return word;
}

const struct isa arm64_isa = {
	.lift_instruction = lift_instruction,
	.stack_pointer = SP,
	.scratch = BIT(19) - 1,
	.argument = { REF_REGISTER, 0, 4, 0, 0 },
};
