// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lend vector registers to emitted code, and keep the program's values safe. */
#include "rewrite/x86/flow/temporaries.h"

#include "rewrite/x86/flow/liveness.h"

#define AREA(temporaries, member) \
	((temporaries)->area + offsetof(struct temporaries_area, member))

/* An earlier pass may have put AVX in place of SSE, so look at the file. */
static bool was_vex(const struct rewrite *rewrite,
		    const struct instruction *instruction)
{
	const uint8_t *byte = binary_bytes(
		rewrite->binary, instruction->address - rewrite->bias, 1);

	return vectors_named(instruction) && byte && is_vex(instruction) &&
	       ((*byte | 1) == 0xc5 || *byte == 0x62);
}

static void survey(struct temporaries *temporaries)
{
	array_for_each(instruction, &temporaries->rewrite->code->instructions) {
		temporaries->named |= vectors_named(instruction);
		temporaries->masks_named |= instruction->masks_named;
		if (!temporaries->vex)
			temporaries->vex =
				was_vex(temporaries->rewrite, instruction);
		if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
			temporaries->clears_upper_halves = true;
	}
}

/*
 * No caller keeps an upper half across a function with vzeroupper, so a spare's is
 * not saved there. But code that the function jumps to may still need it, and so
 * may a caller that is written in assembly.
 */
static bool may_need_upper_halves(const struct rewrite *rewrite)
{
	array_for_each(block, &rewrite->code->blocks)
		if (block->leaves &&
		    block_last(rewrite->code, block)->flow != FLOW_RETURN)
			return true;
	return !follows_c_convention(rewrite);
}

/* The highest of those that every encoding can name, if there is one; or -1. */
static int highest(uint32_t set)
{
	set = set & LOW_VECTORS ?: set;
	return set ? 31 - __builtin_clz(set) : -1;
}

int temporaries_init(struct temporaries *temporaries, struct rewrite *rewrite,
		     unsigned int area)
{
	size_t count = rewrite->code->instructions.count;
	uint32_t unnamed;

	*temporaries = (struct temporaries){ .rewrite = rewrite, .area = area };
	temporaries->live = vectors_live(rewrite);
	temporaries->reserved = rewrite_array(rewrite, count, uint32_t);
	if (!temporaries->live || !temporaries->reserved)
		return -ENOMEM;
	survey(temporaries);
	temporaries->usable = rewrite->has_evex ? UINT32_MAX : LOW_VECTORS;

	/* Go keeps zero in xmm15, and its panics rely on that. */
	unnamed = temporaries->usable & ~temporaries->named & ~BIT(15);
	if (temporaries->clears_upper_halves && may_need_upper_halves(rewrite))
		unnamed &= ~LOW_VECTORS;
	for (int i = 0; i < SPARES_MAX && unnamed; i++) {
		temporaries->spares |= BIT(highest(unnamed));
		unnamed &= ~temporaries->spares;
	}
	return 0;
}

/*
 * AVX code clears a register above the part that it writes, and the function or
 * its caller may have a use for all of it, unless @whole is false.
 */
static void transfer(struct temporaries *temporaries, unsigned int number,
		     unsigned int offset, bool whole, enum keeping way)
{
	enum vector_extent extent = whole ? VECTOR_WHOLE : VECTOR_LOW;

	if (!temporaries->vex)
		extent = VECTOR_LEGACY;
	vector_keep(temporaries->rewrite, way, number, offset, extent);
}

static void transfer_mask(struct temporaries *temporaries, unsigned int number,
			  enum keeping way)
{
	struct operand to[] = { [SAVE] = op_thread(AREA(temporaries, mask), 8),
				[RESTORE] = op_register(ZYDIS_REGISTER_K0 +
							number) };

	if (number)
		emit(temporaries->rewrite, KMOVQ, to[way], to[!way]);
}

static void transfer_spares(struct temporaries *temporaries, enum keeping way)
{
	unsigned int offset = AREA(temporaries, spares);

	for_each_bit(number, temporaries->spares_used) {
		transfer(temporaries, number, offset,
			 !temporaries->clears_upper_halves ||
				 BIT(number) > LOW_VECTORS,
			 way);
		offset += ZMM_SIZE;
	}
	transfer_mask(temporaries, temporaries->spare_mask, way);
}

void temporaries_finish(struct temporaries *temporaries)
{
	struct rewrite *rewrite = temporaries->rewrite;

	if (!temporaries->spares_used && !temporaries->spare_mask)
		return;
	array_for_each(block, &rewrite->code->blocks) {
		const struct instruction *last =
			block_last(rewrite->code, block);

		if (block->entry != ENTRY_NONE) {
			edit_entry(rewrite, block);
			transfer_spares(temporaries, SAVE);
		}
		if (block->leaves || last->flow == FLOW_CALL) {
			edit_before(rewrite, last);
			transfer_spares(temporaries, RESTORE);
		}
	}
}

uint32_t temporaries_take_upper(struct temporaries *temporaries,
				unsigned int count)
{
	uint32_t taken = temporaries->spares_used;

	while (count--) {
		uint32_t unused = ~(temporaries->named | LOW_VECTORS | taken);

		if (!unused)
			return 0;
		taken |= BIT(highest(unused));
	}
	temporaries->spares_used = taken;
	temporaries->vex = true;
	return temporaries->spares_used;
}

