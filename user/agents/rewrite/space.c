// SPDX-License-Identifier: LGPL-2.1-or-later
/* The record of what has been done to an address space. */
#include "agents/rewrite/rewriter.h"
#include "base/sorted.h"

struct space *space_create(pid_t owner)
{
	struct space *space = calloc(1, sizeof(*space));

	if (space)
		*space = (struct space){ .references = 1, .owner = owner };
	return space;
}

static int object_clone(struct object *to, const struct object *from)
{
	*to = (struct object){ .image = from->image,
			       .start = from->start,
			       .end = from->end,
			       .inode = from->inode,
			       .bias = from->bias,
			       .trampoline = from->trampoline,
			       .is_reported = from->is_reported };
	if (to->image)
		to->image->cached.references++;
	if (array_copy(&to->regions, &from->regions) ||
	    array_copy(&to->copies, &from->copies))
		return -ENOMEM;
	array_for_each(installed, &to->copies)
		installed->shared->references++;
	return 0;
}

struct space *space_clone(const struct space *space, pid_t owner)
{
	struct space *clone = space_create(owner);

	if (!clone)
		return NULL;
	clone->forked = true;
	clone->protections_seen = space->protections_seen;
	clone->abandoned = space->abandoned;
	clone->is_ready_for_sandbox = space->is_ready_for_sandbox;
	clone->code_ranges = space->code_ranges;
	if (array_copy(&clone->excused, &space->excused) ||
	    array_copy(&clone->regions, &space->regions) ||
	    (space->is_ready_for_sandbox &&
	     array_copy(&clone->spare_areas, &space->spare_areas)) ||
	    interruptions_copy(&clone->interruptions, &space->interruptions)) {
		space_put(clone);
		return NULL;
	}
	array_for_each(object, &space->objects) {
		struct object *twin = array_push(&clone->objects);

		if (!twin || object_clone(twin, object)) {
			space_put(clone);
			return NULL;
		}
	}
	return clone;
}

void shared_copy_put(struct shared_copy *shared)
{
	if (--shared->references)
		return;
	copy_free(&shared->copy);
	array_free(&shared->arrivals);
	free(shared);
}

void object_free(struct object *object)
{
	array_for_each(installed, &object->copies)
		shared_copy_put(installed->shared);
	array_free(&object->copies);
	array_free(&object->regions);
	image_put(object->image);
}

void space_put(struct space *space)
{
	if (--space->references)
		return;
	array_for_each(object, &space->objects)
		object_free(object);
	array_free(&space->objects);
	array_free(&space->regions);
	array_free(&space->spare_areas);
	array_free(&space->excused);
	interruptions_free(&space->interruptions);
	free(space);
}

struct object *object_at(const struct space *space, uint64_t address)
{
	array_for_each(object, &space->objects)
		if (address >= object->start && address < object->end)
			return object;
	return NULL;
}

const struct installed *copy_of(const struct object *object,
				const struct function *function)
{
	size_t after = count_up_to(&object->copies, function, function);

	if (!after || object->copies.items[after - 1].function != function)
		return NULL;
	return &object->copies.items[after - 1];
}

int object_add_copy(struct object *object, const struct function *function,
		    struct shared_copy *shared)
{
	size_t index = count_up_to(&object->copies, function, function);
	const struct copy *copy = &shared->copy;
	bool is_first = !copy_of(object, function);
	struct installed *place;

	if (!array_push(&object->copies))
		return -ENOMEM;
	place = &object->copies.items[index];
	memmove(place + 1, place,
		(object->copies.count - index - 1) * sizeof(*place));
	*place = (struct installed){ function, copy->address,
				     copy->address + copy->bytes.count,
				     shared };
	shared->references++;
	object->rewritten +=
		is_first &&
		(copy->sites || !makes_followed_calls(object->image, function));
	object->sites += is_first ? copy->sites : 0;
	return 0;
}

const struct object *region_owner(const struct space *space, uint64_t address)
{
	array_for_each(object, &space->objects)
		array_for_each(region, &object->regions)
			if (address >= region->start && address < region->end)
				return object;
	return NULL;
}

const struct installed *copy_at(const struct space *space, uint64_t pc,
				const struct object **object)
{
	*object = region_owner(space, pc);
	if (!*object)
		return NULL;
	array_for_each(installed, &(*object)->copies)
		if (pc >= installed->start && pc < installed->end)
			return installed;
	return NULL;
}

const struct copy_point *point_at(const struct installed *installed,
				  uint64_t pc)
{
	const struct copy *copy = &installed->shared->copy;
	size_t after =
		count_up_to(&copy->points, offset, pc - installed->start);

	return &copy->points.items[after ? after - 1 : 0];
}

uint64_t before_trampoline(const struct space *space, uint64_t pc)
{
	const struct object *object = region_owner(space, pc);

	/* An object's first region holds its trampolines, if it has any. */
	if (object && object->trampoline &&
	    pc >= object->regions.items[0].start &&
	    pc < object->regions.items[0].end)
		return pc - object->trampoline - JUMP_SIZE;
	return pc;
}

uint64_t original_address(const struct object *object,
			  const struct installed *installed, uint64_t pc)
{
	return object->bias + installed->function->address +
	       point_at(installed, pc)->original;
}
