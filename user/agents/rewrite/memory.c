// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Memory in the program for copies, trampolines and threads. Code is written
 * through /proc/PID/mem, so no page is ever both writable and executable.
 */
#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"
#include "supervisor/space/remote.h"

#define PAGE 4096ULL
#define STRIDE (64LL << 20)
#define STRIDES 30 /* just under 2 GB */
#define REGION_MIN (256ULL << 10)
#define REGION_MAX (256ULL << 20)
#define GROWTH 12 /* of a function when it is copied, at worst */
#define RESERVED_AREAS 256
#define CODE_ALIGNMENT 64
#define DATA_ALIGNMENT 8

/* Below the file if possible, since its heap grows upwards. */
static long map_at_strides(struct task *task, int64_t start, int64_t size,
			   bool executable)
{
	long got = -EEXIST;

	for (int i = 1; got == -EEXIST && i < STRIDES; i++)
		got = map_unlocked(task, start - i * STRIDE - size, size,
				   executable);
	for (int i = STRIDES; got == -EEXIST && i >= 0; i--)
		got = map_unlocked(task, start + i * STRIDE - size, size,
				   executable);
	return got;
}

/* The kernel puts new memory among the libraries, and a program far from them. */
static bool is_far_from_libraries(const struct binary *binary)
{
	return binary->header.e_type == ET_EXEC ||
	       (binary->has_interpreter && !binary->soname);
}

static long map_near(struct task *task, const struct object *object,
		     uint64_t size, bool executable)
{
	const struct binary *binary = object->image->binary;
	int64_t start = (int64_t)((object->bias + binary->start) & -PAGE);

	if (!is_far_from_libraries(binary)) {
		long got = map_unlocked(task, MAP_ANYWHERE, size, executable);

		if (got < 0 || labs(got - start) < STRIDE * STRIDES / 2)
			return got;
		remote_unmap(task, got, size);
	}
	return map_at_strides(task, start, (int64_t)size, executable);
}

static struct region *add_region(struct object *object, uint64_t start,
				 uint64_t size, bool executable)
{
	struct region *region = array_push(&object->regions);

	if (region)
		*region = (struct region){ start, start + size, start,
					   executable };
	return region;
}

static struct region *grow(struct task *task, struct object *object,
			   uint64_t wanted, uint64_t least, bool executable)
{
	uint64_t size = roundup(MAX(wanted, least), PAGE);
	long got = map_near(task, object, size, executable);

	while (got < 0 && got != -ESRCH && size / 4 >= least) {
		size = roundup(size / 4, PAGE);
		got = map_near(task, object, size, executable);
	}
	return got < 0 ? NULL : add_region(object, got, size, executable);
}

/*
 * A jump that covers several instructions has a displacement made of bytes that
 * trap, so it leads to a fixed distance from itself. The trampolines there
 * mirror the code, and only their used pages take memory.
 */
static int reserve_trampolines(struct task *task, struct object *object)
{
	/* int3, then opcodes that are invalid in 64-bit mode; furthest first. */
	static const uint8_t traps[] = { TRAP_BYTE, 0xce, 0xea, 0x9a, 0x82,
					 0x61,	    0x60, 0x3f, 0x37, 0x2f,
					 0x27,	    0x1f, 0x1e, 0x17, 0x16,
					 0x0e,	    0x07, 0x06 };
	const size_t count = ARRAY_SIZE(traps);
	uint64_t size = object->end - object->start + 2 * PAGE;
	struct region *region;

	size = roundup(size, PAGE);
	for (size_t i = 0; i < count * count; i++) {
		int32_t distance = (int32_t)((uint32_t)traps[i / count] << 24 |
					     traps[i % count] << 16 |
					     TRAP_BYTE << 8 | TRAP_BYTE);
		long got = map_unlocked(
			task, (int64_t)((object->start + distance) & -PAGE),
			size, true);

		if (got == -EEXIST)
			continue;
		if (got < 0)
			return got == -ESRCH ? -ESRCH : 0;
		region = add_region(object, got, size, true);
		if (!region)
			return -ENOMEM;
		region->used = region->end;
		object->trampoline = distance;
		break;
	}
	return 0;
}

