/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_REGIONS_H
#define FPMODE_SUPERVISOR_SPACE_REGIONS_H

#include "supervisor/task.h"

struct memory_map;
struct object;

/* A part of the memory that the supervisor has mapped in a process. */
struct region {
	uint64_t start, end;
	uint64_t used; /* the address of its first free byte */
	uint64_t owner; /* the start of the object that it serves, or zero */
	int64_t mirror_offset; /* if it holds trampolines: see struct object */
	uint64_t time; /* supervisor.clock when it was mapped */
	bool executable;
};

typedef ARRAY(struct region) region_list;

/* The one that holds @address, or NULL. */
struct region *task_region_at(const struct task *task, uint64_t address);

/* These may run the task: see remote.h. They give an address, or an error. */

/* New memory for code, at @address. -EEXIST if that cannot be had. */
long space_map_code(struct task *task, int64_t address, uint64_t size);

/* Zeroed data, which stays for as long as the address space does. */
long space_allocate(struct task *task, uint64_t size);

/*
 * Map memory for trampolines, at @offset from each byte of the object's code.
 * @copies_size is what object_reserve() will be asked for.
 */
int object_map_mirror(struct task *task, struct object *object, int64_t offset,
		      uint64_t copies_size);

/* Set aside about @size bytes for the copies of its functions. */
void object_reserve(struct task *task, const struct object *object,
		    uint64_t size);

/*
 * Memory within 2 GB of all of the object, or zero. Unless @may_run, it comes
 * from what is mapped already.
 */
uint64_t object_allocate(struct task *task, const struct object *object,
			 size_t size, bool executable, bool may_run);

/* Give a forked child those of its parent's that it needs and may have missed. */
int regions_catch_up(const struct task *parent, struct task *child,
		     const struct memory_map *map);

/* Its owner has gone. */
void region_release(struct region *region);

#endif
