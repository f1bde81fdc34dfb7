/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_SPACE_H
#define FPMODE_SUPERVISOR_SPACE_SPACE_H

/*
 * The supervisor's record of a program's memory: the objects that are mapped, the
 * memory that the supervisor has added, copies of functions, breakpoints and
 * patches. Threads share one, and so do processes after vfork(). Only a process
 * that agents work on, or a debugger, has any.
 */
#include "supervisor/space/breakpoint.h"
#include "supervisor/space/copies.h"
#include "supervisor/space/files.h"
#include "supervisor/space/journal.h"
#include "supervisor/space/regions.h"

/* An ELF file as one address space maps it, or a snapshot of generated code. */
struct object {
	struct mapped_file *file;
	uint64_t start, end; /* of its code; a file's in whole pages */
	uint64_t bias; /* from linked addresses to live ones */
	uint64_t inode; /* as the memory map has it */
	/* From a patch to its trampoline; zero if it has none. */
	int64_t mirror_offset;
	/* By function, then oldest first: finding new entries makes another. */
	ARRAY(struct installed_copy) copies;
	/* A fork does not copy these, and they end with free(). */
	void *data[AGENTS_MAX];
	bool is_announced; /* to all the agents */
};

struct address_space {
	unsigned int references;
	pid_t owner; /* the process that it was made for */
	uint64_t generation; /* no other set of objects has the same */
	ARRAY(struct object) objects; /* in the order of their addresses */
	region_list regions; /* the same */
	breakpoint_list breakpoints;
	struct journal journal;
	void *data[AGENTS_MAX];
	bool is_bare; /* it is only for a debugger's breakpoints: no agent hears of it */
	bool locks_new_memory; /* as far as an agent has seen of mlockall() */

	/* What the dynamic loader is doing. */
	/* Zero between changes; RT_ADD only if it is just adding to its first list. */
	uint32_t change;
	uint64_t last_link; /* the end of that list; zero if it is not known */
	bool load_was_cut_short; /* by the end of a thread */
};

static inline struct address_space *task_space(const struct task *task)
{
	return task->process->space;
}

/* After vfork() the memory outlasts the child, and is the parent's business. */
static inline bool task_owns_space(const struct task *task)
{
	return task_space(task)->owner == task->process->pid;
}

static inline const struct binary *object_binary(const struct object *object)
{
	return object->file->binary;
}

static inline bool object_is_generated(const struct object *object)
{
	return object_binary(object)->is_snapshot;
}

/* The object whose code holds @address, or NULL. It moves when others come. */
struct object *task_object_at(const struct task *task, uint64_t address);

/* The dynamic loader, or NULL: a stripped static program shows none. */
const struct object *task_loader(const struct task *task);

/* task_read_some(), as the memory would be without the supervisor's writes. */
ssize_t task_read_original(const struct task *task, uint64_t address,
			   uint8_t *bytes, size_t size);

/* Whether those bytes are the file's, but for what the supervisor has written. */
bool object_is_intact(const struct task *task, const struct object *object,
		      uint64_t address, size_t size);

/*
 * Offer @holds the first megabytes of @mapping that are in no object and no region
 * of ours, in parts, until it agrees.
 */
bool space_search_unknown(const struct task *task,
			  const struct mapping *mapping,
			  bool (*holds)(const uint8_t *bytes, size_t size,
					const void *context),
			  const void *context);

/* A breakpoint at that function of the C library, if @object has it. */
int object_break_at(struct task *task, const struct object *object,
		    enum libc_function function, struct agent *agent,
		    const struct breakpoint_ops *ops);

/* From snapshot_write(). It must overlap no other, and the agents are told of it. */
int object_add_generated(struct task *task, int fd, const char *name,
			 uint64_t bias);

/* Tell the agents that it is gone, and forget it. */
int object_unload(struct task *task, struct object *object);

/* Look for objects that the dynamic loader has not told of. */
int space_refresh(struct task *task);
/* The same, more cheaply, where only one can be new and none has gone. */
int space_find_addition(struct task *task);

/* For the core. The first is for a program that has just started, or is adopted. */
int space_create(struct task *task);
int space_create_bare(struct task *task);
int space_inherit(struct task *parent, struct task *child, bool shares_memory);
void space_leave(struct task *task);

/* For space.c: forget the objects that a forked child has not got. */
void objects_match_child(struct task *child, const struct memory_map *map);
void object_free(struct supervisor *supervisor, struct object *object);

#endif
