// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keep the patches when a program discards its code: see passes/memory_calls.c. */
#include <sys/mman.h>

#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"
#include "supervisor/space/remote.h"

/* With more files than that, every such call stops. */
#define RANGES_MAX 4096

int code_ranges_create(struct task *task, struct space *space)
{
	long got =
		space_map(task, space, RANGES_MAX * sizeof(struct code_range));

	if (got < 0)
		return task_fail(task, (int)got, "cannot map memory in it: %s",
				 strerror((int)-got));
	space->code_ranges = got;
	return 0;
}

int code_ranges_publish(const struct task *task, const struct space *space)
{
	struct code_range ranges[RANGES_MAX];
	size_t count = 0;

	array_for_each(object, &space->objects)
		if (object->image && count < RANGES_MAX - 1)
			ranges[count++] = (struct code_range){ object->start,
							       object->end };
	if (count == RANGES_MAX - 1)
		ranges[0] = (struct code_range){ 0, UINT64_MAX };
	ranges[count++] = (struct code_range){ 0 };
	return task_write(task, space->code_ranges, ranges,
			  count * sizeof(*ranges));
}

/* Whether the call succeeds is the program's business. */
static int make_call(struct task *task)
{
	return remote_step_call(task) == -ESRCH ? -ESRCH : 0;
}

int serve_discard(const struct space *space, struct task *task,
		  const struct user_regs_struct *regs)
{
	uint64_t start = REGS_ARGUMENT(regs), size = REGS_SECOND_ARGUMENT(regs);

	/* Unless it moves code away and leaves its file behind, it covers code. */
	if ((int)REGS_RESULT(regs) == CALL_MREMAP &&
	    !(REGS_FOURTH_ARGUMENT(regs) & MREMAP_DONTUNMAP &&
	      object_at(space, start))) {
		start = REGS_FIFTH_ARGUMENT(regs);
		size = REGS_THIRD_ARGUMENT(regs);
	}
	return journal_keep_across(
		task, start, start + roundup(size, getpagesize()), make_call);
}
