// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prepare a file that has just been mapped, so that no function runs unseen. */
#include "agents/rewrite/rewriter.h"

#define LOADS_PER_USE 8
#define BATCH_SIZE (64 << 10)
#define BATCH_GAP_MAX 4096 /* so that no page is copied only for a gap */

/* A trap costs several times as much as writing a finished copy does. */
static bool is_likely_to_run(const struct target *target)
{
	const struct image *image = target->object->image;
	const struct shared_copy *kept = kept_copy(image, target->function);

	/* Another agent's breakpoints are yet to come, and would miss it. */
	return kept && kept->uses * LOADS_PER_USE >= image->loads &&
	       agent_is_alone(&target->rewriter->agent);
}

enum arming {
	ARM_NOT,
	ARM_WITH_TRAPS,
	ARM_WITH_COPY,
};

static enum arming arming_of(const struct target *target)
{
	uint8_t interest = interest_in(target->object->image, target->function);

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

static int write_batch(const struct target *target, struct batch *batch)
{
	uint64_t start = batch->start;

	batch->start = batch->end;
	if (start == batch->end)
		return 0;
	return task_patch(target->task, target->object->bias + start,
			  batch->bytes, batch->end - start);
}

static int add_trap(const struct target *target, struct batch *batch,
		    uint64_t address)
{
	size_t gap = address - batch->end;
	const uint8_t *between = NULL;
	int ret = 0;

	if (batch->start != batch->end && gap < BATCH_GAP_MAX &&
	    address - batch->start < BATCH_SIZE)
		between = binary_bytes(target->object->image->binary,
				       batch->end, gap);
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

int object_arm(struct rewriter *rewriter, struct task *task,
	       struct object *object)
{
	struct target target = { rewriter, task, object, .is_unused = true };
	struct image *image = object->image;
	int ret = image->interesting_size ? object_reserve(task, object) : 0;
	uint64_t released = image->text_start;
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
