// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Tells whether refused text that no table lists may have run. It may be data, so
 * it takes no breakpoint. But a page must be mapped in to be executed, and the
 * process's page tables show which ones have been.
 */
#include <sys/mman.h>

#include "agents/rewrite/x86/rewriter.h"

/* Decoding from any byte falls into step with the instructions well within this. */
#define RUN_UP 256

/* Or the kernel could reclaim the page, and with it the sign that it was used. */
static bool pin(const uint8_t *byte)
{
	const uint8_t *page = byte - (uintptr_t)byte % getpagesize();

	/* Without the flag, this mapping would get a copy of its own. */
	if (mlock2(page, 1, MLOCK_ONFAULT))
		return false;
	(void)*(const volatile uint8_t *)page;
	return true;
}

bool footprints_await(const struct rewrite_target *target)
{
	const struct rewriter *rewriter = target->rewriter;
	const struct function *function = target->function;
	struct image *image = target->image;
	const uint8_t *bytes = function_bytes(image, function);
	size_t page = getpagesize(), known = image->awaited.count;

	array_for_each(awaited, &image->awaited)
		if (awaited->function == function)
			return true;
	for (size_t at = 0, end; at < function->size; at = end) {
		struct awaited_page awaited = { function,
						function->address + at };
		size_t from = at - MIN(at, RUN_UP), size;

		end = at + page - awaited.address % page;
		size = MIN(end + ZYDIS_MAX_INSTRUCTION_LENGTH, function->size) -
		       from;
		if (!holds_changed_code(bytes + from, size, rewriter))
			continue;
		if (!pin(bytes + at) ||
		    array_append(&image->awaited, awaited)) {
			image->awaited.count = known;
			return false;
		}
	}
	return true;
}

void footprints_report(struct rewriter *rewriter, struct task *task,
		       const struct object *object, bool is_mapped)
{
	struct image *image = image_of(rewriter, object);
	const struct function *judged = NULL;

	if (!image)
		return;
	array_for_each(awaited, &image->awaited) {
		uint64_t address = object->bias + awaited->address;
		struct mapping page = { .start = address, .end = address + 1 };

		if (awaited->function == judged ||
		    (is_mapped && mapping_is_untouched(&page, task)))
			continue;
		judged = awaited->function;
		if (report_unlisted(rewriter, task, image, judged))
			return;
	}
}

void footprints_report_all(struct rewriter *rewriter, struct task *task)
{
	array_for_each(object, &task_space(task)->objects)
		footprints_report(rewriter, task, object, true);
}
