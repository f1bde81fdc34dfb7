// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Check the patched original. Wherever an instruction began, control must find
 * that instruction whole, a jump to its place in the copy, or a trap.
 */
#include "base/sorted.h"
#include "verify.h"

static const uint8_t *file_bytes(const struct subject *subject)
{
	return binary_bytes(subject->binary, subject->function->address,
			    subject->copy->patched.count);
}

static bool decode_patched(const struct subject *subject, uint32_t offset,
			   struct effects *found)
{
	const struct copy *copy = subject->copy;
	uint8_t window[2 * ZYDIS_MAX_INSTRUCTION_LENGTH] = { 0 };

	/* With zeros after it, so that a lack of bytes is not taken for a trap. */
	memcpy(window, copy->patched.items + offset,
	       MIN(copy->patched.count - offset, ZYDIS_MAX_INSTRUCTION_LENGTH));
	return effects_decode(found, window, sizeof(window),
			      copy->original + offset);
}

static bool traps(const struct subject *subject, uint32_t offset)
{
	struct effects found;

	return subject->copy->patched.items[offset] == TRAP_BYTE ||
	       !decode_patched(subject, offset, &found);
}

static bool is_intact(const struct subject *subject, uint32_t offset,
		      size_t size)
{
	return !memcmp(subject->copy->patched.items + offset,
		       file_bytes(subject) + offset, size);
}

static void check_entry(struct subject *subject, const struct copy_entry *entry)
{
	uint64_t address = subject->copy->original + entry->original;
	uint64_t wanted = subject->copy->address + entry->offset;
	struct effects jump;

	if (entry->by_trampoline)
		wanted = address + JUMP_SIZE + subject->trampoline;
	if (effects_find(subject->original, address) < 0)
		report(subject, address, "an entry lies inside an instruction");
	else if (entry->is_jump &&
		 (!decode_patched(subject, entry->original, &jump) ||
		  jump.control != JUMPS || jump.target != wanted))
		report(subject, address, "an entry's jump goes astray");
}

static void check_mentions(struct subject *subject)
{
	const typeof(subject->survey->mentions) *all =
		&subject->survey->mentions;
	uint64_t start = subject->function->address;

	for (size_t i = count_up_to(all, address, start - 1);
	     i < all->count &&
	     all->items[i].address < start + subject->copy->patched.count;
	     i++) {
		const struct mention *mention = &all->items[i];
		uint64_t address = mention->address + subject->bias;

		if (is_intact(subject, mention->address - start, 1))
			continue;
		if (mention->is_data)
			report(subject, address, "a patch covers data");
		else if (effects_find(subject->original, address) < 0)
			report(subject, address,
			       "a patch covers the target of a branch");
	}
}

void verify_patches(struct subject *subject)
{
	const struct copy *copy = subject->copy;
	const struct copy_entry *entry = copy->entries.items;
	const struct copy_entry *end = entry + copy->entries.count;

	array_for_each(each, &copy->entries)
		check_entry(subject, each);
	array_for_each(instruction, subject->original) {
		uint32_t offset = instruction->address - copy->original;

		while (entry < end && entry->original < offset)
			entry++;
		if (entry < end && entry->original == offset && entry->is_jump)
			continue;
		if (!is_intact(subject, offset, instruction->length) &&
		    !traps(subject, offset))
			report(subject, instruction->address,
			       "a patch covers an instruction, and does not trap there");
	}
	check_mentions(subject);
}
