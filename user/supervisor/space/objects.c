// SPDX-License-Identifier: LGPL-2.1-or-later
/* Follows the objects that a process maps and unmaps, and tells the agents. */
#include <link.h>

#include "base/sorted.h"
#include "supervisor/core/core.h"

/* The words of the loader's struct r_debug and struct link_map. */
#define R_MAP 1
#define R_STATE 3
#define L_LD 2
#define L_NEXT 3

/* A list that grows by more than this at once is taken to be damaged. */
#define NEW_LINKS_MAX 65536

/* Some programs move their code to huge pages, which may have no file. */
static bool is_anonymous_code(const struct mapping *mapping)
{
	return mapping->executable && !mapping->inode;
}

static bool is_in_place(const struct object *object,
			const struct segment *segment,
			const struct memory_map *map)
{
	uint64_t address = object->bias + segment->address;
	const struct mapping *mapping = memory_map_at(map, address);

	if (!mapping || mapping->inode != object->inode)
		return mapping && segment->flags & PF_X &&
		       is_anonymous_code(mapping);
	return mapping->offset + (address - mapping->start) == segment->offset;
}

/* As opposed to mapped by the program, to read it. */
static bool is_loaded(const struct object *object, const struct memory_map *map)
{
	array_for_each(segment, &object_binary(object)->segments)
		if (segment->file_size && !is_in_place(object, segment, map))
			return false;
	return true;
}

static bool is_still_loaded(const struct object *object,
			    const struct memory_map *map)
{
	const struct mapping *code = memory_map_at(map, object->start);

	if (!code || (!code->executable && code->inode != object->inode))
		return false;
	/* Its pages may have yet to become executable. */
	if (object_is_generated(object))
		return !code->inode;
	array_for_each(segment, &object_binary(object)->segments)
		if (is_in_place(object, segment, map))
			return true;
	return false;
}

static bool find_bias(struct object *object, const struct mapping *mapping,
		      const struct memory_map *map)
{
	array_for_each(segment, &object_binary(object)->segments) {
		object->bias = mapping->start - mapping->offset +
			       segment->offset - segment->address;
		if (segment->flags & PF_X && is_loaded(object, map))
			return true;
	}
	return false;
}

static void find_extent(struct object *object)
{
	uint64_t page = getpagesize();

	object->start = UINT64_MAX;
	array_for_each(segment, &object_binary(object)->segments) {
		uint64_t start = object->bias + segment->address;

		if (!(segment->flags & PF_X))
			continue;
		object->start = MIN(object->start, start & -page);
		object->end = MAX(object->end,
				  roundup(start + segment->file_size, page));
	}
}

/* When the kernel tells of an exec, the old program's memory is gone. */
static int at_execve(struct agent *agent __attribute__((unused)),
		     struct task *task,
		     uint64_t address __attribute__((unused)))
{
	int ret = call_agents(task, executing);

	if (!ret && task_owns_space(task))
		journal_audit(task);
	return ret;
}

static breakpoint_fn at_loader_hook;

static int announce(struct task *task, struct object *object)
{
	static const struct breakpoint_ops loader = { .before =
							      at_loader_hook };
	static const struct breakpoint_ops execve = { .before = at_execve };
	uint64_t hook = object->file->loader.hook;
	int ret = call_agents(task, loaded, object);

	object->is_announced = true;
	file_release_pages(object->file);
	for_each_agent(agent, task->supervisor)
		if (!ret && agent->needs_executing)
			object_break_at(task, object, LIBC_EXECVE, NULL,
					&execve);
	if (ret || !hook)
		return ret;
	return breakpoint_set(task, object->bias + hook, NULL, &loader);
}

/* It takes over the reference to the file. */
static int insert_object(struct task *task, struct object *object)
{
	struct address_space *space = task_space(task);
	struct object *added =
		sorted_insert(&space->objects, start, object->start);

	if (!added) {
		object_free(task->supervisor, object);
		return -ENOMEM;
	}
	*added = *object;
	space->generation = ++task->supervisor->clock;
	return announce(task, added);
}

static int add_object(struct task *task, const struct mapping *mapping,
		      const struct memory_map *map)
{
	struct object object = { .inode = mapping->inode };
	int ret = file_get(task, mapping, &object.file);

	/* It is not ELF, or cannot be read. */
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	if (find_bias(&object, mapping, map))
		find_extent(&object);
	if (object.end && !task_object_at(task, object.start))
		return insert_object(task, &object);
	object_free(task->supervisor, &object);
	return 0;
}

int object_add_generated(struct task *task, int fd, const char *name,
			 uint64_t bias)
{
	struct object object = { .bias = bias };
	int ret = file_of_snapshot(task->supervisor, fd, name, &object.file);

	if (ret)
		return ret;
	object.start = bias + object_binary(&object)->start;
	object.end = bias + object_binary(&object)->end;
	return insert_object(task, &object);
}

static void forget_range(struct task *task, uint64_t start, uint64_t end)
{
	breakpoints_drop(task, start, end);
	journal_drop(task, start, end);
}

