// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * mlockall() counts all of an address space against RLIMIT_MEMLOCK, which is
 * usually 8 MB. What we map is mostly never used, and is kept out of that count.
 */
#include <sys/mman.h>
#include <sys/resource.h>

#include "agents/rewrite/x86/rewriter.h"

static long call(struct task *task, long number, uint64_t first,
		 uint64_t second, uint64_t third)
{
	return remote_syscall(task, &(struct system_call){
					    number, { first, second, third } });
}

/* The kernel may have merged ours with a mapping of the program's. */
static int add_rest(region_list *list, const struct mapping *mapping,
		    const region_list *ours)
{
	struct region rest = { .start = mapping->start, .end = mapping->end };
	int ret = 0;

	array_for_each(our, ours) {
		if (ret || our->end <= rest.start || our->start >= rest.end)
			continue;
		if (our->start > rest.start)
			ret = array_append(
				list, (struct region){ .start = rest.start,
						       .end = our->start });
		rest.start = our->end;
	}
	return ret || rest.start >= rest.end ? ret : array_append(list, rest);
}

static int list_programs(const struct task *task, region_list *list)
{
	struct memory_map map CLEANUP_MAP = {};
	int ret = memory_map_read(&map, task);

	array_for_each(mapping, &map.all)
		if (!ret && strcmp(mapping->path, "[vsyscall]") != 0)
			ret = add_rest(list, mapping,
				       &task_space(task)->regions);
	return ret;
}

static bool is_within_limit(const struct task *task, const region_list *list)
{
	struct rlimit limit;
	uint64_t total = 0;

	array_for_each(region, list)
		total += region->end - region->start;
	return !prlimit(task->process->pid, RLIMIT_MEMLOCK, NULL, &limit) &&
	       total <= limit.rlim_cur;
}

/* Like mlockall(), this does not mind pages that cannot be brought in. */
static long lock_each(struct task *task, const region_list *list, int flags)
{
	long ret = call(task,
			flags & MCL_FUTURE ? SYS_mlockall : SYS_munlockall,
			flags & ~MCL_CURRENT, 0, 0);

	array_for_each(region, list)
		if (!ret)
			call(task, SYS_mlock2, region->start,
			     region->end - region->start,
			     flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	return ret;
}

/* What mlockall() would give if our memory were not there. */
static long lock_without_ours(struct task *task, int flags)
{
	region_list list CLEANUP_ARRAY = {};
	long result;

	task_stop_siblings(task);
	result = list_programs(task, &list);
	if (result)
		return result;
	return is_within_limit(task, &list) ? lock_each(task, &list, flags) :
					      -ENOMEM;
}

int serve_mlockall(struct task *task, int flags)
{
	long result = remote_step_call(task);
	struct user_regs_struct regs;
	int ret;

	/* A filter that allows this call may kill for the others. */
	if (result == -ENOMEM && !remote_is_sandboxed(task))
		result = lock_without_ours(task, flags);
	if (result)
		return result == -ESRCH ? -ESRCH : 0;
	task_space(task)->locks_new_memory = flags & MCL_FUTURE;
	ret = task_get_registers(task, &regs);
	regs.rax = 0;
	return ret ?: task_set_registers(task, &regs);
}
