// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Maps memory in a process, for copies, trampolines and the agents' data. Each
 * mapping stops the process twice, so it is made with room for later requests.
 * Code is written through /proc/PID/mem, so no page is both writable and executable.
 */
#include <sys/mman.h>

#include "base/sorted.h"
#include "supervisor/core/core.h"
#include "supervisor/space/remote.h"

#define STRIDE (64LL << 20)
#define STRIDES 30 /* just under 2 GB */
#define RESERVED_MIN (64ULL << 10)
#define RESERVED_MAX (256ULL << 20)
#define CODE_ROOM_MIN (2ULL << 20)
#define MIRROR_ROOM_MIN (12ULL << 20)
#define DATA_ROOM_MIN (64ULL << 10)
#define ROOM_MAX (64ULL << 20)
#define CODE_ALIGNMENT 64
#define DATA_ALIGNMENT 8

static uint64_t whole_pages(uint64_t size)
{
	return roundup(size, getpagesize());
}

static uint64_t free_size(const struct region *region)
{
	return region->end - region->used;
}

/* The first that ends above @address, or NULL. */
static struct region *region_from(const struct task *task, uint64_t address)
{
	const region_list *regions = &task_space(task)->regions;
	size_t index = count_up_to(regions, end, address);

	return index < regions->count ? &regions->items[index] : NULL;
}

struct region *task_region_at(const struct task *task, uint64_t address)
{
	struct region *region = region_from(task, address);

	return region && region->start <= address ? region : NULL;
}

/*
 * Under mlockall(MCL_FUTURE) a new mapping counts against a limit of some
 * megabytes. One that has been unlocked and then grows does not.
 */
static long map_unlocked(struct task *task, int64_t address, uint64_t size,
			 bool executable)
{
	const uint64_t page = getpagesize();
	struct system_call unlock = { SYS_munlock, { 0, page } };
	struct system_call grow = { SYS_mremap, { 0, page, size } };
	long start, got;

	if (!task_space(task)->locks_new_memory || remote_is_sandboxed(task))
		return remote_map(task, address, size, executable);
	start = remote_map(task, address, page, executable);
	if (start < 0)
		return start;
	unlock.args[0] = grow.args[0] = start;
	grow.args[3] = address == MAP_ANYWHERE ? MREMAP_MAYMOVE : 0;
	got = remote_syscall(task, &unlock) ?: remote_syscall(task, &grow);
	if (got < 0)
		remote_unmap(task, start, page);
	return got == -ENOMEM && address != MAP_ANYWHERE ? -EEXIST : got;
}

static int record(struct task *task, struct region region)
{
	struct region *slot =
		sorted_insert(&task_space(task)->regions, start, region.start);

	if (slot)
		*slot = region;
	return slot ? 0 : -ENOMEM;
}

/* Record what a mapping of @size has given, of which @used bytes are taken. */
static long adopt(struct task *task, long start, uint64_t size, uint64_t used,
		  bool executable)
{
	if (start < 0)
		return start;
	return record(task, (struct region){ .start = start,
					     .end = start + size,
					     .used = start + used,
					     .time = ++task->supervisor->clock,
					     .executable = executable }) ?:
		       start;
}

/* As much again as there is, so that the number of mappings stays small. */
static uint64_t room_to_grow(const struct task *task, bool executable,
			     int64_t mirror_offset)
{
	uint64_t total = 0, least = executable ? CODE_ROOM_MIN : DATA_ROOM_MIN;

	array_for_each(region, &task_space(task)->regions)
		if (region->executable == executable &&
		    region->mirror_offset == mirror_offset)
			total += region->end - region->start;
	return MIN(MAX(total, mirror_offset ? MIRROR_ROOM_MIN : least),
		   ROOM_MAX);
}

long space_map_code(struct task *task, int64_t address, uint64_t size)
{
	/* A child that is forked meanwhile may have something else there. */
	task_settle_forks(task);
	return adopt(task, map_unlocked(task, address, size, true), size, size,
		     true);
}