/* The registers that are taken from before @from to after @to. */
static uint32_t taken(const struct temporaries *temporaries, uint32_t from,
		      uint32_t to)
{
	const struct instruction *items =
		temporaries->rewrite->code->instructions.items;
	uint32_t set = 0;

	for (uint32_t i = from; i <= to; i++) {
		set |= temporaries->reserved[i] | vectors_named(&items[i]);
		/* The code around SSE is SSE too. */
		if (is_legacy(&items[i]) && vectors_named(&items[i]))
			set |= ~LOW_VECTORS;
	}
	return set;
}

uint32_t temporaries_idle(const struct temporaries *temporaries, uint32_t from,
			  uint32_t to)
{
	uint32_t busy = taken(temporaries, from, to);

	for (uint32_t i = from; i <= to; i++)
		busy |= temporaries->live[i];
	return temporaries->usable & ~busy;
}

static int find_free(struct temporaries *temporaries, uint32_t from,
		     uint32_t to, uint32_t avoid, bool rare)
{
	uint32_t idle = temporaries_idle(temporaries, from, to) & ~avoid,
		 spares;

	if (idle)
		return highest(idle);
	avoid |= taken(temporaries, from, to);
	spares = temporaries->spares_used & ~avoid;
	if (!spares && !rare)
		spares = temporaries->spares & ~avoid;
	if (spares)
		temporaries->spares_used |= BIT(highest(spares));
	return highest(spares);
}

int temporaries_reserve(struct temporaries *temporaries, uint32_t from,
			uint32_t to)
{
	int number = find_free(temporaries, from, to, 0, false);

	for (uint32_t i = from; number >= 0 && i <= to; i++)
		temporaries->reserved[i] |= BIT(number);
	return number;
}

bool temporaries_keep(struct temporaries *temporaries,
		      const struct operand *operand, uint32_t from, uint32_t to)
{
	if (!operand_survives(temporaries->rewrite, operand, from, to))
		return false;
	for (uint32_t i = from; i < to; i++)
		if (temporaries->reserved[i] & vector_bit(operand))
			return false;
	for (uint32_t i = from; i < to; i++)
		temporaries->live[i] |= vector_bit(operand);
	return true;
}

struct operand temporaries_borrow(struct temporaries *temporaries, uint32_t at,
				  unsigned int size, uint32_t avoid, bool rare)
{
	const struct instruction *instruction =
		instruction_at(temporaries->rewrite, at);
	int number;

	avoid |= temporaries->borrowed | vectors_named(instruction);
	number = find_free(temporaries, at, at, avoid, rare);
	if (number < 0 &&
	    !rewrite_assert(temporaries->rewrite,
			    temporaries->spill_count < SPILLS_MAX))
		return op_vector(0, size);
	if (number < 0) {
		/* No caller avoids so many that only xmm15 is left. */
		number = 31 - __builtin_clz((~avoid & 0x7fff) | 1);
		transfer(temporaries, number,
			 AREA(temporaries, spills) +
				 ZMM_SIZE * temporaries->spill_count,
			 true, SAVE);
		temporaries->spilled[temporaries->spill_count++] = number;
	}
	temporaries->borrowed |= BIT(number);
	return op_vector(number, size);
}

struct operand temporaries_load(struct temporaries *temporaries, uint32_t at,
				struct operand operand, bool vex,
				uint32_t avoid)
{
	struct operand reg = operand;

	if (!vector_bit(&operand)) {
		reg = temporaries_borrow(temporaries, at, operand.size, avoid,
					 false);
		emit_move(temporaries->rewrite, vex, reg, operand);
	}
	return reg;
}

struct operand temporaries_borrow_mask(struct temporaries *temporaries,
				       uint32_t at)
{
	uint8_t unnamed = ~temporaries->masks_named & ~BIT(0);
	int number = highest(unnamed);

	if (unnamed) {
		temporaries->spare_mask = number;
	} else {
		number = highest(
			(uint8_t)~instruction_at(temporaries->rewrite, at)
				->masks_named);
		temporaries->spilled_mask = number;
		transfer_mask(temporaries, number, SAVE);
	}
	return op_register(ZYDIS_REGISTER_K0 + number);
}

void temporaries_return(struct temporaries *temporaries)
{
	for (unsigned int i = 0; i < temporaries->spill_count; i++)
		transfer(temporaries, temporaries->spilled[i],
			 AREA(temporaries, spills) + ZMM_SIZE * i, true,
			 RESTORE);
	transfer_mask(temporaries, temporaries->spilled_mask, RESTORE);
	temporaries->spill_count = temporaries->spilled_mask = 0;
	temporaries->borrowed = 0;
}

void temporaries_keep_integers(struct temporaries *temporaries,
			       enum keeping way, uint16_t set)
{
	unsigned int offset = AREA(temporaries, integers);

	for_each_bit(number, set) {
		struct operand to[] = { [SAVE] = op_thread(offset, 8),
					[RESTORE] = op_integer(number, 8) };

		emit(temporaries->rewrite, MOV, to[way], to[!way]);
		offset += 8;
	}
}
