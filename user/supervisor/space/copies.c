// SPDX-License-Identifier: LGPL-2.1-or-later
/* The way from a function to its rewritten copy, and from the copy back. */
#include "base/sorted.h"
#include "supervisor/space/space.h"

void shared_copy_put(struct shared_copy *shared)
{
	if (--shared->references)
		return;
	copy_free(&shared->copy);
	array_free(&shared->arrivals);
	array_free(&shared->displaced);
	free(shared);
}

int object_add_copy(struct task *task, struct object *object,
		    const struct function *function, struct shared_copy *shared)
{
	const struct copy *copy = &shared->copy;
	struct installed_copy *installed =
		sorted_insert(&object->copies, original, copy->original);

	if (!installed)
		return -ENOMEM;
	*installed = (struct installed_copy){ function, copy->original,
					      copy->address,
					      copy->address + copy->bytes.count,
					      shared };
	shared->references++;
	return breakpoints_follow_copy(task, installed);
}

const struct installed_copy *task_copy_of(const struct task *task,
					  uint64_t address)
{
	const struct object *object = task_object_at(task, address);
	const struct installed_copy *installed =
		object ? sorted_last_up_to(&object->copies, original, address) :
			 NULL;

	if (installed &&
	    address - installed->original < installed->function->size)
		return installed;
	return NULL;
}

const struct installed_copy *task_copy_at(const struct task *task, uint64_t pc)
{
	const struct region *region = task_region_at(task, pc);
	const struct object *object =
		region ? task_object_at(task, region->owner) : NULL;

	if (!object)
		return NULL;
	array_for_each(installed, &object->copies)
		if (pc >= installed->start && pc < installed->end)
			return installed;
	return NULL;
}

const struct copy_point *copy_point_at(const struct installed_copy *installed,
				       uint64_t pc)
{
	const struct copy *copy = &installed->shared->copy;

	return sorted_last_up_to(&copy->points, offset, pc - installed->start) ?:
		       copy->points.items;
}

const struct copy_entry *copy_entry_over(const struct installed_copy *installed,
					 uint64_t address)
{
	uint64_t offset = address - installed->original;

	array_for_each(entry, &installed->shared->copy.entries)
		if (offset - entry->original < (entry->is_jump ? JUMP_SIZE : 1))
			return entry;
	return NULL;
}

uint64_t copy_address_of(const struct installed_copy *installed,
			 uint64_t address)
{
	const struct copy_start *start =
		sorted_find(&installed->shared->copy.starts, original,
			    address - installed->original);

	return start ? installed->start + start->offset : 0;
}

uint64_t task_next_start(const struct task *task, uint64_t pc, uint64_t after)
{
	const struct installed_copy *installed = task_copy_at(task, pc);
	const struct copy *copy = installed ? &installed->shared->copy : NULL;
	uint64_t next = 0;

	if (!installed)
		return 0;
	for (size_t i =
		     count_up_to(&copy->starts, offset, pc - installed->start);
	     i-- && installed->start + copy->starts.items[i].offset == pc &&
	     installed->original + copy->starts.items[i].original > after;)
		next = installed->original + copy->starts.items[i].original;
	return next;
}

uint64_t task_original_address(const struct task *task, uint64_t pc)
{
	const struct installed_copy *installed = task_copy_at(task, pc);
	const struct region *region = task_region_at(task, pc);

	if (installed)
		return installed->original +
		       copy_point_at(installed, pc)->original;
	return region ? pc - region->mirror_offset : pc;
}
