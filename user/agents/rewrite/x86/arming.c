// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prepare a file that has just been mapped, so that no function runs unseen. */
#include "agents/rewrite/x86/rewriter.h"

#define GROWTH 12 /* of a function when it is copied, at worst */
#define LOADS_PER_USE 8

/* A trap costs several times as much as writing a finished copy does. */
static bool is_likely_to_run(const struct rewrite_target *target)
{
	const struct image *image = target->image;
	const struct shared_copy *kept = kept_copy(image, target->function);

	return kept && kept->uses * LOADS_PER_USE >= image->loads;
}

enum arming {
	ARM_NOT,
	ARM_WITH_TRAPS,
	ARM_WITH_COPY,
};

static enum arming arming_of(const struct rewrite_target *target)
{
	uint8_t interest = interest_in(target->image, target->function);

	if (interest & INTEREST_GS_SPENT)
		interest &= ~(INTEREST_GS | INTEREST_GS_SPENT);
	if (!interest || interest == (INTEREST_PASS | INTEREST_SPENT))
		return ARM_NOT;
	/* Text that no table lists may be data, and cannot be filled with traps. */
	if (interest == INTEREST_PASS &&
	    (target->function->flags & FUNCTION_UNLISTED ||
	     is_likely_to_run(target)))
		return ARM_WITH_COPY;
	return ARM_WITH_TRAPS;
}

/*
 * A punned jump covers several instructions, and has a displacement made of bytes
 * that trap. So it leads to a fixed distance from itself. The trampolines there
 * mirror the code, and only their used pages take memory. The copies get @size bytes.
 */
static int reserve_memory(struct task *task, struct object *object,
			  uint64_t size)
{
	/* int3, then opcodes that are invalid in 64-bit mode; furthest first. */
	static const uint8_t traps[] = { TRAP_BYTE, 0xce, 0xea, 0x9a, 0x82,
					 0x61,	    0x60, 0x3f, 0x37, 0x2f,
					 0x27,	    0x1f, 0x1e, 0x17, 0x16,
					 0x0e,	    0x07, 0x06 };
	const size_t count = ARRAY_SIZE(traps);
	int ret = -EEXIST;

	for (size_t i = 0; ret == -EEXIST && i < count * count; i++) {
		int32_t distance = (int32_t)((uint32_t)traps[i / count] << 24 |
					     traps[i % count] << 16 |
					     TRAP_BYTE << 8 | TRAP_BYTE);

		ret = object_map_mirror(task, object,
					(int64_t)distance + JUMP_SIZE, size);
	}
	if (ret == -ESRCH)
		return ret;
	object_reserve(task, object, size);
	return 0;
}

static int arm_function(const struct rewrite_target *target)
{
	size_t size = trapped_size(target->function);
	enum arming arming = arming_of(target);
	uint8_t traps[256];
	int ret = 0;

	if (arming == ARM_WITH_COPY)
		return install_function(target, 0);
	memset(traps, TRAP_BYTE, MIN(size, sizeof(traps)));
	for (size_t at = 0; arming && !ret && at < size; at += sizeof(traps))
		ret = target_write(target, WRITE_PATCH,
				   target_start(target) + at, traps,
				   MIN(size - at, sizeof(traps)));
	return ret;
}

int object_arm(struct rewriter *rewriter, struct task *task,
	       struct object *object)
{
	struct image *image = image_of(rewriter, object);
	struct rewrite_target target = { rewriter, task, object, image,
					 .is_unused = true };
	uint64_t released = object->start - object->bias;
	int ret = 0;

	image_note_load(rewriter, image);
	/* Now, because the program may soon fill the addresses around the file. */
	if (image->interesting_size)
		ret = reserve_memory(task, object,
				     image->interesting_size * GROWTH);
	for (size_t i = 0; !ret && i < image->functions.count; i++) {
		if (!image->interests[i])
			continue;
		target.function = &image->functions.items[i];
		binary_release_behind(image->binary, &released,
				      target.function->address);
		ret = arm_function(&target);
	}
	return target_flush(&target, WRITE_PATCH) ?: ret;
}

int object_restore(struct rewriter *rewriter, struct task *task,
		   struct object *object)
{
	struct rewrite_target target = { rewriter, task, object,
					 .image = image_of(rewriter, object) };
	int ret = 0;

	if (!target.image)
		return 0;
	array_for_each(function, &target.image->functions) {
		target.function = function;
		if (!ret && interest_in(target.image, function))
			ret = restore_function(&target);
	}
	return ret;
}
