// SPDX-License-Identifier: LGPL-2.1-or-later
/* Fit a finished copy to another process, which is far quicker than copying. */
#include "rewrite/x86/copier/session.h"

static int32_t field_at(const struct copy *copy, uint32_t offset)
{
	int32_t field;

	memcpy(&field, copy->bytes.items + offset, sizeof(field));
	return field;
}

static void move_reference(struct copy *copy,
			   const struct copy_reference *reference,
			   uint64_t file_shift, uint64_t copy_shift)
{
	uint64_t value = (uint64_t)field_at(copy, reference->high) << 32 |
			 (uint32_t)field_at(copy, reference->low);

	value += reference->high ? file_shift : file_shift - copy_shift;
	memcpy(copy->bytes.items + reference->low, &value, sizeof(int32_t));
	value >>= 32;
	if (reference->high)
		memcpy(copy->bytes.items + reference->high, &value,
		       sizeof(int32_t));
}

bool copy_move(struct copy *copy, uint64_t address, uint64_t original,
	       int32_t trampoline)
{
	uint64_t file_shift = original - copy->original;
	uint64_t copy_shift = address - copy->address;

	array_for_each(reference, &copy->references) {
		int64_t distance = field_at(copy, reference->low) +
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