long space_allocate(struct task *task, uint64_t size)
{
	uint64_t mapped;
	long start;

	size = whole_pages(size);
	array_for_each(region, &task_space(task)->regions) {
		if (region->executable || region->owner ||
		    free_size(region) < size)
			continue;
		region->used += size;
		return (long)(region->used - size);
	}
	mapped = size + room_to_grow(task, false, 0);
	start = map_unlocked(task, MAP_ANYWHERE, mapped, false);
	if (start == -ENOMEM) {
		mapped = size;
		start = map_unlocked(task, MAP_ANYWHERE, mapped, false);
	}
	return adopt(task, start, mapped, size, false);
}

/* The kernel puts new memory among the libraries, and a program far from them. */
static bool is_among_libraries(const struct object *object)
{
	const struct binary *binary = object_binary(object);

	return binary->header.e_type != ET_EXEC &&
	       (!binary->has_interpreter || binary->soname);
}

static bool is_near(const struct object *object, uint64_t address)
{
	return labs((long)(address - object->start)) < STRIDE * STRIDES / 2;
}

static uint64_t reserved_size(uint64_t wanted)
{
	return whole_pages(MIN(MAX(wanted, RESERVED_MIN), RESERVED_MAX));
}

/* With @extra bytes above it for copies, which saves a mapping. */
static long map_mirror(struct task *task, uint64_t start, uint64_t end,
		       int64_t offset, uint64_t extra)
{
	long got = space_map_code(task, (int64_t)start, end - start + extra);
	struct region *mirror, rest;

	if (got < 0)
		return got;
	mirror = task_region_at(task, start);
	rest = *mirror;
	rest.start = rest.used = mirror->end = mirror->used = end;
	mirror->mirror_offset = offset;
	return extra ? record(task, rest) : 0;
}

int object_map_mirror(struct task *task, struct object *object, int64_t offset,
		      uint64_t copies_size)
{
	uint64_t at = (object->start + offset) & -(uint64_t)getpagesize();
	uint64_t end = whole_pages(object->end + offset + JUMP_SIZE);
	/* The next libraries will be mapped just below this one. */
	uint64_t room = is_among_libraries(object) ?
				room_to_grow(task, true, offset) :
				0;
	uint64_t extra =
		reserved_size(copies_size) + (room ? CODE_ROOM_MIN : 0);

	if (!is_near(object, end + extra))
		extra = 0;
	if ((int64_t)at < 0)
		return -EEXIST;
	for (; at < end; room = 0) {
		const struct region *next = region_from(task, at);
		uint64_t stop = next ? MIN(next->start, end) : end;
		long ret = -EEXIST;

		if (next && next->start <= at) {
			if (next->mirror_offset != offset)
				return -EEXIST;
			at = next->end;
			continue;
		}
		if (stop < end || (next && next->start < end + extra))
			extra = 0;
		if ((room || extra) && at > room)
			ret = map_mirror(task, at - room, stop, offset, extra);
		if (ret == -EEXIST || ret == -ENOMEM)
			ret = map_mirror(task, at, stop, offset, 0);
		if (ret)
			return (int)ret;
		at = stop;
	}
	object->mirror_offset = offset;
	return 0;
}

/* Below the file if possible, since its heap grows upwards. */
static long map_near(struct task *task, const struct object *object,
		     int64_t size, bool executable)
{
	int64_t base = (int64_t)(object->bias + object_binary(object)->start) &
		       -getpagesize();
	long got = -EEXIST;

	if (is_among_libraries(object)) {
		got = map_unlocked(task, MAP_ANYWHERE, size, executable);
		if (got < 0 || is_near(object, got))
			return got;
		remote_unmap(task, got, size);
		got = -EEXIST;
	}
	for (int i = 1; got == -EEXIST && i < STRIDES; i++)
		got = map_unlocked(task, base - i * STRIDE - size, size,
				   executable);
	for (int i = STRIDES; got == -EEXIST && i >= 0; i--)
		got = map_unlocked(task, base + i * STRIDE - size, size,
				   executable);
	return got;
}

