// SPDX-License-Identifier: LGPL-2.1-or-later
/* Fit a finished copy to another process, which is far quicker than copying. */
#include "rewrite/x86/copier/session.h"

static int64_t distance_at(const struct copy *copy, uint32_t offset)
{
	int32_t distance;

	memcpy(&distance, copy->bytes.items + offset, sizeof(distance));
	return distance;
}

static void move_reference(struct copy *copy,
			   const struct copy_reference *reference,
			   uint64_t file_shift, uint64_t copy_shift)
{
	uint8_t *bytes = copy->bytes.items;
	uint32_t halves[2];
	uint64_t value;

	memcpy(&halves[0], bytes + reference->low, sizeof(*halves));
	memcpy(&halves[1], bytes + reference->high, sizeof(*halves));
	memcpy(&value, halves, sizeof(value));
	value += reference->high ? file_shift : file_shift - copy_shift;
	memcpy(halves, &value, sizeof(value));
	memcpy(bytes + reference->low, &halves[0], sizeof(*halves));
	if (reference->high)
		memcpy(bytes + reference->high, &halves[1], sizeof(*halves));
}

bool copy_move(struct copy *copy, uint64_t address, uint64_t original,
	       int32_t trampoline)
{
	uint64_t file_shift = original - copy->original;
	uint64_t copy_shift = address - copy->address;

	array_for_each(reference, &copy->references) {
		int64_t distance = distance_at(copy, reference->low) +
				   (int64_t)(file_shift - copy_shift);

		if (!reference->high && distance != (int32_t)distance)
			return false;
	}
	array_for_each(reference, &copy->references)
		move_reference(copy, reference, file_shift, copy_shift);
	copy->address = address;
	copy->original = original;
	return copy_write_jumps(copy, trampoline);
}
