// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keep the patches when a program discards its code: see passes/memory_calls.c. */
#include <sys/mman.h>

#include "agents/rewrite/x86/rewriter.h"

/* With more files than that, every such call stops. */
#define RANGES_MAX 4096

int code_ranges_create(struct task *task, struct rewritten_space *space)
{
	long got = space_allocate(task, RANGES_MAX * sizeof(struct code_range));

	if (got < 0)
		return task_fail(task, (int)got, "cannot map memory in it: %s",
				 strerror((int)-got));
	space->code_ranges = got;
	return 0;
}

int code_ranges_add(const struct task *task, struct rewritten_space *space,
		    const struct object *object)
{
	struct code_range added[2] = { { object->start, object->end } };
	uint64_t at =
		space->code_ranges + space->code_range_count * sizeof(*added);

	if (space->code_range_count == RANGES_MAX - 1)
		return 0;
	if (++space->code_range_count == RANGES_MAX - 1)
		added[0] = (struct code_range){ 0, UINT64_MAX };
	return task_write(task, at, added, sizeof(added));
}

int code_ranges_renew(const struct task *task, struct rewritten_space *space,
		      const struct object *gone)
{
	struct code_range ranges[RANGES_MAX];
	size_t count = 0;

	array_for_each(object, &task_space(task)->objects)
		if (object != gone && count < RANGES_MAX - 1)
			ranges[count++] = (struct code_range){ object->start,
							       object->end };
	if (count == RANGES_MAX - 1)
		ranges[0] = (struct code_range){ 0, UINT64_MAX };
	space->code_range_count = count;
	ranges[count++] = (struct code_range){ 0 };
	return task_write(task, space->code_ranges, ranges,
			  count * sizeof(*ranges));
}

int serve_discard(struct rewriter *rewriter, struct task *task,
		  const struct user_regs_struct *regs)
{
	uint64_t start = regs->rdi, size = regs->rsi;

	/* Unless it moves code away and leaves its file behind, it covers code. */
	if ((int)regs->rax == SYS_mremap &&
	    !(regs->r10 & MREMAP_DONTUNMAP && task_object_at(task, start))) {
		start = regs->r8;
		size = regs->rdx;
	}
	footprints_report_all(rewriter, task);
	size = roundup(size, getpagesize());
	if ((int)regs->rax != SYS_madvise &&
	    generated_withdraw(rewriter, task, start, size, true) == -ESRCH)
		return -ESRCH;
	return journal_keep_across(task, start, start + size);
}
