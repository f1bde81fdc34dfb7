// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prepare a file that has just been mapped, so that no function runs unseen. */
#include "agents/rewrite/x86/rewriter.h"

#define GROWTH 12 /* of a function when it is copied, at worst */
#define LOADS_PER_USE 8
#define BATCH_SIZE (64 << 10)
#define BATCH_GAP_MAX 4096 /* so that no page is copied only for a gap */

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

	if (!interest || interest == (INTEREST_PASS | INTEREST_SPENT))
		return ARM_NOT;
	/* Text that no table lists may be data, and cannot be filled with traps. */
	if (interest == INTEREST_PASS &&
	    (target->function->flags & FUNCTION_UNLISTED ||
	     is_likely_to_run(target)))
		return ARM_WITH_COPY;
	return ARM_WITH_TRAPS;
}

/* Traps that lie close together are written at once, with the code between. */
struct batch {
	uint64_t start, end; /* as linked */
	uint8_t bytes[BATCH_SIZE];
};

static int write_batch(const struct rewrite_target *target, struct batch *batch)
{
	uint64_t start = batch->start;

	batch->start = batch->end;
	if (start == batch->end)
		return 0;
	return task_patch(target->task, target->object->bias + start,
			  batch->bytes, batch->end - start);
}

static int add_trap(const struct rewrite_target *target, struct batch *batch,
		    uint64_t address)
{
	size_t gap = address - batch->end;
	const uint8_t *between = NULL;
	int ret = 0;

	if (batch->start != batch->end && gap < BATCH_GAP_MAX &&
	    address - batch->start < BATCH_SIZE)
		between = binary_bytes(target->image->binary, batch->end, gap);
	if (between) {
		memcpy(batch->bytes + (batch->end - batch->start), between,
		       gap);
	} else {
		ret = write_batch(target, batch);
		batch->start = address;
	}
	batch->bytes[address - batch->start] = TRAP_BYTE;
	batch->end = address + 1;
	return ret;
}

/*
 * A punned jump covers several instructions, and has a displacement made of bytes
 * that trap. So it leads to a fixed distance from itself. The trampolines there
 * mirror the code, and only their used pages take memory.
 */
static int reserve_trampolines(struct task *task, struct object *object)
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
					(int64_t)distance + JUMP_SIZE);
	}
	return ret == -ESRCH ? ret : 0;
}

/* Now, because the program may soon fill the addresses around the file. */
static int reserve_memory(const struct rewrite_target *target)
{
	uint64_t size = target->image->interesting_size * GROWTH;
	int ret = size ? reserve_trampolines(target->task, target->object) : 0;

	if (!ret && size)
		object_reserve(target->task, target->object, size);
	return ret;
}

int object_arm(struct rewriter *rewriter, struct task *task,
	       struct object *object)
{
	struct image *image = image_of(rewriter, object);
	struct rewrite_target target = { rewriter, task, object, image,
					 .is_unused = true };
	uint64_t released = object->start - object->bias;
	int ret = reserve_memory(&target);
	struct batch batch;

	batch.start = batch.end = 0;
	image->loads++;
	array_for_each(function, &image->functions) {
		enum arming arming;

		binary_release_behind(image->binary, &released,
				      function->address);
		target.function = function;
		arming = ret ? ARM_NOT : arming_of(&target);
		if (arming == ARM_WITH_COPY) {
			ret = write_batch(&target, &batch);
			ret = ret ?: install_function(&target, 0);
		} else if (arming == ARM_WITH_TRAPS) {
			for (size_t i = 0; !ret && i < trapped_size(function);
			     i++)
				ret = add_trap(&target, &batch,
					       function->address + i);
		}
	}
	return ret ?: write_batch(&target, &batch);
}
