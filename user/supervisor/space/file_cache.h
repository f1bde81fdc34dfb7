/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_FILE_CACHE_H
#define FPMODE_SUPERVISOR_SPACE_FILE_CACHE_H

/*
 * What an agent has learnt from ELF files. It is shared by all the processes
 * that map one, and kept for a while for those that may come.
 */
#include <sys/stat.h>

#include "binary/elf/binary.h"
#include "supervisor/space/maps.h"

/* The agent's own structure starts with this. */
struct cached_file {
	LIST_ENTRY(cached_file) link;
	unsigned int references;
	struct stat identity;
	struct binary *binary;
};

struct file_cache;

struct file_kind {
	size_t size; /* of the agent's structure, which starts as zeroes */
	int (*load)(struct file_cache *cache, struct cached_file *file);
	/* Also after load() has failed. */
	void (*unload)(struct file_cache *cache, struct cached_file *file);
};

struct file_cache {
	const struct file_kind *kind;
	LIST_HEAD(, cached_file) files; /* the most recently used first */
};

/* A reference to the file behind @mapping, which the caller counts down. */
int file_cache_get(struct file_cache *cache, const struct task *task,
		   const struct mapping *mapping, struct cached_file **file);

/* Close all but @kept of the files that have no references. */
void file_cache_trim(struct file_cache *cache, unsigned int kept);

#endif