/* A new region of @wanted bytes or more, or at the @least so many; or NULL. */
static struct region *grow(struct task *task, const struct object *object,
			   uint64_t wanted, uint64_t least, bool executable)
{
	uint64_t size = wanted;
	long got;

	if (executable && is_among_libraries(object))
		size += room_to_grow(task, true, 0);
	task_settle_forks(task);
	got = map_near(task, object, (int64_t)size, executable);
	while (got < 0 && got != -ESRCH && size / 4 >= least) {
		size = whole_pages(size / 4);
		got = map_near(task, object, (int64_t)size, executable);
	}
	got = adopt(task, got, size, 0, executable);
	return got < 0 ? NULL : task_region_at(task, got);
}

static struct region *find_spare(const struct task *task,
				 const struct object *object, uint64_t size)
{
	array_for_each(region, &task_space(task)->regions)
		if (region->executable && !region->owner &&
		    free_size(region) >= size &&
		    is_near(object, region->start) &&
		    is_near(object, region->start + size))
			return region;
	return NULL;
}

/* Give the object a region of its own, which is NULL if there is no memory. */
static struct region *claim(struct task *task, const struct object *object,
			    uint64_t wanted, uint64_t least, bool executable,
			    bool may_run)
{
	struct region *region = NULL, rest;
	uint64_t start;

	if (executable)
		region = find_spare(task, object, wanted);
	if (!region && may_run)
		region = grow(task, object, wanted, least, executable);
	if (!region)
		return NULL;
	rest = *region;
	start = region->start;
	region->owner = object->start;
	region->end = rest.start = rest.used = MIN(start + wanted, rest.end);
	if (rest.start < rest.end && record(task, rest))
		region->end = rest.end;
	return task_region_at(task, start);
}

void object_reserve(struct task *task, const struct object *object,
		    uint64_t size)
{
	claim(task, object, reserved_size(size), RESERVED_MIN, true, true);
}

uint64_t object_allocate(struct task *task, const struct object *object,
			 size_t size, bool executable, bool may_run)
{
	struct region *found = NULL;

	size = roundup(size, executable ? CODE_ALIGNMENT : DATA_ALIGNMENT);
	array_for_each(region, &task_space(task)->regions)
		if (region->owner == object->start &&
		    region->executable == executable &&
		    free_size(region) >= size)
			found = region;
	if (!found)
		found = claim(task, object,
			      whole_pages(16 * MAX(size, RESERVED_MIN)), size,
			      executable, may_run);
	if (!found)
		return 0;
	found->used += size;
	return found->used - size;
}

static bool is_needed(const struct task *task, const struct region *region)
{
	if (region->owner)
		return task_object_at(task, region->owner);
	if (!region->mirror_offset)
		return region->executable && !free_size(region);
	array_for_each(object, &task_space(task)->objects)
		if (object->start + object->mirror_offset < region->end &&
		    object->end + object->mirror_offset >= region->start)
			return true;
	return false;
}

/* This is for a fork that slept for too long for task_settle_forks(). */
int regions_catch_up(const struct task *parent, struct task *child,
		     const struct memory_map *map)
{
	array_for_each(region, &task_space(parent)->regions) {
		const struct mapping *found = memory_map_at(map, region->start);
		long got = 0;

		if (region->time <= parent->resumed_at ||
		    !is_needed(child, region))
			continue;
		if (!found || found->inode || found->end < region->end ||
		    found->executable != region->executable)
			got = map_unlocked(child, (int64_t)region->start,
					   region->end - region->start,
					   region->executable);
		if (got < 0 || record(child, *region))
			return got < 0 ? (int)got : -ENOMEM;
	}
	return 0;
}

/* Memory for code serves again. Data does not, since new data must be zero. */
void region_release(struct region *region)
{
	region->owner = 0;
	region->used = region->executable ? region->start : region->end;
}
