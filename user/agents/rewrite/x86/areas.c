// SPDX-License-Identifier: LGPL-2.1-or-later
/* Gives each thread an area of memory, which rewritten code reaches through %gs. */
#include "agents/rewrite/x86/rewriter.h"

#define RESERVED_AREAS 256
#define RESERVED_SIZE_MAX (256ULL << 20)

static uint64_t area_size(const struct rewriter *rewriter)
{
	return roundup(THREAD_EXTRA + rewriter->options.thread_size,
		       getpagesize());
}

int reserve_thread_areas(struct rewriter *rewriter, struct task *task)
{
	struct rewritten_space *space = space_of(rewriter, task);
	uint64_t size = area_size(rewriter);
	uint64_t count = MIN(RESERVED_AREAS, RESERVED_SIZE_MAX / size);
	long start;

	if (space->is_ready_for_sandbox)
		return 0;
	space->is_ready_for_sandbox = true;
	start = space_allocate(task, count * size);
	if (start < 0)
		return start == -ESRCH ? -ESRCH : 0;
	while (count--)
		if (array_append(&space->spare_areas, start + count * size))
			return -ENOMEM;
	return 0;
}

int thread_give_area(struct rewriter *rewriter, struct task *task)
{
	struct rewritten_space *space = space_of(rewriter, task);
	struct user_regs_struct regs;
	long area;
	int ret;

	if (space->spare_areas.count)
		area = (long)space->spare_areas
			       .items[--space->spare_areas.count];
	else
		area = space_allocate(task, area_size(rewriter));
	if (area < 0)
		return task_fail(task, (int)area,
				 "cannot map memory for a thread: %s",
				 strerror((int)-area));
	thread_of(rewriter, task)->area = area;
	ret = task_get_registers(task, &regs);
	regs.gs_base = area;
	ret = ret ?: task_set_registers(task, &regs);
	if (ret)
		return ret;
	return task_write(task, area + THREAD_CODE_RANGES, &space->code_ranges,
			  sizeof(uint64_t));
}
