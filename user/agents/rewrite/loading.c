// SPDX-License-Identifier: LGPL-2.1-or-later
/* Follow the files that a process maps and unmaps. */
#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"
#include "supervisor/space/breakpoint.h"

#define SAMPLE_SIZE 256

/* As opposed to mapped by the program, to read it. */
static bool is_loaded(const struct object *object, const struct memory_map *map)
{
	array_for_each(segment, &object->image->binary->segments) {
		uint64_t address = object->bias + segment->address;
		const struct mapping *mapping = memory_map_at(map, address);

		if (segment->file_size &&
		    (!mapping || mapping->inode != object->inode ||
		     mapping->offset + (address - mapping->start) !=
			     segment->offset))
			return false;
	}
	return true;
}

static bool locate(struct object *object, const struct mapping *mapping,
		   const struct memory_map *map)
{
	const struct image *image = object->image;

	array_for_each(segment, &image->binary->segments) {
		object->bias = mapping->start - mapping->offset +
			       segment->offset - segment->address;
		if (segment->flags & PF_X && is_loaded(object, map)) {
			object->start = MIN(object->start,
					    object->bias + image->text_start);
			object->end = MAX(object->end,
					  object->bias + image->text_end);
			return true;
		}
	}
	return false;
}

static int on_library_closed(struct agent *agent, struct task *task,
			     uint64_t address __attribute__((unused)))
{
	return objects_refresh(container_of(agent, struct rewriter, agent),
			       task);
}

/*
 * The loader announces libraries only after it has run their resolvers. But it
 * closes each file as soon as that is mapped. Its system calls are followed until
 * they show where; after that, a breakpoint is enough.
 */
static int follow_loader(struct rewriter *rewriter, struct task *task,
			 const struct object *loader)
{
	static const struct breakpoint_ops ops = { .before =
							   on_library_closed };
	uint64_t hook = loader->image->close_hook;

	thread_of(rewriter, task)->in_loader = !hook;
	update_syscall_stops(rewriter, task);
	if (!hook)
		return 0;
	return breakpoint_set(task, loader->bias + hook, &rewriter->agent,
			      &ops);
}

static int on_loader_event(struct agent *agent, struct task *task,
			   uint64_t address)
{
	struct rewriter *rewriter = container_of(agent, struct rewriter, agent);
	const struct object *loader =
		object_at(space_of(rewriter, task), address);
	int ret = 0;

	if (!loader || !loader->image)
		return 0;
	if (rewriter->follows_loader && loader->image->binary->soname)
		ret = follow_loader(rewriter, task, loader);
	if (ret ||
	    loader_begins_change(task, &loader->image->loader, loader->bias))
		return ret;
	return objects_refresh(rewriter, task);
}

bool is_in_loader(const struct space *space, const struct task *task)
{
	struct user_regs_struct regs;
	const struct object *object;

	if (task_get_registers(task, &regs))
		return false;
	object = object_at(space, REGS_PC(&regs)) ?:
			 region_owner(space, REGS_PC(&regs));
	return object && object->image && object->image->loader.state;
}

int loader_syscall(struct rewriter *rewriter, struct task *task,
		   const struct user_regs_struct *regs)
{
	struct thread *thread = thread_of(rewriter, task);
	struct target target = { .rewriter = rewriter, .task = task };
	size_t known = thread->space->objects.count;
	uint64_t pc = REGS_PC(regs);
	const struct object *caller = object_at(thread->space, pc);
	int ret;

	caller = caller ?: region_owner(thread->space, pc);
	thread->in_loader = caller && caller->image &&
			    caller->image->loader.hook;
	if (!thread->in_loader || REGS_SYSCALL(regs) != X86_64_CLOSE ||
	    REGS_RESULT(regs))
		return 0;
	ret = objects_refresh(rewriter, task);
	if (ret || thread->space->objects.count <= known ||
	    !target_find(&target, pc) ||
	    interest_in(target.object->image, target.function))
		return ret;
	target.object->image->close_hook = pc - target.object->bias;
	return follow_loader(rewriter, task, target.object);
}

static const char *obstacle(const struct task *task,
			    const struct object *object)
{
	const struct image *image = object->image;
	uint8_t sample[SAMPLE_SIZE];
	const uint8_t *expected =
		binary_bytes(image->binary, image->text_start, sizeof(sample));

	if (!image->interesting_size)
		return NULL;
	if (image->binary->has_text_relocations)
		return "has relocations in its code";
	if (!expected || task_read(task, object->bias + image->text_start,
				   sample, sizeof(sample)))
		return NULL;
	breakpoints_hide(task, object->bias + image->text_start, sample,
			 sizeof(sample));
	if (memcmp(sample, expected, sizeof(sample)) != 0)
		return "is not the file that was mapped";
	return NULL;
}

