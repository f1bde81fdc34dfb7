// SPDX-License-Identifier: LGPL-2.1-or-later
/* The life of an address space: exec, fork and the end. */
#include "base/sorted.h"
#include "supervisor/core/core.h"

#define COMPARED_MAX 16
#define PART_SIZE (64 << 10)
#define SEARCHED_MAX (16 << 20)

struct object *task_object_at(const struct task *task, uint64_t address)
{
	struct object *object =
		sorted_last_up_to(&task_space(task)->objects, start, address);

	return object && address < object->end ? object : NULL;
}

const struct object *task_loader(const struct task *task)
{
	const struct object *loader = NULL;

	array_for_each(object, &task_space(task)->objects)
		if (object->file->loader.hook)
			loader = object;
	return loader;
}

static void hide_patches(const struct task *task, const struct object *object,
			 uint64_t address, uint8_t *bytes, size_t size)
{
	uint64_t start = MAX(address, object->start);
	uint64_t end = MIN(address + size, object->end);

	if (start >= end || !journal_overlaps(task, start, end))
		return;
	for (uint64_t at = start; at < end; at++) {
		const uint8_t *original = binary_bytes(object_binary(object),
						       at - object->bias, 1);

		if (original)
			bytes[at - address] = *original;
	}
}

ssize_t task_read_original(const struct task *task, uint64_t address,
			   uint8_t *bytes, size_t size)
{
	ssize_t done = task_read_some(task, address, bytes, size);

	if (done <= 0 || !task_space(task))
		return done;
	breakpoints_hide(task, address, bytes, done);
	array_for_each(object, &task_space(task)->objects)
		hide_patches(task, object, address, bytes, done);
	return done;
}

bool object_is_intact(const struct task *task, const struct object *object,
		      uint64_t address, size_t size)
{
	const uint8_t *file = binary_bytes(object_binary(object),
					   address - object->bias, size);
	uint8_t now[COMPARED_MAX];

	if (!file || size > sizeof(now) || task_read(task, address, now, size))
		return false;
	breakpoints_hide(task, address, now, size);
	for (size_t i = 0; i < size; i++)
		if (now[i] != file[i] &&
		    !journal_overlaps(task, address + i, address + i + 1))
			return false;
	return true;
}

/* The end of what is known at @address, or else @address. */
static uint64_t skip_known(const struct task *task, uint64_t address)
{
	const struct region *region = task_region_at(task, address);
	const struct object *object = task_object_at(task, address);

	if (region)
		return region->end;
	/* A gap between an object's segments is anybody's. */
	if (object &&
	    (address == object->start ||
	     binary_segment(object_binary(object), address - object->bias)))
		return object->end;
	return address;
}

/* The next place at which skip_known() may have another answer. */
static uint64_t next_boundary(const struct task *task, uint64_t address)
{
	const struct address_space *space = task_space(task);
	size_t next = count_up_to(&space->objects, start, address);
	uint64_t page = roundup(address + 1, getpagesize());

	if (next == space->objects.count)
		return page;
	return MIN(page, space->objects.items[next].start);
}

/* The kernel merges neighbours, so one mapping may be both ours and a JIT's. */
bool space_search_unknown(const struct task *task,
			  const struct mapping *mapping,
			  bool (*holds)(const uint8_t *bytes, size_t size,
					const void *context),
			  const void *context)
{
	uint64_t at = mapping->start, searched = 0;
	uint8_t part[PART_SIZE];

	while (at < mapping->end && searched < SEARCHED_MAX) {
		size_t size = 0;

		while (size < sizeof(part) && at + size < mapping->end &&
		       skip_known(task, at + size) == at + size)
			size = MIN(next_boundary(task, at + size) - at,
				   sizeof(part));
		if (size && task_read(task, at, part, size))
			break;
		if (size && holds(part, size, context))
			return true;
		searched += size;
		at = skip_known(task, at + size);
	}
	return false;
}