static void remove_object(struct task *task, struct object *object)
{
	struct address_space *space = task_space(task);

	forget_range(task, object->start, object->end);
	if (object->mirror_offset)
		forget_range(task, object->start + object->mirror_offset,
			     object->end + object->mirror_offset);
	array_for_each(region, &space->regions) {
		if (region->owner != object->start)
			continue;
		forget_range(task, region->start, region->end);
		region_release(region);
	}
	object_free(task->supervisor, object);
	array_remove(&space->objects, object);
	space->generation = ++task->supervisor->clock;
}

/* Another thread may have loaded a library since the memory was copied. */
void objects_match_child(struct task *child, const struct memory_map *map)
{
	struct address_space *space = task_space(child);

	for (size_t i = space->objects.count; i--;)
		if (!is_still_loaded(&space->objects.items[i], map))
			remove_object(child, &space->objects.items[i]);
}

int object_unload(struct task *task, struct object *object)
{
	int ret;

	/* A child that has kept the object needs its records. */
	task_settle_forks(task);
	ret = call_agents(task, unloaded, object);
	remove_object(task, object);
	return ret;
}

static int drop_unloaded(struct task *task, const struct memory_map *map,
			 uint64_t limit)
{
	struct address_space *space = task_space(task);
	int ret = 0;

	for (size_t i = count_up_to(&space->objects, start, limit - 1);
	     !ret && i--;) {
		struct object *object = &space->objects.items[i];

		if (!is_still_loaded(object, map))
			ret = object_unload(task, object);
	}
	return ret;
}

/* Nothing has changed from @limit up, and no object lies across it. */
static int refresh_below(struct task *task, uint64_t limit)
{
	struct memory_map map CLEANUP_MAP = {};
	int ret = memory_map_read_below(&map, task, limit);

	/* An adopted program may have made itself undumpable since. */
	if (ret == -EACCES && !agents_are_essential(task->supervisor))
		return 0;
	if (ret)
		return task_fail(task, ret, "cannot read its memory map: %s",
				 strerror(-ret));
	ret = drop_unloaded(task, &map, limit);
	array_for_each(mapping, &map.all)
		if (!ret && mapping->executable && mapping->inode &&
		    mapping->start < limit &&
		    !task_object_at(task, mapping->start))
			ret = add_object(task, mapping, &map);
	task_space(task)->load_was_cut_short |= ret == -ESRCH;
	return ret;
}

int space_refresh(struct task *task)
{
	return refresh_below(task, UINT64_MAX);
}

int space_find_addition(struct task *task)
{
	const struct address_space *space = task_space(task);
	size_t known = space->objects.count;
	int ret = 0;

	/* A new file mostly lies below the old ones, so look there first. */
	for (size_t below = 1; !ret && space->objects.count == known;
	     below *= 8) {
		if (below >= known)
			return space_refresh(task);
		ret = refresh_below(task, space->objects.items[below].start);
	}
	return ret;
}

static int read_field(const struct task *task, uint64_t structure,
		      unsigned int field, uint64_t *value)
{
	return task_read_word(task, structure + field * task_word_size(task),
			      value);
}

static uint32_t loader_state(const struct task *task,
			     const struct object *loader)
{
	uint64_t r_debug = loader->file->loader.r_debug, state = RT_CONSISTENT;

	if (r_debug)
		read_field(task, loader->bias + r_debug, R_STATE, &state);
	return state;
}

/*
 * The loader appends to its list, and the kernel maps new files below the old
 * ones. So the new part of the list tells how little of the memory map has to be
 * read, and a program can load any number of libraries at a steady pace.
 */
static uint64_t limit_of_additions(const struct task *task,
				   const struct object *loader)
{
	struct address_space *space = task_space(task);
	uint64_t link, dynamic, highest = 0;
	size_t above;
	int ret;

	if (space->last_link)
		ret = read_field(task, space->last_link, L_NEXT, &link);
	else
		ret = read_field(task,
				 loader->bias + loader->file->loader.r_debug,
				 R_MAP, &link);
	for (int i = 0; !ret && link && i < NEW_LINKS_MAX; i++) {
		space->last_link = link;
		ret = read_field(task, link, L_LD, &dynamic) ?:
			      read_field(task, link, L_NEXT, &link);
		highest = MAX(highest, dynamic);
	}
	above = count_up_to(&space->objects, start, highest);
	if (ret || link || above == space->objects.count)
		return UINT64_MAX;
	return space->objects.items[above].start;
}

/* The loader calls its hook before and after each change. */
static int at_loader_hook(struct agent *agent __attribute__((unused)),
			  struct task *task, uint64_t address)
{
	struct address_space *space = task_space(task);
	const struct object *loader = task_object_at(task, address);
	uint32_t state = loader_state(task, loader), before = space->change;

	/* A child that keeps the library needs its patches from the parent. */
	if (state == RT_DELETE)
		task_settle_forks(task);
	if (state != RT_CONSISTENT) {
		space->change = before == RT_CONSISTENT ? state : RT_DELETE;
		return 0;
	}
	space->change = RT_CONSISTENT;
	if (before == RT_ADD)
		return refresh_below(task, limit_of_additions(task, loader));
	space->last_link = 0;
	return space_refresh(task);
}