static int add_object(struct rewriter *rewriter, struct task *task,
		      const struct mapping *mapping,
		      const struct memory_map *map)
{
	static const struct breakpoint_ops hook = { .before = on_loader_event };
	struct object *object = array_push(&space_of(rewriter, task)->objects);
	const char *reason = NULL;
	int ret;

	if (!object)
		return -ENOMEM;
	*object = (struct object){ .start = mapping->start,
				   .end = mapping->end,
				   .inode = mapping->inode };
	ret = image_get(rewriter, task, mapping, &object->image);
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	if (!locate(object, mapping, map) ||
	    (reason = obstacle(task, object))) {
		if (reason)
			task_notice(task, NOTICE_ESCAPE,
				    "%s %s, so it computes as it does natively",
				    mapping->path, reason);
		object->is_reported = reason;
		image_put(object->image);
		object->image = NULL;
		return 0;
	}
	ret = object_arm(rewriter, task, object);
	watch_for_jit(rewriter, task, object);
	if (!ret && object->image->loader.hook)
		ret = breakpoint_set(task,
				     object->bias + object->image->loader.hook,
				     &rewriter->agent, &hook);
	return ret;
}

static bool is_mapped(const struct object *object, const struct memory_map *map)
{
	const struct mapping *mapping = memory_map_at(map, object->start);

	/* Code that is moved to huge pages has no file. */
	return mapping && (mapping->inode == object->inode ||
			   (!mapping->inode && mapping->executable));
}

static void drop_unmapped(struct task *task, struct space *space,
			  const struct memory_map *map)
{
	size_t kept = 0;

	array_for_each(object, &space->objects)
		if (!is_mapped(object, map))
			task_settle_forks(task);
	array_for_each(object, &space->objects) {
		if (is_mapped(object, map)) {
			for_each_mapping(part, map, object->start, object->end)
				part->known = part->start >= object->start;
			space->objects.items[kept++] = *object;
			continue;
		}
		report_object(task, space, object);
		breakpoints_drop(task, object->start, object->end);
		object_release(task, object);
		object_free(object);
	}
	space->objects.count = kept;
}

/* Nothing is unmapped: the child may have other things in those places. */
static void disown(struct task *child, struct object *object)
{
	breakpoints_drop(child, object->start, object->end);
	array_for_each(region, &object->regions)
		journal_drop(child, region->start, region->end);
	object_free(object);
}

/* A thread may have come and gone meanwhile. */
static void drop_missing_areas(struct space *space,
			       const struct memory_map *map)
{
	size_t kept = 0;

	array_for_each(area, &space->spare_areas) {
		const struct mapping *mapping = memory_map_at(map, *area);

		if (mapping && mapping->writable && !mapping->inode)
			space->spare_areas.items[kept++] = *area;
	}
	space->spare_areas.count = kept;
}

/*
 * Another thread may have loaded a library since the memory was copied. The child
 * then lacks the file, or only the regions that were reserved for it.
 */
int objects_match_child(struct rewriter *rewriter, const struct task *parent,
			struct task *child)
{
	struct space *space = space_of(rewriter, child);
	struct memory_map map;
	size_t kept = 0;
	int ret = memory_map_read(&map, child);

	if (ret)
		return ret;
	array_for_each(object, &space->objects) {
		if (is_mapped(object, &map) &&
		    !object_complete(child, object, &map))
			space->objects.items[kept++] = *object;
		else
			disown(child, object);
	}
	space->objects.count = kept;
	drop_missing_areas(space, &map);
	ret = excuse_inherited_code(space, &map);
	ret = ret ?: code_ranges_publish(child, space);
	memory_map_free(&map);
	return ret ?: journal_catch_up(parent, child);
}

int objects_refresh(struct rewriter *rewriter, struct task *task)
{
	struct space *space = space_of(rewriter, task);
	struct memory_map map;
	int ret;

	if (space->abandoned)
		return 0;
	ret = memory_map_read(&map, task);
	if (ret)
		return task_fail(task, ret, "cannot read its memory map: %s",
				 strerror(-ret));
	drop_unmapped(task, space, &map);
	array_for_each(mapping, &map.all)
		if (!ret && mapping->executable && mapping->inode &&
		    !mapping->known && !object_at(space, mapping->start))
			ret = add_object(rewriter, task, mapping, &map);
	ret = ret ?: code_ranges_publish(task, space);
	space->load_was_cut_short |= ret == -ESRCH;
	memory_map_free(&map);
	return ret;
}