int object_break_at(struct task *task, const struct object *object,
		    enum libc_function function, struct agent *agent,
		    const struct breakpoint_ops *ops)
{
	uint64_t address = object->file->libc[function];

	if (!address)
		return -ENOENT;
	return breakpoint_set(task, object->bias + address, agent, ops);
}

void object_free(struct supervisor *supervisor, struct object *object)
{
	for (size_t slot = 0; slot < AGENTS_MAX; slot++)
		free(object->data[slot]);
	array_for_each(installed, &object->copies)
		shared_copy_put(installed->shared);
	array_free(&object->copies);
	file_put(supervisor, object->file);
}

static int allocate(struct task *task)
{
	struct address_space *space =
		record_create(task->supervisor, DATA_OF_SPACE, sizeof(*space),
			      offsetof(struct address_space, data));

	if (!space)
		return -ENOMEM;
	space->references = 1;
	space->owner = task->process->pid;
	space->generation = ++task->supervisor->clock;
	task->process->space = space;
	return 0;
}

int space_create(struct task *task)
{
	return allocate(task) ?: call_agents(task, new_space, NULL);
}

int space_create_bare(struct task *task)
{
	int ret = allocate(task);

	if (!ret)
		task_space(task)->is_bare = true;
	return ret;
}

static int inherit_object(struct address_space *space,
			  const struct object *original)
{
	struct object *object = array_push(&space->objects);

	if (!object)
		return -ENOMEM;
	*object = *original;
	memset(object->data, 0, sizeof(object->data));
	object->file->references++;
	if (array_copy(&object->copies, &original->copies))
		return -ENOMEM;
	array_for_each(installed, &object->copies)
		installed->shared->references++;
	return 0;
}

static int inherit_records(const struct task *parent, struct task *child)
{
	const struct address_space *from = task_space(parent);
	struct address_space *to = task_space(child);
	int ret = array_copy(&to->breakpoints, &from->breakpoints) ?:
			  array_copy(&to->journal.entries,
				     &from->journal.entries);

	to->journal.merged = from->journal.merged;
	to->change = from->change;
	to->is_bare = from->is_bare;
	/* The kernel may have copied the memory before the newest were mapped. */
	array_for_each(region, &from->regions)
		if (!ret && region->time <= parent->resumed_at)
			ret = array_append(&to->regions, *region);
	/* The child will find for itself one that no agent has begun to patch. */
	array_for_each(object, &from->objects)
		if (!ret &&
		    (object->is_announced ||
		     journal_overlaps(parent, object->start, object->end)))
			ret = inherit_object(to, object);
	return ret;
}

/*
 * The kernel copied the memory at some moment since @parent was last resumed,
 * and the supervisor may have served other threads both before and after it.
 */
static int catch_up(const struct task *parent, struct task *child)
{
	struct memory_map map CLEANUP_MAP = {};
	int ret = memory_map_read(&map, child);

	if (ret)
		return ret;
	objects_match_child(child, &map);
	return regions_catch_up(parent, child, &map) ?:
		       journal_catch_up(parent, child);
}

int space_inherit(struct task *parent, struct task *child, bool shares_memory)
{
	int ret;

	if (shares_memory) {
		child->process->space = task_space(parent);
		task_space(child)->references++;
		return 0;
	}
	ret = allocate(child) ?: inherit_records(parent, child);
	if (!ret && journal_may_lead_child(parent))
		ret = catch_up(parent, child);
	return ret ?: call_agents(child, new_space, parent);
}

void space_leave(struct task *task)
{
	struct address_space *space = task_space(task);

	if (space && !--space->references) {
		for_each_agent(agent, task->supervisor)
			if (agent->ops->forget_space)
				agent->ops->forget_space(agent, task);
		array_for_each(object, &space->objects)
			object_free(task->supervisor, object);
		array_free(&space->objects);
		array_free(&space->regions);
		array_free(&space->breakpoints);
		array_free(&space->journal.entries);
		free(space);
	}
	task->process->space = NULL;
}
