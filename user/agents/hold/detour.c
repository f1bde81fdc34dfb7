// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Replaces a write of a control register by a jump to code that makes the same
 * write but keeps the pinned bits, so that the program need not stop there.
 */
#include "agents/hold/detour.h"

#include "supervisor/space/space.h"

/* The top of a gap, where a heap would arrive last; but never below a stack. */
static long find_room(struct task *task, const struct detour *detour)
{
	uint64_t page = getpagesize(), gap_start = page;

	for_each_mapping(mapping, task) {
		uint64_t at =
			MIN(mapping->start - page, detour->highest & -page);

		if (at >= gap_start &&
		    MAX(at, detour->lowest) <=
			    at + page - sizeof(detour->code) &&
		    (strcmp(mapping->path, "[stack]") != 0 ||
		     mapping->start - at > INT32_MAX) &&
		    space_map_code(task, (int64_t)at, page) >= 0)
			return (long)MAX(at, detour->lowest);
		gap_start = mapping->end;
	}
	return -ENOSPC;
}

static int connect_detour(struct task *task, struct detour *detour,
			  uint64_t start)
{
	uint8_t jump[BRANCH_MAX];
	size_t size =
		detour_encode_branch(jump, 0, start + detour->size,
				     detour->address + detour->original.size);

	detour_put(detour, jump, size);
	size = detour_encode_branch(jump, detour->padding, detour->address,
				    start);
	return task_patch(task, start, detour->code, detour->size) ?:
		       breakpoint_replace(task, detour->address, jump, size);
}

int detour_install(struct task *task, uint64_t address, uint32_t pinned)
{
	bool compat = task->process->compat;
	struct detour detour = { .address = address };
	int ret = task_read_instruction(task, address, &detour.original);

	ret = ret ?: detour_build(&detour, compat, pinned);
	for (; !ret && detour_find_reach(&detour, compat); detour.padding++) {
		long start = find_room(task, &detour);

		if (start >= 0)
			return connect_detour(task, &detour, start);
	}
	return ret ?: -ENOSPC;
}
