// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Joins the writes to an object that has just been mapped. They come in the order
 * of their addresses, and each costs far more than the bytes between them.
 */
#include "agents/rewrite/x86/rewriter.h"

#define GAP_MAX 4096 /* so that no page is copied only for a gap */

int target_flush(const struct rewrite_target *target, enum write_kind kind)
{
	int ret = 0;

	for (enum write_kind each = 0; each <= kind; each++) {
		struct write_batch *batch = &target->rewriter->batches[each];

		if (!ret && batch->start != batch->end)
			ret = task_patch(target->task, batch->start,
					 batch->bytes,
					 batch->end - batch->start);
		batch->start = batch->end = 0;
	}
	return ret;
}

/* Between patches lies the file's code. Our own memory has nothing there yet. */
static bool fill_gap(const struct rewrite_target *target, enum write_kind kind,
		     size_t gap)
{
	struct write_batch *batch = &target->rewriter->batches[kind];
	uint8_t *to = batch->bytes + (batch->end - batch->start);
	const uint8_t *code;

	if (kind != WRITE_PATCH) {
		memset(to, 0, gap);
		return task_region_at(target->task, batch->end + gap) ==
		       task_region_at(target->task, batch->start);
	}
	code = binary_bytes(target->image->binary,
			    batch->end - target->object->bias, gap);
	return code && memcpy(to, code, gap);
}

int target_write(const struct rewrite_target *target, enum write_kind kind,
		 uint64_t address, const uint8_t *bytes, size_t size)
{
	struct write_batch *batch = &target->rewriter->batches[kind];
	int ret = 0;

	if (!target->is_unused || size > BATCH_SIZE)
		return target_flush(target, kind) ?:
			       task_patch(target->task, address, bytes, size);
	if (address - batch->end >= GAP_MAX ||
	    address + size - batch->start > BATCH_SIZE ||
	    !fill_gap(target, kind, address - batch->end)) {
		if (batch->start != batch->end)
			ret = target_flush(target, kind);
		batch->start = address;
	}
	memcpy(batch->bytes + (address - batch->start), bytes, size);
	batch->end = address + size;
	return ret;
}
