/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_MAPS_H
#define FPMODE_SUPERVISOR_SPACE_MAPS_H

#include <sys/stat.h>

#include "base/util.h"
#include "supervisor/task.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode; /* zero if no file is behind it */
	bool writable;
	bool executable;
	bool shared;
	const char *path; /* may be empty, or such as "[stack]" */
};

/* A process's memory, in the order of addresses. */
struct memory_map {
	ARRAY(struct mapping) all;
	char *text;
};

int memory_map_read(struct memory_map *map, const struct task *task);
/* The same, but it may stop once it has every mapping that starts below @limit. */
int memory_map_read_below(struct memory_map *map, const struct task *task,
			  uint64_t limit);
/* For a process that need not be traced. */
int memory_map_of(struct memory_map *map, pid_t pid);
void memory_map_free(struct memory_map *map);
#define CLEANUP_MAP CLEANUP(memory_map_free)

/* For a search that may as well find nothing if the map cannot be read. */
#define for_each_mapping(mapping, task)                    \
	for (struct memory_map map_ CLEANUP_MAP = {};      \
	     !map_.text && !memory_map_read(&map_, task);) \
		array_for_each(mapping, &map_.all)

/* The one that holds @address, or NULL. */
struct mapping *memory_map_at(const struct memory_map *map, uint64_t address);

/* A descriptor of the regular file behind @mapping, or a negative errno. */
int mapping_open(const struct mapping *mapping, const struct task *task);

/* Like fstat() of that descriptor, if the file is where the map says. */
int mapping_stat(const struct mapping *mapping, const struct task *task,
		 struct stat *status);

/* Whether it holds code that is in no file, the kernel's apart. */
bool mapping_is_generated(const struct mapping *mapping);

/* Whether none of its pages is in the process's memory. */
bool mapping_is_untouched(const struct mapping *mapping,
			  const struct task *task);

/* What is behind a process's pages. The caller closes @fd. */
struct pagemap {
	int fd;
	uint64_t first; /* the number of the page that @entries start at */
	uint64_t entries[32];
};

int pagemap_open(struct pagemap *pagemap, const struct task *task);

/* Whether the process has a page of its own there; also if that cannot be told. */
bool pagemap_is_private(struct pagemap *pagemap, uint64_t address);

#endif