/* Now, because the program may soon fill the addresses around the file. */
int object_reserve(struct task *task, struct object *object)
{
	uint64_t wanted = object->image->interesting_size * GROWTH;
	int ret = reserve_trampolines(task, object);

	if (!ret)
		grow(task, object, MIN(wanted, REGION_MAX), REGION_MIN, true);
	return ret;
}

int object_complete(struct task *child, const struct object *object,
		    const struct memory_map *map)
{
	array_for_each(region, &object->regions) {
		const struct mapping *found = memory_map_at(map, region->start);
		long got;

		if (found && !found->inode && found->end >= region->end &&
		    found->executable == region->executable)
			continue;
		got = map_unlocked(child, (int64_t)region->start,
				   region->end - region->start,
				   region->executable);
		if (got < 0)
			return (int)got;
	}
	return 0;
}

/* Its data stays, for the pass that asked for it to read at the end. */
void object_release(struct task *task, const struct object *object)
{
	array_for_each(region, &object->regions) {
		if (!region->executable)
			continue;
		journal_drop(task, region->start, region->end);
		remote_unmap(task, region->start, region->end - region->start);
	}
}

uint64_t object_allocate(struct task *task, struct object *object, size_t size,
			 bool executable)
{
	struct region *found = NULL;

	size = roundup(size, executable ? CODE_ALIGNMENT : DATA_ALIGNMENT);
	array_for_each(region, &object->regions)
		if (region->executable == executable &&
		    region->end - region->used >= size)
			found = region;
	if (!found && task) {
		/* A child may have something else where the new region goes. */
		task_settle_forks(task);
		found = grow(task, object, 4 * MAX(size, REGION_MIN), size,
			     executable);
	}
	if (!found)
		return 0;
	found->used += size;
	return found->used - size;
}

long space_map(struct task *task, struct space *space, uint64_t size)
{
	long got = map_unlocked(task, MAP_ANYWHERE, size, false);

	if (got >= 0 &&
	    array_append(&space->regions,
			 (struct region){ .start = got, .end = got + size }))
		return -ENOMEM;
	return got;
}

static uint64_t area_size(const struct rewriter *rewriter)
{
	return roundup(THREAD_EXTRA + rewriter->options.thread_size, PAGE);
}

int reserve_thread_areas(struct rewriter *rewriter, struct task *task)
{
	struct space *space = space_of(rewriter, task);
	uint64_t size = area_size(rewriter);
	uint64_t count = MIN(RESERVED_AREAS, REGION_MAX / size);
	long start = space_map(task, space, count * size);

	if (start < 0)
		return start == -ESRCH ? -ESRCH : 0;
	while (count--)
		if (array_append(&space->spare_areas, start + count * size))
			return -ENOMEM;
	return 0;
}

int thread_give_area(struct rewriter *rewriter, struct task *task)
{
	struct thread *thread = thread_of(rewriter, task);
	typeof(thread->space->spare_areas) *spare = &thread->space->spare_areas;
	uint64_t size = area_size(rewriter);
	struct user_regs_struct regs;
	long area;
	int ret;

	if (spare->count)
		area = (long)spare->items[--spare->count];
	else
		area = space_map(task, thread->space, size);
	if (area < 0)
		return task_fail(task, (int)area,
				 "cannot map memory for a thread: %s",
				 strerror((int)-area));
	thread->area = area;
	ret = task_get_registers(task, &regs);
	REGS_GS(&regs) = area;
	ret = ret ?: task_set_registers(task, &regs);
	if (ret)
		return ret;
	return task_write(task, area + THREAD_CODE_RANGES,
			  &thread->space->code_ranges, sizeof(uint64_t));
}
